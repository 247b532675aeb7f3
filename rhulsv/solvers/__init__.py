"""The one dual QP, its certificate, and the decomposers and optimizers that solve it."""

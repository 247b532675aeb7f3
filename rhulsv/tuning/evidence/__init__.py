"""Tuning a two-class SVM by climbing its Bayesian evidence, with a length scale for each attribute."""

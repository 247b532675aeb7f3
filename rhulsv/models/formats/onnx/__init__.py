"""Machines as ONNX models, from a table's raw columns to the answers.

`columns`, `steps`, `functions` and `rules` each have a table of exporters, by role or by class. They work on the
symbolic tensors of `tensor` and `loops`, in float64, and `graph` writes the nodes down.
"""

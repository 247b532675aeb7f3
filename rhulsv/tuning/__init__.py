"""Choosing parameters: metrics, cross-validation, searches, and `train`."""

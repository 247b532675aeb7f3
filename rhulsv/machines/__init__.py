"""Formulations, the live Problem, and the trained Machine with its files."""

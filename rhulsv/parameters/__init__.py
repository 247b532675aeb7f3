"""The parameter schema, the catalogue of kernels, and parameter files. Nothing heavy is imported here."""

"""The largest inputs that are accepted. Past them a mistake is likelier than a real job, so the refusal is quick."""

MAX_ATTRIBUTES = 2**24
MAX_CLASSES = 2_000
MAX_FILLED_CELLS = 2**27
"""How many zeros of a sparse matrix a shift may turn into stored numbers."""

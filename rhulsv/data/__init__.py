"""Data in files and in memory.

`reading` gives a `Dataset` and its `Layout`, through `source` and then `readers` or `tables`; `writing` is the reverse.
`matrix`, `labels`, `scaling`, `domain` and `folds` work on arrays, wherever they came from.
"""

"""From files to scaled matrices: readers, writers, columns, labels, scaling and folds."""

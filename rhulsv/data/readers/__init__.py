"""The readers of RHUL, LIBSVM and NumPy files, and what all readers share. Each yields a file as chunks of rows."""

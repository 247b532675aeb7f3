"""The programs. NAME.py is a command line, which loads no NumPy, and NAME_run.py does the work."""

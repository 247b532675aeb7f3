"""The kernel operator: blocks of kernel values and kernel expansions, dense or sparse, threaded and cached."""

"""One module for each implementation that runs in Python. ``workloads.py`` gives the protocol."""

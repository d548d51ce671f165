"""One file for the baselines of each paper, which `study.py` runs by name."""

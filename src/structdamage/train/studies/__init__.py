"""One file for each paper's baselines."""

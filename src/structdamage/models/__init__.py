"""Architectures, checkpoints, and running a trained network."""

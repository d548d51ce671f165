"""Scores and their plots."""

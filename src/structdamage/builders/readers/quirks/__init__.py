"""Readers that only one catalogued source needs."""

"""Publish datasets and models without breaking anyone's terms."""

"""One reader per format. `reader.py` says what a reader is, and `registry.py` lists them."""

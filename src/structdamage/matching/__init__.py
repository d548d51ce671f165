"""Which pictures are the same, and which are related."""

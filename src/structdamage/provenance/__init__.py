"""Where a row or a picture comes from, and what may be done with it."""

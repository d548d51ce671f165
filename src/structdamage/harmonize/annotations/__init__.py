"""From a source's annotations to the taxonomy, and from copies to one row."""

"""The one pass over a source's images, and its cache."""

"""Sources in: one declaration per source, one reader per format, archives, downloads."""

"""One dataset out: taxonomy, image checks, duplicates, groups, splits, shards."""

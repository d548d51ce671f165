"""From samples to rows: scanning, annotations, splits and shards."""

"""Sort rows into Parquet shards, and write them."""

"""The bytes of input files, on disk or inside archives."""

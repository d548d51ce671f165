"""One reader per format. Each takes its files from an inventory and gives samples their notes."""

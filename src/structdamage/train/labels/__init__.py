"""The parts of learning a class for each picture: its targets and batches."""

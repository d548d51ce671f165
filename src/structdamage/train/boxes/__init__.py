"""The parts of learning from boxes: their rows, batches, loss and scores."""

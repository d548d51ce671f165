"""The parts of learning from masks: their cache, crops, losses, calibration and scores."""

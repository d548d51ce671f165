"""Data, augmentation, models, the one Accelerate loop, and metrics."""

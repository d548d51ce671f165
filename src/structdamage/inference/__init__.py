"""Use a trained model on photos, frames and video."""

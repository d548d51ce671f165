"""The parts from which tasks make their predictions on photos, frames and video."""

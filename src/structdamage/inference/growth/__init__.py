"""Following cracks through the frames of one specimen, or through photos of one place."""

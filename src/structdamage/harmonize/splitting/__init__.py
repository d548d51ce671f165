"""Groups, splits and the balanced subset."""

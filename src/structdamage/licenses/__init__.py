"""What each licence allows and demands."""

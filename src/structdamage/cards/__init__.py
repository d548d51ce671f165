"""The dataset card, the model card and the report."""

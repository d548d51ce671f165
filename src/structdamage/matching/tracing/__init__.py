"""Find the pictures that share pixels or a view: points propose, pixels decide."""

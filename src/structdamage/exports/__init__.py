"""A built dataset in the formats of other tools, with each image's licence and credit."""

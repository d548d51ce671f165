"""The stored form of a built dataset: its schema, its description, and how to read and write it."""

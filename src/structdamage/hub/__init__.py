"""The Hugging Face Hub: reading from it, and publishing without breaking anyone's terms."""

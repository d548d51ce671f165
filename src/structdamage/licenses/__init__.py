"""Terms, what they allow, attribution and audit."""

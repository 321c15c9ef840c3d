"""The read-only tools that answer questions, for the built-in answerer and for a model alike."""

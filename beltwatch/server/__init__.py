"""What one server runs, and what each viewer may see of it."""

"""The diagnostic agent. It reads events and gives advice; it has no way to command a line."""

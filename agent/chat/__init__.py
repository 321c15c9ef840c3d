"""A person's conversation with the agent. It reads the line through `line.LineFacts` and can change nothing on it."""

"""A person's conversation with the agent about a line or a plant. It can change nothing on a line."""

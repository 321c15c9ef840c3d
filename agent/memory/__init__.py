"""What the agent remembers, and the strategies that choose from it."""

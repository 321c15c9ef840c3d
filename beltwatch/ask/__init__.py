"""The join between a conversation, the store and a line."""

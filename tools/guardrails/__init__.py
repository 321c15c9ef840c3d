"""The model-labelled example messages, and the training that turns them into the backstop's weights."""

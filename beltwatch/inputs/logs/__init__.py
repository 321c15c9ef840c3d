"""Reading an alarm export, whatever its encoding, layout and wording."""

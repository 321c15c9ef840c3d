"""The reasoners that run in this process. Each file adds one to `REASONERS`."""

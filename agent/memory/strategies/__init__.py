"""The memory strategies. Each file adds its own to `STRATEGIES`."""

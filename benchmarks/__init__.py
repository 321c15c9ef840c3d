"""Speed and memory targets. `make bench` runs them all; `make bench ARGS="shift memory"` runs those named."""

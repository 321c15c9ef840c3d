"""The simulated conveyor. It imports nothing else of Beltwatch's and connects to no equipment."""

"""The live line. `board.py` draws it, in the view of an operator, of the agent or of a reviewer.

The shell makes its place, so that a click on the board runs only the shell again.
"""

"""The Live line page, which has no script of its own.

`pages/shell.py` makes its place and `board.py` draws it, so that a click on the board runs only the shell again.
"""

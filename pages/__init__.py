"""The dashboard's pages. Each has a folder, whose script is `page.py`."""

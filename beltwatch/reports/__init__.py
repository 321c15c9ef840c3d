"""Text that leaves Beltwatch as a page or a spreadsheet, and stays text there."""

"""Charts, panels and forms that pages are built from."""

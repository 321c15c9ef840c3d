"""Charts, panels and forms that several pages share."""

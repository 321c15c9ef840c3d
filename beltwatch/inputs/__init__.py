"""From people's files to events and alarms."""

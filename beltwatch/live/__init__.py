"""The line that lives in the server: paced by one thread, diagnosed by another, and read through snapshots."""

"""What people decide and teach: advisories, tickets and changes to memory."""

"""Who is let in, and as what."""

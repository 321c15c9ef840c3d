"""Who may do what: roles, access codes and signing in."""

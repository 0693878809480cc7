"""What the user sets up: settings, other programs' addresses, and keys."""

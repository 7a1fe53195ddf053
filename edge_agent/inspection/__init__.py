"""Shows an owner how readings were understood, and which tasks they can serve."""

"""Finding what keeps a daemon from working, and what would mend it."""

"""Puts the live models to work on new readings."""

"""Follows the files, databases, scripts and topics that the owner names."""

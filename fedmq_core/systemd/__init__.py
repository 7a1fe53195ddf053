"""Running the daemons as systemd services."""

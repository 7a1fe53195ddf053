"""What this device has read, kept from the day that it was installed."""

"""From readings to the rows that a task trains on and that its model predicts for."""

"""From the text that loggers and sensors write to columns with times."""

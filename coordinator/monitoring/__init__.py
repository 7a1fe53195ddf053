"""The dashboard, /metrics and /health. They only read what is stored, so they spend no privacy."""

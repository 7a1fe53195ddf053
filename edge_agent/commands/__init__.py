"""What the `fedmq-agent` commands do. Each module is imported only when one of them runs."""

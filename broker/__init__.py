"""The brokers that fedmq runs, or sets up."""

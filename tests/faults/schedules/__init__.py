"""The real coordinator and agents under seeded faults: `python -m tests.faults.schedules`."""

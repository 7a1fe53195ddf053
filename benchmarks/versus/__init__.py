"""fedmq and Flower side by side. `python -m benchmarks.versus --help` says how to run it."""

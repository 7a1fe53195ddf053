"""The task file, which operators write and which a device can check its readings against."""

"""The limit that a process puts on itself, as a Pi's kernel may have no memory cgroup."""

import resource
from contextlib import suppress

from firmware_profiles import Profile


def limit_memory(profile: Profile) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if hard == resource.RLIM_INFINITY or hard > profile.memory_mib * 2**20:
        resource.setrlimit(resource.RLIMIT_DATA, (profile.memory_mib * 2**20, hard))


def release(process: int) -> None:
    """A sensor script is not ours to hold to it."""
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(OSError):
        resource.prlimit(process, resource.RLIMIT_DATA, (hard, hard))

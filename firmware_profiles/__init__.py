"""Classes of device, and how much each takes on."""

from dataclasses import dataclass
from pathlib import Path

BOARD_FILE = Path("/sys/firmware/devicetree/base/model")


@dataclass(frozen=True)
class Profile:
    boards: tuple[str, ...]  # how their own names start, after "Raspberry Pi "
    memory_mib: int
    cpu_percent: int  # of one core
    threads: int  # and processes, sensor scripts included
    max_values: int  # rows times features that a job trains on: the newest rows that fit
    max_weights: int
    store_megabytes: int
    write_every: str


_FIRST = ("Zero", "Model", "Compute Module Rev")

# In the order in which they are matched against the board's name.
PROFILES = {
    "pi-zero-2": Profile(("Zero 2",), 256, 50, 32, 4_000_000, 50_000, 250, "5m"),
    "pi-zero": Profile(_FIRST, 192, 50, 32, 2_000_000, 20_000, 100, "5m"),
    "pi-3": Profile(("2", "3", "Compute Module 3"), 384, 75, 64, 10_000_000, 100_000, 500, "2m"),
    "pi-4": Profile(("4", "Compute Module 4"), 512, 100, 64, 20_000_000, 250_000, 1000, "1m"),
    "pi-5": Profile(("5", "Compute Module 5"), 1024, 100, 128, 40_000_000, 250_000, 2000, "1m"),
    "generic": Profile((), 1024, 100, 128, 20_000_000, 250_000, 1000, "1m"),
}


def detect_profile() -> str:
    board = BOARD_FILE.read_text() if BOARD_FILE.exists() else ""
    model = board.removeprefix("Raspberry Pi ") if board.startswith("Raspberry Pi ") else ""
    return next((name for name, it in PROFILES.items() if model.startswith(it.boards)), "generic")

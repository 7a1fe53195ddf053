"""What to do about each database when it is damaged. None is ever mended or replaced unasked."""

from pathlib import Path

from fedmq_core.errors import UserError

REMEDIES = {
    "coordinator.db": "Stop the coordinator, and put a backup back with `fedmq restore FILE`.",
    "ledger.db": "A backup of it would forget what has been spent since. Move it away, and join "
    "with a token from `fedmq replace NAME`: all readings so far then count as spent.",
    "readings.db": "Move it away. Files and tables are then read again, "
    "and what came from topics and scripts is lost.",
    "labels.db": "Restore it from a backup, or move it away and label again.",
}


class Damaged(UserError):
    def __init__(self, path: Path, cause: object) -> None:
        remedy = REMEDIES.get(path.name, "Restore it from a backup.")
        super().__init__(f"{path} is damaged: {' '.join(str(cause).split())}. {remedy}")

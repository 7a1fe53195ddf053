"""Finds where a log went when it was rotated."""

import glob
import os
from pathlib import Path

from edge_agent.sources.file_bookmarks import Bookmark, furthest_that_fits

NOT_TEXT = (".gz", ".bz2", ".xz", ".zst", ".zip", ".swp", ".tmp", "~")


def rotated_from(path: Path, bookmark: Bookmark) -> list[Path]:
    """The file that `bookmark` was of, and then those that have stood at `path` since."""
    siblings = [
        sibling
        for sibling in path.parent.glob(f"{glob.escape(path.stem)}*")
        if sibling != path and not sibling.name.endswith(NOT_TEXT)
        if sibling.is_file() and os.access(sibling, os.R_OK)
    ]
    siblings.sort(key=lambda sibling: sibling.stat().st_mtime_ns)
    for place, sibling in enumerate(siblings):
        with sibling.open("rb") as file:
            if furthest_that_fits(file, sibling.stat().st_size, {"it": bookmark}):
                later = siblings[place + 1 :]
                return [sibling, *(it for it in later if _is_numbered(it, path))]
    return []


def _is_numbered(sibling: Path, path: Path) -> bool:
    """As in log.csv.2 or log.csv-20270115."""
    return sibling.name.startswith(path.name) and sibling.name[len(path.name) + 1 :][:1].isdecimal()

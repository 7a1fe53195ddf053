"""How the running agent sees its sources. Its user and its sandbox are not a doctor's."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from edge_agent.sources.intake import Follower
from edge_agent.sources.patterns import fixed_folder
from fedmq_core.files import write_file
from fedmq_core.records import Record

_FILE = "viewpoint"
_MOST_PROBLEMS = 20


class Viewpoint(Record):
    format: Literal[1]
    problems: list[str]
    folders: list[str]
    inodes: list[int]

    @classmethod
    def of(cls, followers: Sequence[Follower]) -> Self:
        problems = [problem for each in followers for problem in each.problems.values()]
        paths = filter(None, (each.source.file or each.source.sqlite for each in followers))
        folders = sorted({str(fixed_folder(Path(path))) for path in paths})
        inodes = list(map(_inode, folders))
        return cls(format=1, problems=problems[:_MOST_PROBLEMS], folders=folders, inodes=inodes)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        with suppress(OSError, ValueError):
            return cls.unpack((folder / _FILE).read_bytes())
        return None

    def save(self, folder: Path) -> None:
        with suppress(OSError):
            write_file(folder / _FILE, self.pack())

    def faults(self) -> Iterator[str]:
        """As seen from outside."""
        remedy = "If it is a service, run `sudo fedmq-agent install` again."
        for problem in self.problems:
            yield f"the agent says: {problem.removesuffix('.')}. {remedy}"
        for folder, inode in zip(self.folders, self.inodes, strict=True):
            if _inode(folder) != inode:
                yield f"the agent does not see the folder that is now at {folder}. {remedy}"


def _inode(path: str) -> int:
    try:
        return Path(path).stat().st_ino
    except OSError:
        return 0

"""How the running agent sees its sources. Its user and its sandbox are not a doctor's."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from edge_agent.sources.intake import Follower
from edge_agent.sources.patterns import fixed_folder
from fedmq_core.files import write_file
from fedmq_core.records import Record

_FILE = "viewpoint"
_MOST_PROBLEMS = 20


class Skipped(Record):
    source: str
    cause: str
    count: int


class Viewpoint(Record):
    format: Literal[1]
    problems: list[str]
    folders: list[str]
    inodes: list[int]
    skipped: list[Skipped] = Field(default_factory=list)  # as last logged

    @classmethod
    def of(cls, followers: Sequence[Follower]) -> Self:
        problems = [problem for each in followers for problem in each.problems.values()]
        paths = filter(None, (each.source.file or each.source.sqlite for each in followers))
        folders = sorted({str(fixed_folder(Path(path))) for path in paths})
        inodes = list(map(_inode, folders))
        skipped = [
            Skipped(source=each.source.name, cause=cause, count=count)
            for each in followers
            for cause, count in each.logged_skipped.most_common(_MOST_PROBLEMS)
        ]
        problems = problems[:_MOST_PROBLEMS]
        return cls(format=1, problems=problems, folders=folders, inodes=inodes, skipped=skipped)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        with suppress(OSError, ValueError):
            return cls.unpack((folder / _FILE).read_bytes())
        return None

    def save(self, folder: Path) -> None:
        with suppress(OSError):
            write_file(folder / _FILE, self.pack())

    def skipped_of(self, sources: Container[str]) -> Counter[str]:
        theirs = (each for each in self.skipped if each.source in sources)
        return sum((Counter({each.cause: each.count}) for each in theirs), Counter())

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

"""A [[source]] in agent.toml."""

import os
import shlex
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from edge_agent.formats.options import FormatOptions
from edge_agent.sources.patterns import FilePattern, Found, TopicPattern
from fedmq_core.durations import Duration
from fedmq_core.hashing import digest
from fedmq_core.learning.rows import Sentinels
from fedmq_core.records import Text

Word = Annotated[str, Field(pattern=r"^[^\x00]+$")]


def _as_words(command: object) -> object:
    if not isinstance(command, str):
        return command
    if operators := set(shlex.split(command, posix=False)) & {"|", ">", ">>", "<", "&&", "||", ";"}:
        raise ValueError(f"{min(operators)} needs a shell. Write: sh -c 'YOUR COMMAND'")
    return shlex.split(command)


class Source(FormatOptions):
    file: Word | None = None
    sqlite: Word | None = None
    command: Annotated[list[Word], BeforeValidator(_as_words), Field(min_length=1)] | None = None
    topic: Word | None = None

    known_as: Word | None = None
    table: Word | None = None
    order_by: Word = "rowid"
    recheck_rows: int = Field(default=5000, ge=0)
    every: Duration = "10s"
    timeout: Duration = "10m"

    room: Text | None = None
    rename: dict[str, Text] = Field(default_factory=dict)
    missing: Sentinels = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.file, self.sqlite, self.command, self.topic))) != 1:
            raise ValueError("give each [[source]] one of file, sqlite, command and topic")
        if bool(self.sqlite) != bool(self.table):
            raise ValueError('sqlite and table go together, as in table = "readings"')
        if self.known_as and self.pattern:
            raise ValueError("known_as is for a command or a table. Remove it")
        for name, uses in Counter(self.rename.values()).items():
            if uses > 1:
                raise ValueError(f"rename gives {uses} columns the name {name!r}. Keep one")
        self.pattern  # noqa: B018 (it may be malformed)
        return self

    @cached_property
    def pattern(self) -> TopicPattern | FilePattern | None:
        if self.topic:
            return TopicPattern(self.topic)
        return FilePattern(self.file) if self.file else None

    @property
    def name(self) -> str:
        table = self.sqlite and f"{self.sqlite}, table {self.table}"
        return self.file or self.topic or self.known_as or table or shlex.join(self.command or ())

    @property
    def is_live(self) -> bool:
        """Whether its readings come as they are measured, and cannot be read again."""
        return bool(self.topic or self.command)

    @property
    def key(self) -> str:
        """Changes with all that decides how the source is read, so that it is then read again."""
        options = self.model_dump_json(
            include={*FormatOptions.model_fields, "order_by"}, exclude_defaults=True
        )
        return digest(f"{self.name} {options}".encode()).hex()[:16]

    def room_of(self, origin: str) -> str | None:
        """None if what came from `origin` is not this source's."""
        found = self.pattern.match(origin) if self.pattern else None
        found = Found("", "") if origin == self.name else found
        return found and (found.room or self.room or "")

    def starting_from(self, folder: Path) -> Self:
        """With absolute paths."""
        paths = {key: getattr(self, key) for key in ("file", "sqlite")}
        absolute = {key: from_folder(folder, path) for key, path in paths.items() if path}
        return self.model_validate(self.model_dump(exclude_none=True) | absolute)


def from_folder(folder: Path, path: str) -> str:
    return os.path.normpath(folder / os.path.expanduser(path))  # noqa: PTH111 (Path's may raise)

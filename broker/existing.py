"""What to add to a Mosquitto that serves others too, so that they go on as before.

The fleet gets a listener with logins and ACLs of its own. That needs `per_listener_settings`, under
which no other listener inherits the security settings that it had, so each is given them in full.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from broker.mosquitto import TUNING, Listener

_SECURITY = (
    *("allow_anonymous", "password_file", "acl_file", "psk_file", "plugin", "auth_plugin"),
    *("auth_opt_", "allow_zero_length_clientid", "auto_id_prefix"),
)


class Line(NamedTuple):
    file: Path
    number: int
    text: str

    @property
    def key(self) -> str:
        return self.text.split()[0]

    @property
    def value(self) -> str:
        return self.text.removeprefix(self.key).strip()


class Edit(NamedTuple):
    action: Literal["add", "comment out"]
    file: Path
    number: int  # of the line to add after, or to comment out
    lines: list[str]


class Existing:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines = list(_settings_in(path))

    @property
    def user(self) -> str:
        return self._value("user") or "mosquitto"

    def edits(self, listener: Listener) -> list[Edit]:
        """In each file from the bottom up, so that one does not move the lines of the next."""
        block = listener.lines(listener.folder)
        if any(line.text == block[-1] for line in self._lines):
            return []
        tuning = [line for line in TUNING if not self._value(line.split()[0])]
        end = len(self._path.read_text(errors="replace").splitlines())
        edits = [Edit("add", self._path, end, [*tuning, *block])]
        if self._value("per_listener_settings") != "true":
            edits += self._parting_the_listeners()
        return sorted(edits, key=lambda edit: (edit.file, -edit.number))

    def _parting_the_listeners(self) -> Iterator[Edit]:
        has_default = bool(self._value("port") or self._value("bind_address"))
        own: dict[Line | None, list[Line]] = defaultdict(list)
        listeners: list[Line] = []
        for line in self._lines:
            if line.key == "listener":
                listeners.append(line)
            elif line.key.startswith(_SECURITY):
                own[listeners[-1] if listeners else None].append(line)
            elif line.key == "per_listener_settings":
                yield Edit("comment out", line.file, line.number, [line.text])

        def lacked_by(listener: Line | None) -> list[str]:
            return [
                line.text for under, lines in own.items() if under != listener for line in lines
            ]

        top = ["per_listener_settings true"]
        if has_default:
            top += lacked_by(None)
        elif listeners:
            yield from (Edit("comment out", it.file, it.number, [it.text]) for it in own[None])
        else:  # it had an unspoken one, which any other listener turns off
            top += ["listener 1883 localhost"]
            top += ["allow_anonymous true"] * (not self._value("allow_anonymous"))
        yield from (
            Edit("add", it.file, it.number, lacked_by(it)) for it in listeners if lacked_by(it)
        )
        yield Edit("add", self._path, 0, top)

    def _value(self, key: str) -> str | None:
        return next((line.value for line in reversed(self._lines) if line.key == key), None)


def _settings_in(path: Path, *, is_main: bool = True) -> Iterator[Line]:
    for number, text in enumerate(path.read_text(errors="replace").splitlines(), 1):
        if text.strip() and not text.lstrip().startswith("#"):
            yield (line := Line(path, number, text.strip()))
            if line.key == "include_dir" and is_main:
                for each in sorted(Path(line.value).glob("*.conf"), key=lambda it: it.name.lower()):
                    yield from _settings_in(each, is_main=False)

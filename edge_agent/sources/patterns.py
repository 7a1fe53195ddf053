"""Names of topics and files with wildcards, and with {room} or {sensor} for a part of the name."""

import glob
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

_PLACEHOLDER = re.compile(r"\{[^{}/]*\}")
_LEVELS_THAT_NAME_NOTHING = {"state", "value", "status", "result", ""}


class Found(NamedTuple):
    room: str
    sensor: str


class TopicPattern:
    def __init__(self, text: str) -> None:
        """Raises ValueError."""
        levels = text.split("/")
        _check_placeholders(text, ["{room}", "{sensor}"])
        if "#" in text[:-1] or any(re.fullmatch(r".+[+#].*|[+#].+", each) for each in levels):
            raise ValueError("+ stands for a whole level of a topic, and # for all the last ones")
        if len(text.encode()) > 1000 or not text.isprintable():
            raise ValueError("should be a topic of up to 1,000 printable characters")
        self.filter = "/".join("+" if _PLACEHOLDER.search(each) else each for each in levels)
        wildcards = {"/#": "(?:/.*)?", "#": ".*", "+": "[^/]*"}
        self._regex = _compiled(text, wildcards)

    def match(self, topic: str) -> Found | None:
        """`sensor` is the name for a bare value: the last level that says something."""
        if not (found := self._regex.fullmatch(topic)):
            return None
        named = found.groupdict()
        if "room" in named:  # so that every room's sensor has the same name
            topic = topic[: found.start("room")] + topic[found.end("room") :]
        levels = [level.strip("_-. ") for level in topic.split("/")]
        telling = [each for each in levels if each.lower() not in _LEVELS_THAT_NAME_NOTHING]
        return Found(named.get("room", ""), named.get("sensor") or ["value", *telling][-1])


class FilePattern:
    def __init__(self, text: str) -> None:
        """Raises ValueError."""
        if re.search(r"\{(?!room\})(?i:rooms?|sensor)\}", text):
            raise ValueError("in a path, only {room} stands for a part of the name")
        self.has_wildcards = bool(re.search(r"[*?]|\{room\}", text))
        self.glob = text.replace("[", "[[]").replace("{room}", "*")
        self._regex = _compiled(text, {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"})

    def match(self, path: str) -> Found | None:
        found = self._regex.fullmatch(path)
        return Found(found.groupdict().get("room", ""), "value") if found else None


def fixed_folder(pattern: Path) -> Path:
    """The deepest that holds every file which `pattern` matches."""
    return Path(
        *takewhile(lambda part: not re.search(r"[*?]|\{room\}", part), pattern.parent.parts)
    )


def _check_placeholders(text: str, known: list[str]) -> None:
    for placeholder in _PLACEHOLDER.findall(text):
        if placeholder not in known:
            raise ValueError(f"{placeholder} is not known. Use {' or '.join(known)}")


def _compiled(text: str, wildcards: dict[str, str]) -> re.Pattern[str]:
    special = "|".join(map(re.escape, [*wildcards, "{room}", "{sensor}"]))
    regex = ""
    for piece in re.split(f"({special})", text):
        if piece in ("{room}", "{sensor}"):
            name = piece[1:-1]
            regex += f"(?P={name})" if f"(?P<{name}>" in regex else f"(?P<{name}>[^/]+?)"
        else:
            regex += wildcards.get(piece) or re.escape(piece)
    return re.compile(regex, re.DOTALL)


def paths_matching(pattern: str) -> Iterator[str]:
    return glob.iglob(pattern, recursive=True)  # noqa: PTH207 (it may be absolute)

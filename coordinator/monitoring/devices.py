"""The fleet's devices at one moment: counted, searched and dealt out a page at a time."""

import math
from collections import Counter
from collections.abc import Callable

from coordinator.monitoring.exchange import Document
from fedmq_core.protocol.status import EXPLANATIONS, Reason

PAGE_SIZE = 20
MAX_VERSIONS = 8  # devices name their own, so there may be as many as there are devices

FILTERS: dict[str, Callable[[Document], object]] = {
    "all": lambda device: True,
    "online": lambda device: device["online"],
    "offline": lambda device: not device["online"],
    "sitting_out": lambda device: device["sits_out"],
    "cloned": lambda device: device["cloned"],
}


class Devices:
    def __init__(self, report: Document) -> None:
        self._devices: list[Document] = report["devices"]
        self.dropped: dict[str, int] = report["coordinator"]["dropped"]
        self.summary = self._summarise()

    def page(self, search: str, show: str, page: int) -> Document:
        """Those that pass the filter `show` and hold every word of `search`."""
        found = list(filter(FILTERS[show], self._devices))
        if words := set(search.casefold().split()):
            texts = zip(found, map(_searchable, found), strict=True)
            found = [device for device, text in texts if all(word in text for word in words)]
        pages = max(math.ceil(len(found) / PAGE_SIZE), 1)
        page = min(max(page, 1), pages)
        shown = found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        return {"found": len(found), "page": page, "pages": pages, "devices": [*map(_row, shown)]}

    def _summarise(self) -> Document:
        devices = self._devices
        reasons = Counter(_reason(each["sits_out"]) for each in devices if each["sits_out"])
        versions = Counter(each["version"] or "unknown" for each in devices)
        commonest = Counter(dict(versions.most_common(MAX_VERSIONS)))
        commonest += Counter(other=versions.total() - commonest.total())
        return {
            **{name: len(list(filter(passes, devices))) for name, passes in FILTERS.items()},
            "versions": dict(commonest),
            "reasons": [
                {"reason": reason, "why": EXPLANATIONS[reason], "devices": count}
                for reason, count in reasons.most_common()
            ],
        }


def _reason(stored: Reason) -> Reason:
    return stored if stored in EXPLANATIONS else "other"


def _why(device: Document) -> str | None:
    return EXPLANATIONS[_reason(device["sits_out"])] if device["sits_out"] else None


def _searchable(device: Document) -> str:
    texts = device["name"], device["version"], device["profile"], device["sits_out"]
    return " ".join(filter(None, (*texts, _why(device)))).casefold()


def _row(device: Document) -> Document:
    shown = "name", "online", "version", "profile", "cloned", "sits_out", "last_seen"
    return {key: device[key] for key in shown} | {"why": _why(device)}

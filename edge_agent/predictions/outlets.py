"""Where predictions go: a topic on the local broker, a file or standard output."""

import json
import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol
from urllib.parse import quote

from edge_agent.predictions.home_assistant import OFFLINE, ONLINE, HomeAssistant
from edge_agent.predictions.watch import Prediction
from fedmq_core.files import PRIVATE
from fedmq_core.link import Link
from fedmq_core.protocol.topics import Packet
from fedmq_core.session import Change

log = logging.getLogger(__name__)


class Outlet(Protocol):
    def send(self, predictions: Sequence[Prediction]) -> None: ...


class Printer:
    def send(self, predictions: Sequence[Prediction]) -> None:
        print(_lines(predictions), end="", flush=True)


class Appender:
    """Opens the file each time, so that it can be rotated."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._is_failing = False

    def send(self, predictions: Sequence[Prediction]) -> None:
        try:
            with open(self._path, "ab", opener=partial(os.open, mode=PRIVATE)) as file:
                file.write(_lines(predictions).encode())
        except OSError as error:
            if not self._is_failing:
                log.warning("cannot write predictions to %s: %s", self._path, error.strerror)
            self._is_failing = True
        else:
            self._is_failing = False


class Publisher:
    """Retains each room's latest under `root`/TASK/ROOM. `root` itself says if the agent is up."""

    def __init__(self, link: Link, root: str, home_assistant: HomeAssistant | None) -> None:
        self._link = link
        self._root = root
        self._home_assistant = home_assistant
        self._latest: dict[str, Prediction] = {}

    @staticmethod
    def will(root: str) -> Packet:
        return Packet(root, OFFLINE.encode(), retain=True)

    def owns(self, packet: Packet) -> bool:
        return f"{packet.topic}/".startswith(f"{self._root}/")

    def hear(self, event: Packet | Change) -> None:
        if event is Change.CONNECTED:  # the broker may have lost or missed some
            latest, self._latest = self._latest, {}
            self.send(list(latest.values()))
            self._link.send([Packet(self._root, ONLINE.encode(), retain=True)])
        elif isinstance(event, Packet) and event.retain and self.owns(event):
            self._withdraw(event)

    def _withdraw(self, left_over: Packet) -> None:
        """An earlier run's prediction, perhaps for a room that is gone, must not pass for news."""
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            document = json.loads(left_over.payload)
            if document["available"] and document["model"] and left_over.topic not in self._latest:
                document |= {"available": False, "prediction": None, "probabilities": None}
                self._link.send([left_over._replace(payload=json.dumps(document).encode())])

    def send(self, predictions: Sequence[Prediction]) -> None:
        for prediction in predictions:
            names = filter(None, (prediction.model.task, prediction.room))
            topic = "/".join([self._root, *map(_as_level, names)])
            before, self._latest[topic] = self._latest.get(topic), prediction
            if self._home_assistant and not (before and before.model is prediction.model):
                self._link.send([self._home_assistant.discovery(prediction, topic)])
            self._link.send([Packet(topic, prediction.json().encode(), retain=True)])


def _lines(predictions: Sequence[Prediction]) -> str:
    return "".join(f"{prediction.json()}\n" for prediction in predictions)


def _as_level(name: str) -> str:
    """With what has a meaning in topics, or what brokers refuse, written as in a URL."""
    return re.sub(r"[^\w .,:()-]", lambda found: quote(found[0], safe=""), name)

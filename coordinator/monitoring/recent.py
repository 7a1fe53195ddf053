"""Answers that are used again for a while: the longer, the more they cost."""

import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

SHORTEST_SECONDS, LONGEST_SECONDS = 1.0, 15.0
REST_PER_SECOND_OF_WORK = 20
MAX_ANSWERS = 16

T = TypeVar("T")


class Recent:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._answers: dict[Hashable, tuple[float, Any]] = {}

    def get(self, key: Hashable, work_out: Callable[[], T]) -> T:
        began = self._clock()
        self._answers = {each: kept for each, kept in self._answers.items() if kept[0] > began}
        if key not in self._answers:
            fresh, ended = work_out(), self._clock()
            rest = REST_PER_SECOND_OF_WORK * (ended - began)
            if len(self._answers) >= MAX_ANSWERS:
                del self._answers[min(self._answers, key=lambda each: self._answers[each][0])]
            self._answers[key] = ended + min(max(rest, SHORTEST_SECONDS), LONGEST_SECONDS), fresh
        answer: T = self._answers[key][1]
        return answer

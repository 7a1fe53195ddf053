"""The one thread that reads the fleet, so that more viewers never take more of the processor."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from coordinator.monitoring.exchange import Refused

if TYPE_CHECKING:
    from coordinator.monitoring.views import Views

PATIENCE_SECONDS = 10.0
TURN_SECONDS = 1e-4

T = TypeVar("T")


class Reader:
    """Starts its thread, and opens its connection, when it is first asked."""

    def __init__(self, fleet_path: Path) -> None:
        self._fleet_path = fleet_path
        self._thread = ThreadPoolExecutor(1, "dashboard-reader")
        self._views: Views | None = None

    def read(self, question: Callable[["Views"], T]) -> T:
        try:
            answer = self._thread.submit(self._answer, question)
        except RuntimeError:
            raise Refused(HTTPStatus.SERVICE_UNAVAILABLE, "The coordinator is stopping.") from None
        try:
            return answer.result(PATIENCE_SECONDS)
        except TimeoutError:
            answer.cancel()
            text = "The coordinator is too busy to answer. Try again shortly."
            raise Refused(HTTPStatus.SERVICE_UNAVAILABLE, text) from None

    def close(self) -> None:
        self._thread.submit(self._close_views)
        self._thread.shutdown()

    def _answer(self, question: Callable[["Views"], T]) -> T:
        # SQLite gives up the GIL at each row, and a busy main loop then keeps it for a whole turn.
        # At Python's 5 ms a turn, 10,000 devices would take many seconds.
        usual = sys.getswitchinterval()
        sys.setswitchinterval(TURN_SECONDS)
        try:
            views = self._opened()
            with views.one_moment():
                return question(views)
        finally:
            sys.setswitchinterval(usual)

    def _opened(self) -> "Views":
        from coordinator.monitoring.views import Views

        self._views = self._views or Views(self._fleet_path)
        return self._views

    def _close_views(self) -> None:
        if self._views:
            self._views.close()

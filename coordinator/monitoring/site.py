"""What is served at each path."""

import logging
import sqlite3
from dataclasses import asdict, replace
from hashlib import sha256
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl

from coordinator.fleet import DATABASE_FILE
from coordinator.monitoring.devices import FILTERS
from coordinator.monitoring.exchange import Refused, Request, Response
from coordinator.monitoring.gate import Gate
from coordinator.monitoring.health import Health, Pulse
from coordinator.monitoring.reader import Reader
from fedmq_core.errors import UserError

log = logging.getLogger(__name__)

STATIC = Path(__file__).with_name("static")
_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


class Site:
    def __init__(self, fleet_path: Path, gate: Gate, pulse: Pulse) -> None:
        self._gate = gate
        self._pulse = pulse
        self._database_file = fleet_path / DATABASE_FILE
        self._reader = Reader(fleet_path)
        self._files = {it.name: it for it in STATIC.iterdir() if it.suffix in _CONTENT_TYPES}
        self._logged_faults: set[type[Exception]] = set()

    def close(self) -> None:
        self._reader.close()

    def respond(self, request: Request) -> Response:
        try:
            self._gate.admit(request)
            if request.method not in ("GET", "HEAD"):
                text = "The dashboard only reads. Change a fleet with the fedmq command."
                raise Refused(HTTPStatus.METHOD_NOT_ALLOWED, text, {"Allow": "GET, HEAD"})
            path, _, query = request.target.partition("?")
            return _unless_unchanged(self._route(path, dict(parse_qsl(query))), request)
        except Refused as refusal:
            return refusal.response
        except Exception as fault:
            return self._apologise(fault).response

    def _route(self, path: str, query: dict[str, str]) -> Response:
        read = self._reader.read
        match path.split("/")[1:]:
            case ["health"]:
                health = self._health()
                status = HTTPStatus.OK if health.ok else HTTPStatus.SERVICE_UNAVAILABLE
                return Response.of({"ok": health.ok, **asdict(health)}, status)
            case ["metrics"]:
                from coordinator.monitoring.metrics import exposition  # few fleets are scraped

                return read(lambda views: exposition(views, self._health()))
            case ["api", "fleet"]:
                return Response.of(read(lambda views: views.summary()) | asdict(self._health()))
            case ["api", "devices"]:
                search, show = query.get("search", ""), _filter(query.get("show", "all"))
                page = _number(query.get("page", "1"))
                return Response.of(read(lambda views: views.devices().page(search, show, page)))
            case ["api", "jobs"]:
                before = _number(query["before"]) if "before" in query else None
                return Response.of(read(lambda views: views.jobs(before)))
            case ["api", "jobs", number]:
                job = _number(number)
                if detail := read(lambda views: views.job(job)):
                    return Response.of(detail)
                raise Refused(HTTPStatus.NOT_FOUND, f"There is no job {job}. Choose a listed one.")
            case [name] if file := self._files.get(name or "index.html"):
                return Response(file.read_bytes(), _CONTENT_TYPES[file.suffix])
        raise Refused(HTTPStatus.NOT_FOUND, "Nothing is here. Try /, /metrics or /health.")

    def _health(self) -> Health:
        return Health.check(self._pulse, self._database_file)

    def _apologise(self, fault: Exception) -> Refused:
        """Logs each kind of fault once, as an open page would repeat it for ever."""
        is_ours = not isinstance(fault, sqlite3.Error | UserError)
        if type(fault) not in self._logged_faults:
            self._logged_faults.add(type(fault))
            log.warning("the dashboard could not read the fleet: %s", fault, exc_info=is_ours)
        status = HTTPStatus.INTERNAL_SERVER_ERROR if is_ours else HTTPStatus.SERVICE_UNAVAILABLE
        return Refused(status, "The fleet could not be read. The coordinator's log says why.")


def _unless_unchanged(response: Response, request: Request) -> Response:
    if response.status != HTTPStatus.OK:
        return response
    tag = f'"{sha256(response.body).hexdigest()[:24]}"'
    if request.headers.get("If-None-Match") == tag:
        response = replace(response, status=HTTPStatus.NOT_MODIFIED, body=b"")
    return replace(response, headers={"ETag": tag})


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 19):
        raise Refused(HTTPStatus.BAD_REQUEST, f"Give a whole number, not {text[:40]!r}.")
    return int(text)


def _filter(name: str) -> str:
    if name not in FILTERS:
        raise Refused(HTTPStatus.BAD_REQUEST, f"show should be one of: {', '.join(FILTERS)}.")
    return name

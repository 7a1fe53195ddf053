"""A request and its response, apart from the socket that carries them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus
from typing import Any, Self

Document = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str
    status: HTTPStatus = HTTPStatus.OK
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, document: Document, status: HTTPStatus = HTTPStatus.OK) -> Self:
        body = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
        return cls(body, "application/json", status)


class Refused(Exception):
    """A request that gets no answer but this text, which names the cause and the remedy."""

    def __init__(
        self, status: HTTPStatus, text: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(text)
        body = f"{text}\n".encode()
        self.response = Response(body, "text/plain; charset=utf-8", status, headers or {})

"""Frozen, validated values that travel and rest as MessagePack."""

from collections.abc import Sized
from functools import partial
from typing import Annotated, Any, ClassVar, Self

import msgpack
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Text = Annotated[str, Field(min_length=1, max_length=200)]

# No value of ours is wider, deeper or larger. Without caps a few bytes could claim gigabytes.
MAX_LIST_ITEMS = 4096
MAX_MAP_ITEMS = 64
MAX_DEPTH = 16
MAX_ITEMS = 65_536  # in all its lists and maps together; an empty one counts as if it held one


def unpack(packed: bytes, most_items: int = MAX_ITEMS) -> Any:
    """Raises ValueError if `packed` is not one MessagePack value within the limits."""
    containers = 0

    def counted(container: Sized) -> Sized:
        nonlocal most_items, containers
        containers += 1
        if (most_items := most_items - (len(container) or 1)) < 0:
            raise ValueError("too many items")
        return container

    value = msgpack.unpackb(
        packed,
        max_array_len=min(MAX_LIST_ITEMS, most_items),
        max_map_len=MAX_MAP_ITEMS,
        max_ext_len=0,
        list_hook=counted,
        object_hook=counted,
    )
    if containers > MAX_DEPTH:
        _check_depth(value)
    return value


def _check_depth(value: object) -> None:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        contents = (each.values() if type(each) is dict else each for each in level)
        if not (level := [it for items in contents for it in items if type(it) in (list, dict)]):
            return
    raise ValueError("nested too deeply")


class Record(BaseModel):
    """Unknown fields are ignored, so that a newer peer may add some."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)
    most_items: ClassVar[int] = MAX_ITEMS  # fewer in what is read before its signature is checked

    def pack(self, without: set[str] | None = None) -> bytes:
        return msgpack.packb(self.model_dump(exclude=without, exclude_none=True))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls.model_validate(unpack(packed, cls.most_items))

    def replace(self, **changes: object) -> Self:
        """A copy with `changes`, validated again."""
        return self.model_validate({**vars(self), **changes})


def decode_vector(dtype: str, value: object) -> Floats:
    """A flat float64 array from bytes or an array, if every number is finite as `dtype`."""
    if isinstance(value, bytes):
        value = np.frombuffer(value, dtype)
    if not (isinstance(value, np.ndarray) and _longest(value) <= _LARGEST[dtype]):
        raise ValueError("expected a vector of finite numbers")
    return value.astype(np.float64).ravel()


def _longest(vector: NDArray[Any]) -> float:
    """NaN if any number is."""
    return float(np.abs(vector).max(initial=0))


def encode_vector(dtype: str, vector: Floats) -> bytes:
    return vector.astype(dtype).tobytes()


FLOAT32, FLOAT64 = "<f4", "<f8"
_LARGEST = {dtype: float(np.finfo(dtype).max) for dtype in (FLOAT32, FLOAT64)}

Vector32 = Annotated[
    Floats,
    PlainValidator(partial(decode_vector, FLOAT32)),
    PlainSerializer(lambda vector: encode_vector(FLOAT32, vector)),
]
Vector64 = Annotated[
    Floats,
    PlainValidator(partial(decode_vector, FLOAT64)),
    PlainSerializer(lambda vector: encode_vector(FLOAT64, vector)),
]

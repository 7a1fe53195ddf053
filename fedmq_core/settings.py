"""TOML files that people edit, and what to tell them when one is wrong."""

import difflib
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from fedmq_core.errors import UserError
from fedmq_core.files import write_file

MAX_FILE_BYTES = 2**20

AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
# People write classes = [0, 1] as readily as ["0", "1"].
AsText = BeforeValidator(lambda each: str(each).lower() if isinstance(each, int | float) else each)


class Settings(BaseModel):
    """Unknown keys are mistakes: a misspelt privacy setting must not pass in silence."""

    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.check(read_toml(path), source=str(path))

    @classmethod
    def check(cls, values: Mapping[str, Any], source: str) -> Self:
        """Validates `values`, blaming `source` for what is wrong with them."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            mistakes = [f"{source}: {_explain(cls, mistake)}" for mistake in error.errors()[:10]]
            raise UserError("\n".join(mistakes)) from None

    def save(self, path: Path) -> None:
        import tomlkit  # daemons only read, so they do not pay for this

        write_file(path, tomlkit.dumps(self.model_dump(exclude_none=True)))


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over 1 MiB, too large for settings. Is it the right file?")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. "
            'Settings look like key = "text", key = 1.5 or key = true, one on each line.'
        ) from None


def nearest(word: str, choices: list[str]) -> str | None:
    """A choice that is spelt much like `word`, or else holds it, as AM2301.Temperature does."""
    by_lower_case, word = {choice.lower(): choice for choice in choices}, word.lower()
    near = difflib.get_close_matches(word, by_lower_case, n=1)
    near += [
        it for it in by_lower_case if min(len(it), len(word)) > 2 and (word in it or it in word)
    ]
    return by_lower_case[near[0]] if near else None


def suggest(word: str, choices: list[str]) -> str:
    """The remedy for a `word` that is not among `choices`."""
    if near := nearest(word, choices):
        return f"Did you mean {near!r}?"
    more = ", ..." if len(choices) > 20 else "."
    return f"Choose from: {', '.join(map(repr, choices[:20]))}{more}"


def first_mistake(error: ValidationError) -> str:
    return _explain(Settings, error.errors()[0])


def _explain(model: type[BaseModel], mistake: ErrorDetails) -> str:
    place = mistake["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    match mistake["type"]:
        case "extra_forbidden":
            return f"unknown key '{key}'. {_where_instead(model, place)}"
        case "missing":
            return f"the key '{key}' is missing. Add a line: {place[-1]} = ..."
        case "value_error":
            problem = str(mistake["ctx"]["error"])
        case "model_type":
            problem = f"should be a [{key}] section, not {mistake['input']!r:.60}"
        case "list_type" if isinstance(mistake["input"], dict):
            problem = f"may come several times, so write it as [[{key}]]"
        case _:
            problem = f"{mistake['msg'].removeprefix('Input ')}, not {mistake['input']!r:.60}"
    return f"{key}: {problem}" if key else problem


def _where_instead(model: type[BaseModel], place: tuple[int | str, ...]) -> str:
    key = str(place[-1])
    if key in model.model_fields:
        return "It belongs above the first [section]."
    for section in model.model_fields:
        if key in _keys(model, [section]) and section != place[0]:
            return f"It belongs under [{section}]."
    return suggest(key, _keys(model, place[:-1]))


def _keys(model: Any, section: Sequence[int | str]) -> list[str]:
    for name in section:
        if field := getattr(model, "model_fields", {}).get(name):  # or it is an index or a key
            held = [each for each in get_args(field.annotation) if each is not type(None)]
            model = held[-1] if held else field.annotation  # the X of list[X] or of X | None
    return list(getattr(model, "model_fields", ()))

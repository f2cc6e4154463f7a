"""Digests, and the strict reader of JSON that every file a user may edit goes through."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from homonym.case import limits
from homonym.errors import BadInput

_WIDTH = 100
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]')

T = TypeVar("T")


def digest(value: object) -> str:
    """A case's identity. `==` will not do: it takes 0.0 for -0.0."""
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:24]


def read_document(path: Path, schema: type[T], *versions: int) -> T:
    """Read a JSON object that has a `format` number and the fields of `schema`."""
    try:
        document = _parse(path)
        if not isinstance(document, dict) or "format" not in document:
            raise BadInput('expected a JSON object with a "format" number')
        found = document.pop("format")
        if isinstance(found, bool) or found not in versions:
            known = " or ".join(map(str, versions))
            raise BadInput(f"format is {found!r:.40}, and this Homonym reads format {known}")
        return msgspec.convert(document, schema)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file is empty or cut short" if cut else "not valid JSON"
        place = f"line {error.lineno}, column {error.colno}"
        raise BadInput(f"{path}: {cause} ({error.msg}: {place})") from None
    except UnicodeError as error:
        raise BadInput(f"{path}: not UTF-8 text ({error})") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise BadInput(f"{path}: {error!s:.300}") from None


def write_document(path: Path, value: object, version: int) -> None:
    write_whole(path, _layout({"format": version, **msgspec.to_builtins(value)}, 0, 0) + "\n")


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that no reader and no crash sees half of it."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _parse(path: Path) -> Any:
    with path.open("rb") as file:
        data = file.read(limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES:
        raise BadInput(f"larger than the limit of {limits.FILE_BYTES} bytes")
    text = data.decode(json.detect_encoding(data))
    depth = 0
    for token in _STRING_OR_BRACKET.findall(text):
        if token in "[{":
            depth += 1
        elif token in "]}":
            depth -= 1
        if depth > limits.JSON_DEPTH:
            raise BadInput(f"nested deeper than the limit of {limits.JSON_DEPTH} levels")
    return json.loads(text, object_pairs_hook=_object, parse_int=_integer)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise BadInput(f"key {key!r:.40} appears twice in one object")
        result[key] = value
    return result


def _integer(text: str) -> int | float:
    if len(text) > 310:
        raise BadInput(f"the number {text[:20]}... is too large")
    return -0.0 if text == "-0" else int(text)  # JavaScript and jq write -0.0 that way.


def _layout(value: Any, indent: int, used: int) -> str:
    """JSON with each part on one line where it fits."""
    flat = json.dumps(value, ensure_ascii=False)
    if indent + used + len(flat) < _WIDTH or not isinstance(value, dict | list | tuple):
        return flat
    if isinstance(value, dict):
        keys = [f"{json.dumps(key)}: " for key in value]
        parts = [
            k + _layout(v, indent + 1, len(k)) for k, v in zip(keys, value.values(), strict=True)
        ]
    elif any(isinstance(item, dict | list | tuple) for item in value):
        parts = [_layout(item, indent + 1, 0) for item in value]
    else:
        return flat
    inner = ",\n".join(" " * (indent + 1) + part for part in parts)
    return f"{flat[0]}\n{inner}\n{' ' * indent}{flat[-1]}"

"""The bodies of TensorFlow Serving's REST requests: one in a .json file, or one to a line in a .jsonl file."""

from __future__ import annotations

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from graphferry.host.examples.messages import write_example
from graphferry.support.errors import InputError
from graphferry.verification.data.requests import Content, Records, Request, Unnamed

_FORMS = ("instances", "inputs", "examples")
_ADVICE = 'write rows as {"instances": [...]}, or columns as {"inputs": {"NAME": [...]}}'
_SPACE = re.compile(r"\s*")
_LINE_END = re.compile(r"\r\n?")


def _object(pairs: list[tuple[str, Any]]) -> Any:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"an object has the key '{key}' twice.")
    if found.keys() != {"b64"} or not isinstance(text := found["b64"], str):
        return found
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise InputError(f"'{text[:20]}' is no base64.", advice="use the standard alphabet, with + and /") from None


def _from_rows(instances: Any) -> Content:
    if not isinstance(instances, list) or not instances:
        raise InputError('"instances" is no list of rows, or is empty.', advice=_ADVICE)
    if not any(isinstance(row, dict) for row in instances):
        return Unnamed(instances)
    for number, row in enumerate(instances, 1):
        if not isinstance(row, dict) or row.keys() != instances[0].keys():
            raise InputError(f"instance {number} does not name the same inputs as the others.")
    return {name: [row[name] for row in instances] for name in instances[0]}


def _feature(key: str, given: Any) -> tuple[str, list[Any]]:
    """As in TensorFlow Serving, the way in which a value is written decides its type."""
    values = given if isinstance(given, list) else [given]
    kinds = set(map(type, values))
    if kinds <= {str, bytes}:
        return "string", [each.encode(errors="surrogatepass") if isinstance(each, str) else each for each in values]
    if kinds <= {int, bool}:
        return "int64", list(map(int, values))
    if kinds <= {int, float}:
        return "float32", values
    raise InputError(f"the feature '{key}' is no flat list of numbers or of strings.")


def _from_examples(examples: Any, context: Any) -> Records:
    if not (isinstance(examples, list) and examples and all(isinstance(each, dict) for each in [*examples, context])):
        raise InputError('"examples" is no list of objects, or is empty.')
    merged = [context | each for each in examples]
    return Records([write_example({k: _feature(k, v) for k, v in each.items() if v != []}) for each in merged])


def _request(label: str, body: Any) -> Request:
    forms = [form for form in _FORMS if isinstance(body, dict) and form in body]
    if len(forms) != 1:
        raise InputError('a body has exactly one of "instances", "inputs" and "examples".', advice=_ADVICE)
    if "instances" in body:
        content = _from_rows(body["instances"])
    elif "inputs" in body:
        content = body["inputs"] if isinstance(body["inputs"], dict) else Unnamed(body["inputs"])
    else:
        content = _from_examples(body["examples"], body.get("context", {}))
    return Request(label, content, str(body.get("signature_name") or "") or None)


def read_bodies(name: str, data: bytes) -> Iterator[Request]:
    """Bodies may also be spread over lines, or stand in one list."""
    try:
        text = _LINE_END.sub("\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text.", advice='save it as UTF-8, with bytes as {"b64": ...}') from None
    decoder, end, start, line = json.JSONDecoder(object_pairs_hook=_object), 0, 0, 1
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        label = f"{name}, line {line}"
        try:
            value, end = decoder.raw_decode(text, start)
            yield from (_request(label, body) for body in (value if isinstance(value, list) else [value]))
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{name} is not JSON at {place}: {error.msg.lower()}.") from None
        except (ValueError, OverflowError, RecursionError):
            raise InputError(f"{label}: a number is too large, or lists are nested too deeply.") from None
        except InputError as error:
            raise error.at(label) from None

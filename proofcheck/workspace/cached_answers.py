"""Answers as JSON in the cache. The cache is untrusted: loading a certificate runs the kernel on it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from fractions import Fraction
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from proofcheck.api.lemma import Lemma
from proofcheck.check.consistency import recheck_result
from proofcheck.check.result import Result
from proofcheck.kernel.sealing import Sealed
from proofcheck.kernel.syntax.node import Node, flatten_trees, unflatten_rows
from proofcheck.kernel.verdict import Proved, ProvedValue, Refuted, RefutedRange
from proofcheck.store.files import decode_result, encode_result
from proofcheck.workspace.cache import Cache
from proofcheck.workspace.queries import Answer, Query


def store_answer(cache: Cache, answer: Answer) -> None:
    """Store `answer`, unless it shows an internal error or a certificate is past the limits of the file format."""
    if not answer.result.fault:
        with suppress(Exception):  # the answer itself stands
            entry = {"key": answer.key, "citations": answer.citations, "result": _encode_value(answer.result)}
            cache.write_entry(answer.key, json.dumps(entry).encode())


def load_answer(cache: Cache, query: Query) -> Answer | None:
    """Return a stored answer whose certificates the kernel accepts for `query.lemma`, or None."""
    for key in query.list_keys():
        if (content := cache.read_entry(key)) is not None:
            with suppress(Exception):  # an altered entry can fail in any way, and is then only a miss
                if answer := _decode_answer(json.loads(content), key, query):
                    return answer
    return None


def _decode_answer(entry: Any, key: str, query: Query) -> Answer | None:
    new_ids = query.locate_citations(entry["citations"])
    if entry["key"] != key or new_ids is None:
        return None
    result = _Decoder(query.lemma, new_ids).decode_value(Result, entry["result"])
    recheck_result(result)
    return Answer(key, result, {new_ids[old_id]: digest for old_id, digest in entry["citations"].items()})


def _encode_value(value: Any) -> Any:
    match value:
        case Lemma():
            return None  # the query supplies it, so no path or title is stored
        case Proved() | Refuted() | ProvedValue() | RefutedRange():
            return json.loads(encode_result(value))
        case Node():
            return flatten_trees([value])[0]
        case Fraction():
            return str(value)
        case tuple() | list():
            return [_encode_value(item) for item in value]
    if is_dataclass(value):
        return {field.name: _encode_value(getattr(value, field.name)) for field in fields(value) if field.init}
    return value


class _Decoder:
    """Rebuilds a value from its declared type, and raises an exception if the data does not have that type."""

    def __init__(self, lemma: Lemma, new_ids: Mapping[str, str]) -> None:
        self._lemma, self._new_ids = lemma, new_ids

    def decode_value(self, annotation: Any, data: Any) -> Any:
        annotation = getattr(annotation, "__value__", annotation)
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is tuple:
            item_types = [arguments[0]] * len(data) if arguments[-1] is Ellipsis else arguments
            return tuple(self.decode_value(item_type, item) for item_type, item in zip(item_types, data, strict=True))
        if data is None and NoneType in arguments:
            return None
        is_union = origin in (Union, UnionType)
        types = tuple(option for option in arguments if option is not NoneType) if is_union else (annotation,)
        if origin is not None and not is_union:  # a Literal
            return arguments[arguments.index(data)]
        value = self._decode_instance(types[0], data)
        if not isinstance(value, types):
            raise TypeError(f"expected {annotation}, got {type(value).__name__}")
        return value

    def _decode_instance(self, declared_type: type, data: Any) -> Any:
        if declared_type is Lemma:
            return self._lemma
        if declared_type is Node:
            return unflatten_rows(data)[-1]
        if issubclass(declared_type, Sealed):
            for step in data.get("proof", {}).get("steps", ()):
                if step.get("name") in self._new_ids:
                    step["name"] = self._new_ids[step["name"]]
            return decode_result(json.dumps(data))
        if is_dataclass(declared_type):
            hints = get_type_hints(declared_type)
            return declared_type(**{name: self.decode_value(hints[name], item) for name, item in data.items()})
        return declared_type(data) if issubclass(declared_type, Enum | Fraction) else data

"""The base class of results that exist only if the kernel has accepted their certificate."""

import hmac
import pickle
from dataclasses import fields
from typing import Any, ClassVar, Self


class Sealed:
    """A frozen dataclass whose `__post_init__` checks its certificate, so that `dataclasses.replace` checks it too.

    A pickle carries an authentication code under the key that a process shares with its workers. Any other process
    rebuilds the object through its constructor, and so checks it again.
    """

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        if cls.__bases__ != (Sealed,):
            raise TypeError(f"{cls.__name__} cannot subclass a kernel result: a subclass could skip the check")

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        payload = pickle.dumps((type(self), [getattr(self, field.name) for field in fields(self)]))
        return _unpickle_result, (payload, _compute_signature(payload))


def _compute_signature(payload: bytes) -> bytes:
    from multiprocessing import current_process

    return hmac.digest(current_process().authkey, payload, "sha256")


def _unpickle_result(payload: bytes, signature: bytes) -> Any:
    result_type, values = pickle.loads(payload)
    pairs = list(zip(fields(result_type), values, strict=True))
    if not hmac.compare_digest(signature, _compute_signature(payload)):
        return result_type(*(value for field, value in pairs if field.init))
    result = object.__new__(result_type)
    for field, value in pairs:
        object.__setattr__(result, field.name, value)
    return result

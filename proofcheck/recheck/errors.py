"""The ways in which the check of a file ends early."""


class CheckFailed(Exception):
    """The file is malformed, exceeds a limit, or does not establish its verdict."""


class CheckUnsupported(Exception):
    """The file uses a feature that this checker cannot decide."""


class FieldTooSmall(Exception):
    """The check needs more parameters than its coefficient field has, and must start again with a larger one."""


def require(condition: object, message: str) -> None:
    """Raise CheckFailed with `message` unless `condition` is true."""
    if not condition:
        raise CheckFailed(message)

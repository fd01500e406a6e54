"""The ways in which work on a statement ends early."""


class InputError(ValueError):
    """The user's input cannot be used. The message names the location and the fix."""


class Unsupported(Exception):
    """A well-formed statement lies outside what one method can handle, so that method has no opinion."""


class Rejected(Exception):
    """The kernel does not accept a certificate or a counterexample."""


class OutOfTime(Exception):
    """A search reached its deadline."""

"""Python refuses to convert integers of more than 4,300 digits to and from text, and exact arithmetic makes them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from proofcheck.budget import lock_process_state


@contextmanager
def allow_long_integers() -> Iterator[None]:
    """Lift that limit. A caller that parses text inside must bound its length. Also a decorator."""
    with lock_process_state():
        limit = sys.get_int_max_str_digits()
        sys.set_int_max_str_digits(0)
        try:
            yield
        finally:
            sys.set_int_max_str_digits(limit)

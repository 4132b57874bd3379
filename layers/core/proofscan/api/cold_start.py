"""Loading code without the garbage collector, which would search it again and again for nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_for_good() -> Iterator[None]:
    """For imports, whose objects live as long as the process. Later collections skip them too."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

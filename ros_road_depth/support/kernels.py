"""How kernels are compiled and spread over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence except those that assume no NaN: NaN is our "unknown".
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}

# Keeps a kernel's arithmetic in single precision, where a plain number would widen it.
single = cast(Callable[[Any], float], np.float32)

# Freeing one large block makes glibc keep smaller ones. It would otherwise map fresh pages for every image.
np.empty(30 * 2**20, np.uint8)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk if that can be written, and release the GIL while running."""
    compiler = partial(numba.njit, nogil=True, error_model="numpy", fastmath=_FAST_MATH)
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:
        return cast(Function, compiler()(function))


def inlined(function: Function) -> Function:
    """A helper that is pasted into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def side_by_side(task: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], threads: int) -> list[Any]:
    """Call `task` on each job's arguments. Unlike Numba's own pool, idle threads here do not spin."""
    run = map if threads == 1 else _pool(threads).map
    return list(run(lambda arguments: task(*arguments), jobs))

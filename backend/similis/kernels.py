"""Numba's decorator, with a cache that notices an edit to anything that a kernel imports.

Compiled code holds the helpers that it calls and the constants that it reads, but Numba watches
only the kernel's own file. So each state of those sources gets a cache folder of its own.
"""

import ast
import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit(cache=True, **options)`, under `NUMBA_CACHE_DIR` or the user's cache folder."""

    def decorate(function: Function) -> Function:
        usual = _config.CACHE_DIR
        digest = _digest(Path(inspect.getfile(function)), function.__module__)
        # Numba reads this once, as it decorates.
        _config.CACHE_DIR = str(Path(usual or user_cache_path("similis") / "kernels", digest))
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        finally:
            _config.CACHE_DIR = usual

    return decorate


@cache
def _digest(file: Path, module: str) -> str:
    """Of a module, and of all in its top package that it imports, directly or not."""
    root, seen, waiting = file.parents[module.count(".")], set(), [file]
    while waiting:
        if (current := waiting.pop()) not in seen:
            seen.add(current)
            waiting += _imported_by(current, root)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(seen))).hexdigest()[:16]


@cache
def _imported_by(file: Path, root: Path) -> list[Path]:
    """The files under `root` that its `from ... import` statements name."""
    statements = [n for n in ast.parse(file.read_bytes()).body if isinstance(n, ast.ImportFrom)]
    names = [each.module or "" for each in statements]
    names += [f"{each.module}.{name.name}" for each in statements for name in each.names]
    paths = (root / f"{name.replace('.', '/')}.py" for name in names)
    return [path for path in paths if path.is_file()]

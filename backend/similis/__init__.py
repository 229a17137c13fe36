"""Similis: measure human perception from similarity judgments.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from similis.embedding.api import fit, place, score
    from similis.embedding.model import Model, load
    from similis.embedding.results.convergence import measure_convergence
    from similis.embedding.results.neighbours import neighbours, similarities
    from similis.errors import SimilisError
    from similis.evaluation.api import evaluate
    from similis.features.sources import read_features
    from similis.judgments.sources import read_judgments
    from similis.selection.api import select

__all__ = [
    "Model",
    "SimilisError",
    "evaluate",
    "fit",
    "load",
    "measure_convergence",
    "neighbours",
    "place",
    "read_features",
    "read_judgments",
    "score",
    "select",
    "similarities",
]

_MODULES = {
    "Model": "embedding.model",
    "SimilisError": "errors",
    "evaluate": "evaluation.api",
    "fit": "embedding.api",
    "load": "embedding.model",
    "measure_convergence": "embedding.results.convergence",
    "neighbours": "embedding.results.neighbours",
    "place": "embedding.api",
    "read_features": "features.sources",
    "read_judgments": "judgments.sources",
    "score": "embedding.api",
    "select": "selection.api",
    "similarities": "embedding.results.neighbours",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'similis' has no attribute {name!r}")
    return getattr(import_module(f"similis.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

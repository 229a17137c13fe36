"""What a kind of stimulus must give, and which kinds there are."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, cast

from similis.stimuli.sources import Listing, StimulusFile

if TYPE_CHECKING:
    from similis.features.table import Features, Recipe

Treatment = Mapping[str, Any]
"""What is done alike to every stimulus of a study, as JSON. Later imports keep to it."""

MEDIA = {"image": "similis.stimuli.images"}
"""The module of each medium. Only a process that imports stimuli loads one."""


@dataclass(frozen=True)
class Rendered:
    """What participants get of one stimulus.

    Attributes
    ----------
    rendition, catch
        The file that trials show, and the variant of it that a catch trial hides among them.
    digest
        Equal for two stimuli that nobody could tell apart.
    remarks
        What the researcher should hear of it, each as the end of a sentence about several.
    """

    rendition: bytes
    catch: bytes
    digest: bytes
    width: int = 0
    height: int = 0
    remarks: Sequence[str] = field(default=())


class Medium(Protocol):
    """A module that turns one kind of file into stimuli."""

    CONTENT_TYPE: str
    """Of the renditions."""

    def listing(self, path: Path, encoding: str) -> AbstractContextManager[Listing]:
        """What a user's folder or file holds."""

    def survey(self, files: Sequence[StimulusFile], settled: Treatment) -> Treatment:
        """`settled`, and whatever else must be chosen for these files as a set."""

    def render(self, original: bytes, treatment: Treatment) -> Rendered:
        """Called from many threads. Raises `Unreadable` for a file that must be left out."""

    def notes(self, treatment: Treatment, sizes: set[tuple[int, int]]) -> list[str]:
        """Sentences about the set that the import should report."""

    def features(
        self, renditions: Iterable[IO[bytes]], names: Sequence[str], model: str, recipe: "Recipe"
    ) -> "Features":
        """What a pretrained model says of the renditions, for the prior."""


def medium_named(name: str) -> Medium:
    """One of `MEDIA`."""
    return cast(Medium, import_module(MEDIA[name]))

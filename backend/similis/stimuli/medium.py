"""What a kind of stimulus must give, and which kinds there are."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Protocol, cast

from similis.features.table import DEFAULT_MODEL, Features, Recipe
from similis.files import ending
from similis.stimuli.sources import Listing, StimulusFile

Treatment = Mapping[str, Any]
"""What is done alike to every stimulus of a study, as JSON. Later imports keep to it."""


@dataclass(frozen=True)
class About:
    """What is known of a medium without loading its `module`, which only importing needs.

    Attributes
    ----------
    suffix, content_type
        Of its renditions.
    feature_model
        The pretrained model that gives the prior its features by default.
    endings
        Of the files that hold such stimuli. Anything else is taken for a folder or ZIP of images.
    """

    module: str
    suffix: str
    content_type: str
    feature_model: str
    endings: tuple[str, ...] = ()


MEDIA = {
    "image": About("similis.stimuli.images", ".jpg", "image/jpeg", DEFAULT_MODEL),
    "text": About(
        "similis.stimuli.texts",
        ".svg",
        "image/svg+xml",
        "sentence-transformers/all-MiniLM-L6-v2",
        (".txt", ".csv", ".tsv", ".xlsx"),
    ),
}
"""Each medium, by the word for one of its stimuli."""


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
    text: str = ""
    remarks: Sequence[str] = ()


class Medium(Protocol):
    """A module that turns one kind of file into stimuli."""

    def listing(self, path: Path, encoding: str) -> AbstractContextManager[Listing]:
        """What a user's folder or file holds."""

    def survey(self, files: Sequence[StimulusFile], settled: Treatment) -> Treatment:
        """`settled`, and whatever else must be chosen for these files as a set."""

    def render(self, original: bytes, treatment: Treatment) -> Rendered:
        """Called from many threads. Raises `Unreadable` for a file that must be left out."""

    def notes(self, treatment: Treatment, sizes: set[tuple[int, int]]) -> list[str]:
        """Sentences about the set that the import should report."""

    def features(
        self, renditions: Iterable[IO[bytes]], names: Sequence[str], model: str, recipe: Recipe
    ) -> Features:
        """What a pretrained model says of the renditions, for the prior."""


def medium_of(source: Path) -> str:
    """The medium of the stimuli in a user's file or folder, going by its name."""
    return next((name for name, about in MEDIA.items() if ending(source) in about.endings), "image")


def medium_named(name: str) -> Medium:
    """One of `MEDIA`."""
    return cast(Medium, import_module(MEDIA[name].module))

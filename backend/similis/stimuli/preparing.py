"""Turn a folder or ZIP into stimuli that are ready to store and to show."""

import hashlib
import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageOps

from similis.errors import SimilisError
from similis.progress import Progress, silent
from similis.stimuli.decoding import PixelBomb, decode_image
from similis.stimuli.sources import ImageFile, Skipped, UnreadableImage, open_images
from similis.threads import in_threads

RENDITION_SIDE = 512
"""A rendition's longer side at most: a cell of a laptop's grid at two device pixels a point."""


@dataclass(frozen=True)
class Prepared:
    """A stimulus: its file as given, its upright size, and the two JPEGs that participants see."""

    name: str
    label: str
    sha256: str
    width: int
    height: int
    original: bytes = field(repr=False)
    rendition: bytes = field(repr=False)
    mirrored: bytes = field(repr=False)


_Outcome = tuple[Prepared, bytes] | Skipped
"""A stimulus with a digest of the pixels that it shows, or the reason that there is none."""


def prepare_stimuli(path: Path, progress: Progress = silent) -> Iterator[Prepared | Skipped]:
    """Account for every file of a folder or ZIP, in name order, holding only a few at a time.

    A `SimilisError` can come after some stimuli have been yielded, so callers must be able to undo.
    """
    with open_images(path) as listing:
        outcomes = _without_duplicates(_prepare_all(listing.images, progress))
        yield from heapq.merge(outcomes, listing.skipped, key=lambda item: item.name)


def _without_duplicates(outcomes: Iterator[_Outcome]) -> Iterator[Prepared | Skipped]:
    first_names: dict[bytes, str] = {}
    for outcome in outcomes:
        if isinstance(outcome, Skipped):
            yield outcome
            continue
        stimulus, digest = outcome
        twin = first_names.setdefault(digest, stimulus.name)
        if twin == stimulus.name:
            yield stimulus
        else:
            yield Skipped(stimulus.name, "duplicate", f"the same picture as {twin}")


def _prepare_all(files: list[ImageFile], progress: Progress) -> Iterator[_Outcome]:
    # Threads, since Pillow releases the GIL and Celery's workers may not start processes.
    progress(0, len(files))
    for done, outcome in enumerate(in_threads(_prepare, files), 1):
        progress(done, len(files))
        yield outcome


def _prepare(file: ImageFile) -> _Outcome:
    try:
        original = file.read()
        decoded = decode_image(original, at_least=RENDITION_SIDE)
    except UnreadableImage as error:
        return Skipped(file.name, "unreadable", str(error))
    except PixelBomb as error:
        raise SimilisError(f"Remove or shrink {file.name}: {error}.") from error
    image = decoded.image
    image.thumbnail((RENDITION_SIDE, RENDITION_SIDE), Image.Resampling.BICUBIC)
    stimulus = Prepared(
        name=file.name,
        label=file.label,
        sha256=hashlib.sha256(original).hexdigest(),
        width=decoded.width,
        height=decoded.height,
        original=original,
        rendition=_jpeg(image),
        mirrored=_jpeg(ImageOps.mirror(image)),
    )
    return stimulus, hashlib.sha256(repr(image.size).encode() + image.tobytes()).digest()


def _jpeg(image: Image.Image) -> bytes:
    # The page enlarges small images, and their artefacts with them. Colour keeps its full
    # resolution because it is among the things being judged.
    quality = 85 if max(image.size) > RENDITION_SIDE // 4 else 95
    buffer = BytesIO()
    image.save(buffer, "JPEG", quality=quality, subsampling="4:4:4")
    return buffer.getvalue()

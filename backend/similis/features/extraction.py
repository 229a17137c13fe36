"""Features of images from a pretrained vision model."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
import transformers
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from numpy.typing import NDArray
from PIL import Image, ImageOps

from similis.errors import SimilisError
from similis.features.table import DEFAULT_MODEL, Features
from similis.progress import Progress, silent
from similis.stimuli.decoding import decode_image
from similis.stimuli.sources import Skipped, UnreadableImage, open_images

_HUB_SECONDS = 20
_BATCH = 16
_SIDE = 512
"""Pixels of an image's shorter side that are kept: more than common models take."""


def extract_features(
    images: Iterable[str | os.PathLike[str] | IO[bytes]],
    stimuli: Sequence[str],
    model: str = DEFAULT_MODEL,
    progress: Progress = silent,
) -> Features:
    """Features of paths or binary files, one for each of `stimuli`, which are read as needed.

    `model` is a name on the Hugging Face Hub or a local folder. A GPU is used if there is one.
    """

    def pictures() -> Iterator[Image.Image]:
        for name, image in zip(stimuli, images, strict=True):
            data = (
                Path(image).read_bytes() if isinstance(image, str | os.PathLike) else image.read()
            )
            try:
                yield _square(data)
            except UnreadableImage as error:
                raise SimilisError(f"Cannot read the image {name}: {error}") from error

    return Features(tuple(stimuli), _encode(pictures(), len(stimuli), model, progress), model)


def folder_features(
    path: Path, model: str = DEFAULT_MODEL, progress: Progress = silent
) -> tuple[Features, list[Skipped]]:
    """Features of a folder or ZIP, named as a study would name them, and the files left out."""
    names: list[str] = []
    with open_images(path) as listing:
        skipped = list(listing.skipped)
        if not listing.images:
            raise SimilisError(f"{path} holds no images.")

        def pictures() -> Iterator[Image.Image]:
            for image in listing.images:
                try:
                    yield _square(image.read())
                    names.append(image.name)
                except UnreadableImage as error:
                    skipped.append(Skipped(image.name, "unreadable", str(error)))

        values = _encode(pictures(), len(listing.images), model, progress)
    return Features(tuple(names), values, model), skipped


def _square(data: bytes) -> Image.Image:
    """The largest centred square, so that no model's own resizing stretches the image."""
    image = decode_image(data, at_least=_SIDE).image
    side = min(*image.size, _SIDE)
    return ImageOps.fit(image, (side, side))


def _encode(
    pictures: Iterator[Image.Image], count: int, name: str, progress: Progress
) -> NDArray[np.float32]:
    processor, network = _load(name)
    vectors, done = [], 0
    while batch := list(itertools.islice(pictures, _BATCH)):
        pixels = processor(images=batch, return_tensors="pt")["pixel_values"].to(network.device)
        with torch.inference_mode():
            vectors.append(_pool(network, pixels).flatten(1).cpu().numpy().copy())
        done += len(batch)
        progress(done, count)
    if not vectors:
        raise SimilisError("None of the images could be read.")
    return np.concatenate(vectors)


def _pool(network: Any, pixels: torch.Tensor) -> Any:
    """One vector an image, by the summary that the architecture was trained to give."""
    if hasattr(network, "get_image_features"):
        return network.get_image_features(pixel_values=pixels).pooler_output
    output = network(pixel_values=pixels)
    if getattr(output, "pooler_output", None) is not None:
        return output.pooler_output
    states = output.last_hidden_state
    return states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))


def _load(name: str) -> tuple[Any, Any]:
    try:
        with _quiet():
            try:
                return _from_pretrained(name, download=False)
            except OSError:
                if Path(name).exists():
                    raise
                # One plain request first: offline, transformers would retry for over a minute.
                get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_HUB_SECONDS)
                return _from_pretrained(name, download=True)
    except Exception as error:
        # The Hub's client, its HTTP library and each file format raise exceptions of their own.
        cause = str(error).strip().partition("\n")[0]
        raise SimilisError(
            f"Cannot load the vision model {name!r} from a folder or the Hugging Face Hub: {cause}"
        ) from error


def _from_pretrained(name: str, download: bool) -> tuple[Any, Any]:
    options: dict[str, Any] = {"local_files_only": not download, "trust_remote_code": False}
    processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
    network, report = transformers.AutoModel.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, **options
    )
    # A classifier's checkpoint may lack the pooling layer, which would then have random weights.
    if any(key.startswith("pooler.") for key in report["missing_keys"]):
        network.pooler = None
    return processor, network.to("cuda" if torch.cuda.is_available() else "cpu").eval()


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide transformers' notes on unused classifier weights and its loading bar."""
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()

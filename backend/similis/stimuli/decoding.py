"""Decode any supported image to upright 8-bit sRGB."""

import warnings
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from similis.errors import SimilisError
from similis.stimuli.sources import IMAGE_SUFFIXES, UnreadableImage

MAX_PIXELS = 120_000_000
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)

register_heif_opener()
# MAX_PIXELS stands in for Pillow's warning, which fires on the photographs of real cameras.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class PixelBomb(SimilisError):
    """An image that claims more pixels than it is safe to decode."""


@dataclass(frozen=True)
class Decoded:
    """An upright sRGB image with no metadata, and the upright size of its original."""

    image: Image.Image
    width: int
    height: int


def decode_image(data: bytes, at_least: int | None = None) -> Decoded:
    """Decode a file's first frame, laying any transparency over white.

    With `at_least`, a large image comes back smaller, which is much faster, but its shorter side
    keeps that many pixels. Raises `UnreadableImage` for a bad file and `PixelBomb` for a huge one.
    """
    try:
        return _decode(data, at_least)
    except Image.DecompressionBombError as error:
        raise PixelBomb(
            f"it has over {MAX_PIXELS // 10**6} million pixels, the limit, and may be a "
            "decompression bomb"
        ) from error
    except UnidentifiedImageError as error:
        reason = "it is not an image in a supported format" if data else "it is empty"
        raise UnreadableImage(reason) from error
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders report damage with a dozen exception types.
        raise UnreadableImage(f"it is damaged ({error})") from error


def _decode(data: bytes, at_least: int | None) -> Decoded:
    # Naming the formats keeps untrusted files from the rest, such as EPS, which runs Ghostscript.
    image: Image.Image = Image.open(BytesIO(data), formats=list(IMAGE_SUFFIXES))
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if at_least:
        image.draft(None, (at_least, at_least))
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS:
        width, height = height, width
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")

    image = _eight_bit(image)
    if at_least and (factor := min(image.size) // (2 * at_least)) > 1:
        image = image.reduce(factor)
    if image.mode in ("LA", "RGBA"):
        colours = _srgb(image.convert(image.mode.removesuffix("A")), profile)
        white = Image.new("RGB", image.size, "white")
        image = Image.composite(colours, white, image.getchannel("A"))
    else:
        image = _srgb(image, profile)
    image.info = {}
    return Decoded(image, width, height)


def _eight_bit(image: Image.Image) -> Image.Image:
    """The image as L, LA, RGB, RGBA or CMYK, in the colour space that its profile describes."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _scale_grey(image)
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        mode += "A"
    return image if image.mode == mode else image.convert(mode)


def _scale_grey(image: Image.Image) -> Image.Image:
    """Bring deep greys to 8 bits. Pillow's own conversion clips them to white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    # The scale is the format's and not the picture's, so that stimuli keep their relative
    # brightness. Floats have no fixed scale: theirs is the smallest usual one that fits.
    usual = (1, 255, 65535) if image.mode == "F" else (65535,)
    peak = float(values.max())
    white = next((level for level in usual if peak < 1.5 * level), peak)
    grey = Image.fromarray(np.rint(np.clip(values * (255 / white), 0, 255)).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform_to_srgb(profile, image.mode) if profile else None
    return transform.apply(image) if transform else image.convert("RGB")


@lru_cache(maxsize=8)
def _transform_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a broken or mismatched profile, which browsers ignore as well."""
    try:
        return ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(BytesIO(profile)), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except (ImageCms.PyCMSError, OSError):
        return None

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from similis.errors import SimilisError
from similis.stimuli.pixels import TooLarge, decode_image
from similis.stimuli.sources import IMAGE_SUFFIXES, Unreadable
from tests.library.stimuli.pictures import encode, plain, png_claiming, red_then_blue

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


def colour(data, place=(2, 2)):
    return pytest.approx(decode_image(data).image.getpixel(place), abs=6)


@pytest.mark.parametrize("image_format", IMAGE_SUFFIXES)
def test_every_format_decodes(image_format):
    assert colour(encode(red_then_blue(), image_format)) == RED


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize(("orientation", "top"), [(6, RED), (8, BLUE)])
def test_a_sideways_photograph_is_turned_upright_once(image_format, orientation, top):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encode(red_then_blue(), image_format, exif=exif.tobytes())
    decoded = decode_image(data)
    assert (decoded.width, decoded.height) == decoded.image.size == (32, 64)
    assert colour(data, (29, 2)) == top


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    for mode in ("RGB", "RGBA", "P"):
        assert colour(encode(red_then_blue().convert(mode), icc_profile=swapped)) == BLUE
    assert colour(encode(red_then_blue(), icc_profile=b"broken")) == RED


@pytest.mark.parametrize("image_format", ["JPEG", "TIFF"])
def test_cmyk_becomes_rgb(image_format):
    assert colour(encode(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), image_format)) == RED


@pytest.mark.parametrize(
    ("value", "image_format"),
    [
        (np.uint16(16384), "PNG"),
        (np.uint16(16384), "TIFF"),
        (np.uint16(16384), "PPM"),
        (np.float32(0.25), "TIFF"),
    ],
)
def test_deep_greys_are_scaled_and_not_clipped(value, image_format):
    assert colour(encode(Image.fromarray(np.full((8, 8), value)), image_format)) == (64, 64, 64)


def test_transparency_is_laid_over_white():
    assert colour(encode(Image.new("RGBA", (8, 8), (0, 0, 0, 128)))) == (127, 127, 127)
    assert colour(encode(Image.new("LA", (8, 8), (0, 0)))) == WHITE
    for mode in ("P", "L", "I;16"):
        assert colour(encode(Image.new(mode, (8, 8), 0), transparency=0)) == WHITE


@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
def test_a_large_image_can_be_decoded_smaller(image_format):
    decoded = decode_image(encode(red_then_blue(1600, 800), image_format), at_least=100)
    assert (decoded.width, decoded.height) == (1600, 800)
    assert 100 <= decoded.image.height <= 200
    assert decoded.image.width == 2 * decoded.image.height


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not an image"),
        (encode(Image.effect_noise((64, 64), 50), "JPEG")[:-300], "damaged"),
    ],
    ids=["empty", "text", "truncated"],
)
def test_a_bad_file_is_unreadable_with_a_reason(data, reason):
    with pytest.raises(Unreadable, match=reason):
        decode_image(data)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_000, 100_000])
def test_a_pixel_bomb_is_refused_before_decoding(side):
    with pytest.raises(TooLarge, match="120 million pixels"):
        decode_image(png_claiming(side))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from([plain(), encode(red_then_blue(), "JPEG")]), st.data())
def test_a_corrupted_file_decodes_or_raises_our_error(original, data):
    damaged = bytearray(original)
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    with suppress(SimilisError):
        assert decode_image(bytes(damaged)).image.mode == "RGB"

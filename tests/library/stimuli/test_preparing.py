import hashlib
import os
import tracemalloc
from io import BytesIO

import pytest
from PIL import ExifTags, Image

from similis.errors import SimilisError
from similis.stimuli.preparing import Prepared, prepare_stimuli
from tests.library.stimuli.pictures import (
    encode,
    plain,
    png_claiming,
    red_then_blue,
    write_folder,
    write_zip,
)


def test_a_stimulus_keeps_its_original_and_gets_two_small_bare_renditions(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "secret"
    original = encode(red_then_blue(2048, 1024), "JPEG", exif=exif, comment="secret")
    (stimulus,) = prepare_stimuli(write_folder(tmp_path, {"flags/a.jpg": original}))

    assert (stimulus.name, stimulus.label) == ("flags/a.jpg", "flags")
    assert (stimulus.width, stimulus.height, stimulus.original) == (2048, 1024, original)
    assert stimulus.sha256 == hashlib.sha256(original).hexdigest()
    for data, left in ((stimulus.rendition, (255, 0, 0)), (stimulus.mirrored, (0, 0, 255))):
        image = Image.open(BytesIO(data))
        assert (image.format, image.size) == ("JPEG", (512, 256))
        assert image.getpixel((5, 5)) == pytest.approx(left, abs=4)
        assert b"secret" not in data


def test_every_file_is_accounted_for_in_name_order(tmp_path):
    files = {
        "f.png": plain(2),
        "e.bmp": encode(Image.open(BytesIO(plain(1))), "BMP"),
        "d.txt": b"notes",
        "c.jpg": b"broken",
        "b.png": plain(1),
        "a.png": plain(1),
    }
    reports = []
    results = prepare_stimuli(write_zip(tmp_path / "a.zip", files), lambda *at: reports.append(at))
    assert [(r.name, "kept" if isinstance(r, Prepared) else r.reason) for r in results] == [
        ("a.png", "kept"),
        ("b.png", "the same image as a.png"),
        ("c.jpg", "it is not an image in a supported format"),
        ("d.txt", "its name does not end like a supported image's"),
        ("e.bmp", "the same image as a.png"),
        ("f.png", "kept"),
    ]
    assert reports == [(done, 5) for done in range(6)]


def test_a_pixel_bomb_stops_the_import_and_is_named(tmp_path):
    write_folder(tmp_path, {"a.png": plain(), "huge.png": png_claiming(100_000)})
    with pytest.raises(SimilisError, match=r"huge\.png.*decompression bomb"):
        list(prepare_stimuli(tmp_path))


def test_only_a_few_originals_are_held_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    write_folder(tmp_path, {f"{shade}.png": plain(shade) + bytes(200_000) for shade in range(200)})
    tracemalloc.start()
    try:
        count = sum(isinstance(result, Prepared) for result in prepare_stimuli(tmp_path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 200
    assert peak < 50 * 200_000

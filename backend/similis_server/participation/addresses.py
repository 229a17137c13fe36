"""The addresses of a study's images, kept in memory: each session needs 450 of them."""

import threading
from collections.abc import Callable
from functools import lru_cache

from similis_server.studies.files import image_url
from similis_server.studies.models import Stimulus, Study

_KEY_BYTES = 12
_loading = threading.Lock()


def image_addresses(study: Study) -> Callable[[int, bool], str]:
    """A function from a stimulus's index, and whether it is mirrored, to its address."""
    with _loading:
        keys = _keys(study.key, study.stimulus_count)

    def address(index: int, mirrored: bool) -> str:
        start = (2 * index + mirrored) * _KEY_BYTES
        return image_url(study, keys[start : start + _KEY_BYTES].hex())

    return address


@lru_cache(maxsize=16)
def _keys(study_key: str, count: int) -> bytearray:
    """Each stimulus's two keys, end to end. Stimuli are only ever added, so these stay true."""
    stimuli = Stimulus.objects.filter(study__key=study_key, index__lt=count).order_by("index")
    keys = bytearray()
    for key, mirror_key in stimuli.values_list("key", "mirror_key").iterator():
        keys += bytes.fromhex(key + mirror_key)
    return keys

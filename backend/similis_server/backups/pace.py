"""How fast a backup or a restore goes, and how far it is."""

from similis.progress import Progress

FILES_AT_ONCE = 8
"""In S3 each file takes several round trips, which must overlap."""


def half(progress: Progress, which: int) -> Progress:
    """The first or second half of a bar: one is for the rows and one for the files."""
    return lambda done, total: progress(which * total + done, 2 * total)

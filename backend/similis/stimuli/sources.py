"""List the images in a folder or a ZIP, under the same names either way."""

import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Literal

from similis.errors import SimilisError

MAX_FILES = 1_000_000
MAX_FILE_BYTES = 256_000_000
MAX_NAME_LENGTH = 500
# Plain bitmaps shrink a lot too, so a bomb has to be large as well as tightly packed.
BOMB_BYTES = 100_000_000
BOMB_RATIO = 100

IMAGE_SUFFIXES = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "HEIF": (".heic", ".heif", ".hif"),
    "AVIF": (".avif",),
    "GIF": (".gif",),
    "BMP": (".bmp",),
    "JPEG2000": (".jp2",),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
}
"""File name endings by Pillow's name for the format."""

_SUFFIXES = tuple(suffix for suffixes in IMAGE_SUFFIXES.values() for suffix in suffixes)
_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir", "icon\r"}
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class UnreadableImage(SimilisError):
    """One file is bad, and the others can still be used. The message gives the reason."""


@dataclass(frozen=True, slots=True)
class ImageFile:
    """An image that is yet to be read. `read` may be called from any thread."""

    name: str
    label: str
    read: Callable[[], bytes]


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file or folder that gave no stimulus, and why."""

    name: str
    kind: Literal["duplicate", "unreadable", "ignored"]
    reason: str


@dataclass(frozen=True)
class Listing:
    """Everything in a folder or ZIP, each list in name order."""

    images: list[ImageFile]
    skipped: list[Skipped]


@contextmanager
def open_images(path: Path) -> Iterator[Listing]:
    """List a folder or ZIP. Its images can be read until the block ends; none is unpacked."""
    if path.is_dir():
        yield _collect(_folder_entries(path), path)
    elif path.is_file():
        try:
            archive = zipfile.ZipFile(path)
        except _ZIP_FAULTS as error:
            raise SimilisError(
                f"{path.name} is neither a folder nor a readable ZIP ({error})."
            ) from error
        with archive:
            yield _collect(_zip_entries(archive, path), path)
    else:
        raise SimilisError(f"There is no folder or ZIP at {path}.")


def _collect(entries: Iterable[ImageFile | Skipped], path: Path) -> Listing:
    images: dict[str, ImageFile] = {}
    skipped = []
    for count, entry in enumerate(entries, 1):
        if count > MAX_FILES:
            raise SimilisError(f"{path.name} holds more than {MAX_FILES:,} files, the limit.")
        if isinstance(entry, Skipped):
            skipped.append(entry)
        elif entry.name in images:
            skipped.append(Skipped(entry.name, "duplicate", "another file has the same name"))
        else:
            images[entry.name] = entry
    return Listing(
        [images[name] for name in sorted(images)], sorted(skipped, key=lambda item: item.name)
    )


def _entry(raw_name: str, size: int, read: Callable[[], bytes]) -> ImageFile | Skipped:
    name = _name(raw_name)
    if _is_litter(raw_name):
        return Skipped(name, "ignored", "a hidden or system file")
    if not name.lower().endswith(_SUFFIXES):
        return Skipped(name, "ignored", "its name does not end like a supported image's")
    if name != unicodedata.normalize("NFC", raw_name):
        return Skipped(name, "unreadable", "its name is not valid text; rename it")
    if len(name) > MAX_NAME_LENGTH:
        return Skipped(name, "unreadable", f"its path is over {MAX_NAME_LENGTH} characters long")
    if size > MAX_FILE_BYTES:
        return Skipped(name, "unreadable", f"it is over {MAX_FILE_BYTES // 10**6} MB, the limit")
    return ImageFile(name, name.rpartition("/")[0], read)


def _name(raw_name: str) -> str:
    """The name in NFC, with control characters and undecodable bytes made safe to print."""
    return "".join(
        "\N{REPLACEMENT CHARACTER}" if unicodedata.category(letter) in ("Cc", "Cs") else letter
        for letter in unicodedata.normalize("NFC", raw_name)
    )


def _is_litter(name: str) -> bool:
    return any(part.startswith(".") or part.lower() in _LITTER for part in name.split("/"))


def _hidden_folder(prefix: str) -> Skipped:
    return Skipped(_name(prefix), "ignored", "a hidden or system folder")


def _folder_entries(root: Path) -> Iterator[ImageFile | Skipped]:
    """Walk a folder, following links, since data sets are often assembled from them."""
    pending: list[tuple[str, Path, tuple[Path, ...]]] = [("", root, ())]
    while pending:
        prefix, folder, above = pending.pop()
        real = folder.resolve()
        if _is_litter(prefix):
            yield _hidden_folder(prefix)
            continue
        if any(ancestor.is_relative_to(real) for ancestor in above):
            yield Skipped(_name(prefix), "ignored", "a link to a folder above it")
            continue
        try:
            children = sorted(child.name for child in folder.iterdir())
        except OSError as error:
            if not prefix:
                raise SimilisError(f"Cannot read {root}: {error.strerror}.") from error
            yield _refused(prefix, error)
            continue
        for child in children:
            name = prefix + child
            try:
                status = (folder / child).stat()
            except OSError as error:
                yield _refused(name, error)
                continue
            if stat.S_ISDIR(status.st_mode):
                pending.append((f"{name}/", folder / child, (*above, real)))
            elif stat.S_ISREG(status.st_mode):
                yield _entry(name, status.st_size, partial(_read_file, root, name))
            else:
                yield Skipped(_name(name), "ignored", "not an ordinary file")


def _refused(name: str, error: OSError) -> Skipped:
    return Skipped(_name(name), "unreadable", _cannot_open(error))


def _cannot_open(error: OSError) -> str:
    return f"it cannot be opened ({error.strerror})"


def _read_file(root: Path, name: str) -> bytes:
    try:
        return (root / name).read_bytes()
    except OSError as error:
        raise UnreadableImage(_cannot_open(error)) from error


def _zip_entries(archive: zipfile.ZipFile, path: Path) -> Iterator[ImageFile | Skipped]:
    members = [
        (_member_name(member, path), member)
        for member in archive.infolist()
        if not member.filename.endswith(("/", "\\"))
    ]
    wrapper = _wrapper([name for name, _ in members if not _is_litter(name)])
    expanded, hidden = 0, set()
    for full_name, member in members:
        name = full_name.removeprefix(wrapper)
        # A Mac's ZIP has a twin of every file in such a folder, which would bury the report.
        if folder := next(filter(_is_litter, _folders_above(name)), ""):
            hidden.add(folder)
            continue
        if stat.S_ISLNK(member.external_attr >> 16):
            yield Skipped(_name(name), "ignored", "a link, which is not followed inside a ZIP")
            continue
        _check_member(member, _name(name), path)
        expanded += member.file_size
        yield _entry(name, member.file_size, partial(_read_member, archive, member))
    yield from map(_hidden_folder, hidden)
    _check_expansion(path.name, expanded, path.stat().st_size)


def _folders_above(name: str) -> Iterator[str]:
    """`a/` and `a/b/` for `a/b/c.jpg`."""
    return accumulate(f"{part}/" for part in name.split("/")[:-1])


def _member_name(member: zipfile.ZipInfo, path: Path) -> str:
    name = member.filename
    if not member.flag_bits & _ZIP_UTF8:
        # macOS and Linux write UTF-8 names without setting the flag that says so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    posix = PurePosixPath(name.replace("\\", "/"))
    if posix.is_absolute() or PureWindowsPath(name).is_absolute() or ".." in posix.parts:
        raise SimilisError(
            f"{path.name} is unsafe: its entry {_name(name)} points outside the ZIP's folder."
        )
    return str(posix)


def _wrapper(names: list[str]) -> str:
    """The one folder that holds all the names, with its slash, or an empty string."""
    tops = {name[: name.find("/") + 1] for name in names}
    return tops.pop() if len(tops) == 1 else ""


def _check_member(member: zipfile.ZipInfo, name: str, path: Path) -> None:
    if member.flag_bits & _ZIP_ENCRYPTED:
        raise SimilisError(f"{path.name} is encrypted. Zip the images again without a password.")
    # Python inflates the other methods without a bound, whatever size the entry declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise SimilisError(
            f"{path.name} uses an unusual compression method. "
            "Zip the images again with the standard one (Deflate), or import their folder."
        )
    _check_expansion(f"{name} in {path.name}", member.file_size, member.compress_size)


def _check_expansion(what: str, expanded: int, packed: int) -> None:
    if expanded > max(BOMB_BYTES, BOMB_RATIO * packed):
        raise SimilisError(
            f"{what} looks like a decompression bomb: it unpacks to {expanded // 10**6:,} MB, "
            f"over {BOMB_RATIO} times its size. If you trust it, unpack it and import the folder."
        )


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            # A plain read() would inflate all of an entry that understates its size.
            return file.read(member.file_size)
    except _ZIP_FAULTS as error:
        raise SimilisError(
            f"The ZIP is damaged at {_name(member.filename)} ({error}). Make or copy it again."
        ) from error

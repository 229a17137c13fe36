"""Write a backup while the server runs."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.apps import apps
from django.conf import settings
from django.core.files.base import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from similis.errors import SimilisError
from similis.progress import Progress
from similis.threads import in_threads
from similis_server.core.backups import layout
from similis_server.studies.files import names_under
from similis_server.studies.models import Study

_ROWS_A_LINE = 1000


def write_backup(path: Path, progress: Progress) -> list[str]:
    """Write the archive and return the studies' slugs.

    It is readable by its owner alone, and appears only once it is whole.
    """
    if path.is_dir():
        raise SimilisError(
            f"{path} is a folder. Name the file to write, such as {path}/similis.zip."
        )
    if not path.parent.is_dir():
        raise SimilisError(f"There is no folder {path.parent}.")
    if not (slugs := list(Study.objects.values_list("slug", flat=True))):
        # An empty backup of the wrong deployment might replace a good one.
        raise SimilisError(
            f"There is no study to back up in {settings.DATA_DIR}. Are SIMILIS_DATA_DIR and "
            "DATABASE_URL set as they are for the server?"
        )
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            # Rows come first: a file is always stored before the row that names it.
            _write_database(archive, layout.half(progress, 0))
            _write_files(archive, layout.half(progress, 1))
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    return slugs


def _write_database(archive: ZipFile, progress: Progress) -> None:
    with _snapshot():
        migrations = MigrationLoader(connection).graph.leaf_nodes()
        manifest = {"format_version": layout.FORMAT_VERSION, "migrations": migrations}
        archive.writestr(layout.MANIFEST, json.dumps(manifest))
        tables = layout.tables(apps)
        done, total = 0, sum(model._base_manager.count() for model in tables.values())
        for entry, model in tables.items():
            with archive.open(entry, "w", force_zip64=True) as file:
                columns = [field.attname for field in model._meta.fields]
                file.write(_line(columns))
                rows = model._base_manager.order_by("pk").values_list(*columns).iterator()
                while batch := list(islice(rows, _ROWS_A_LINE)):
                    file.write(_line(batch))
                    progress(done := done + len(batch), total)


def _line(value: object) -> bytes:
    return json.dumps(value, default=str).encode() + b"\n"


@contextmanager
def _snapshot() -> Iterator[None]:
    """Read the database as of one moment, without holding up any writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            # Django's own transactions begin by taking the write lock.
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
        else:
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield


def _write_files(archive: ZipFile, progress: Progress) -> None:
    names = list(names_under(""))
    for done, (name, stored) in enumerate(in_threads(_opened, names, layout.FILES_AT_ONCE), 1):
        if stored is not None:
            # A bare `ZipInfo` does not compress, which images and arrays would not gain from.
            entry = ZipInfo(layout.FILES + name)
            with stored, archive.open(entry, "w", force_zip64=True) as copy:
                shutil.copyfileobj(stored, copy)
        progress(done, len(names))


def _opened(name: str) -> tuple[str, File[bytes] | None]:
    try:
        stored = default_storage.open(name)
    except FileNotFoundError:
        # What a finished job has deleted since the listing is of no more use.
        return name, None
    # S3 is read at first use.
    stored.seek(0)
    return name, stored

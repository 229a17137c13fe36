import os
import random
from pathlib import Path

from django.core.files.storage import default_storage
from django.db import connection

from similis_server.studies import files


def test_a_large_file_is_stored_whole_and_beside_one_of_the_same_name():
    contents = [random.Random(seed).randbytes(9_000_001) for seed in range(2)]

    names = [files.store_bytes("large/file.bin", content) for content in contents]

    assert [files.fetch_bytes(name) for name in names] == contents
    files.delete_folder("large")
    assert not default_storage.exists("large")


def test_images_and_their_folders_are_on_disk_before_a_row_names_them(make_study, monkeypatch):
    flushed, fsync = set(), os.fsync

    def note(descriptor):
        fsync(descriptor)
        flushed.add(os.fstat(descriptor).st_ino)

    def look(execute, statement, *rest):
        if statement.startswith('INSERT INTO "studies_stimulus"'):
            before_the_rows.update(flushed)
        return execute(statement, *rest)

    before_the_rows = set()
    monkeypatch.setattr(os, "fsync", note)
    with connection.execute_wrapper(look):
        study = make_study()

    folders = [Path(default_storage.path(f)) for f in (study.folder, f"renditions/{study.key}")]
    stored = [path for top in folders for path in (top.parent, top, *top.rglob("*"))]
    assert sum(path.is_file() for path in stored) == 60
    assert [path for path in stored if path.stat().st_ino not in before_the_rows] == []

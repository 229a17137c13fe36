import random

from django.core.files.storage import default_storage

from similis_server.studies import files


def test_a_large_file_is_stored_whole_and_beside_one_of_the_same_name():
    contents = [random.Random(seed).randbytes(9_000_001) for seed in range(2)]

    names = [files.store_bytes("large/file.bin", content) for content in contents]

    assert [files.fetch_bytes(name) for name in names] == contents
    files.delete_folder("large")
    assert not default_storage.exists("large")

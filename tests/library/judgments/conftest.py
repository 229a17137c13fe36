import pytest

import similis


@pytest.fixture
def read(tmp_path):
    def read(content, name="judgments.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return similis.read_judgments(tmp_path / name, **options)

    return read

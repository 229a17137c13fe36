import os
import subprocess
import sys

SOURCES = {
    "constants": "STEP = 1",
    "helper": "from toy.constants import STEP\n@kernel()\ndef step(x): return x + STEP",
    "loop": "from toy.helper import step\n@kernel()\ndef twice(x): return step(step(x))",
    "unrelated": "",
}
RUN = "from toy.loop import twice; print(twice(0), len(twice.stats.cache_hits))"


def test_compiled_code_is_kept_until_something_that_it_imports_changes(tmp_path):
    def run(**edits):
        for name, source in edits.items():
            (tmp_path / f"toy/{name}.py").write_text(
                f"from similis.kernels import kernel\n{source}"
            )
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        printed = subprocess.check_output([sys.executable, "-c", RUN], cwd=tmp_path, env=variables)
        value, hits = map(int, printed.split())
        return value, hits

    (tmp_path / "toy").mkdir()

    assert run(**SOURCES) == (2, 0)
    assert run(unrelated="OTHER = 1") == (2, 1)
    assert run(constants="STEP = 10") == (20, 0)

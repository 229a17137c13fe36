"""Every English text that the source hands to the catalogues."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
_STRING = r'"(?:[^"\\]|\\.)*"'
_IN_PAGES = re.compile(rf"(?:\bsay(?:Rich)?\(\s*|{{% say )({_STRING}(?:\s*\+\s*{_STRING})*)")
_PLACE_OF_TEXT = {"gettext_noop": 0, "say": 1}


def texts_in_source():
    found = []
    for suffix in ("js", "html"):
        for path in sorted((ROOT / "frontend").rglob(f"*.{suffix}")):
            for parts in _IN_PAGES.findall(path.read_text()):
                found.append("".join(map(ast.literal_eval, re.findall(_STRING, parts))))
    for path in sorted((ROOT / "backend/similis_server").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            name = isinstance(node, ast.Call) and getattr(node.func, "id", "")
            if name in _PLACE_OF_TEXT:
                found.append(ast.literal_eval(node.args[_PLACE_OF_TEXT[name]]))
    return list(dict.fromkeys(found))

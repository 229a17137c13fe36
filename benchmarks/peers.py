"""Runs scripts under the peers' own virtual environments, which are made on first use.

PsiZ needs TensorFlow, whose pins clash with ours. `python benchmarks/peers.py` installs both peers.
"""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

PEERS = Path(__file__).resolve().parent.parent / ".peers"
REQUIREMENTS = {"psiz": ["psiz==0.13.1"], "cblearn": ["cblearn==0.4.0"]}


def peer_python(name):
    """The interpreter that has the peer installed."""
    python = PEERS / name / "bin" / "python"
    installed = PEERS / name / "installed.txt"
    wanted = "\n".join(REQUIREMENTS[name])
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing {name} into {PEERS / name}", file=sys.stderr)
        venv.create(PEERS / name, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *REQUIREMENTS[name]], check=True)
        installed.write_text(wanted)
    return python


def run_peer(name, script, *arguments):
    """Run a script beside the peer, and return the JSON on the last line that it prints."""
    result = subprocess.run(
        [peer_python(name), script, *map(str, arguments)],
        env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(result.stdout.splitlines()[-1])


if __name__ == "__main__":
    for peer in REQUIREMENTS:
        print(peer_python(peer))

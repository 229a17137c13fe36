"""Fine-tune ResNet-50, test it and SmolVLM on fresh plates, and compare them with the paper.

python benchmarks/plates_models.py FOLDER [--plates 1000] [--chat-plates 100]

It takes about 40 minutes of one core. FOLDER keeps each step, so a second run resumes.
"""

import argparse
import subprocess
import sys
from pathlib import Path


def plates(*arguments):
    subprocess.run(
        [sys.executable, "-m", "similis_cli", "plates", *map(str, arguments)], check=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plates", type=int, default=1000, help="A task, for ResNet-50.")
    parser.add_argument("--chat-plates", type=int, default=100, help="A task, for SmolVLM.")
    given = parser.parse_args()
    network, log = given.folder / "resnet", given.folder / "readings.jsonl"
    resnet = ["--reader", "resnet", "--model", network, "--name", "ResNet-50", "-o", log]
    chat = ["--reader", "local", "--model", "HuggingFaceTB/SmolVLM-256M-Instruct", "-o", log]
    # Whole images: by default its processor cuts each into 17 tiles.
    chat += ["--name", "SmolVLM-256M", "--option", "do_image_splitting=false"]

    if not (network / "config.json").exists():
        plates("train", "-o", network)
    for task in ("numeric", "alphanumeric"):
        folder = given.folder / task
        plates("generate", "-o", folder, "--task", task, "--count", given.plates, "--seed", 1)
        plates("read", folder, *resnet)
        plates("read", folder, "--count", given.chat_plates, *chat)
        plates("threshold", "--task", task, *resnet)
    plates("threshold", "--trials", 30, *chat)
    plates("report", log, "-o", given.folder / "report")


if __name__ == "__main__":
    main()

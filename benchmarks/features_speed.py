"""Times the prior's features beside a plain float32 pass at 224 pixels, decoding included.

    python benchmarks/features_speed.py DATA/flowers/images

The plain pass is the usual loop: Pillow, the model's own processor, and batches of 16. Both times
include loading the network from the local cache, and neither includes Python's imports.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

import torch
import transformers
from PIL import Image

from similis.features.extraction import folder_features
from similis.features.network import best_device, has_bfloat16, load_network
from similis.features.table import DEFAULT_MODEL


def plain_pass(folder, names):
    processor = transformers.AutoImageProcessor.from_pretrained(
        DEFAULT_MODEL, local_files_only=True
    )
    network = transformers.AutoModel.from_pretrained(DEFAULT_MODEL, local_files_only=True)
    network.to(best_device())
    pictures = (Image.open(folder / name).convert("RGB") for name in names)
    while batch := list(islice(pictures, 16)):
        with torch.inference_mode():
            network(**processor(batch, return_tensors="pt").to(network.device)).pooler_output.cpu()


def timed(function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return result, time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("images", type=Path)
    folder = parser.parse_args().images
    load_network(DEFAULT_MODEL)

    (features, _), *ours = timed(folder_features, folder)
    _, *plain = timed(plain_pass, folder, features.stimuli)

    count, device = len(features.stimuli), best_device()
    print(f"{count} images on {device}, {'with' if has_bfloat16(device) else 'without'} bfloat16")
    for clock, quick, slow in zip(("second", "CPU second"), ours, plain, strict=True):
        print(
            f"Images a {clock}: {count / quick:.1f} for the prior, {count / slow:.1f} plain, "
            f"{slow / quick:.1f} times"
        )

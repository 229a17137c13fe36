import io
import json
import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_url
from typer.testing import CliRunner

import similis
from similis.errors import SimilisError
from similis.features import extraction
from similis.features.extraction import extract_features, folder_features
from similis_cli.embedding import app

TINY = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 28,
    "patch_size": 14,
}
NETWORKS = {
    "dinov2": lambda: transformers.Dinov2Model(transformers.Dinov2Config(**TINY)),
    "vit classifier": lambda: transformers.ViTForImageClassification(
        transformers.ViTConfig(**TINY, intermediate_size=16)
    ),
    "resnet": lambda: transformers.ResNetModel(
        transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    ),
    "clip": lambda: transformers.CLIPModel(
        transformers.CLIPConfig(
            vision_config=TINY,
            text_config={"hidden_size": 8, "num_hidden_layers": 1},
            projection_dim=16,
        )
    ),
}


def save_network(folder, kind="dinov2"):
    torch.manual_seed(0)
    NETWORKS[kind]().save_pretrained(folder)
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 28, "width": 28}}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return str(folder)


@pytest.mark.parametrize("kind", NETWORKS)
def test_each_architecture_gives_one_repeatable_vector_an_image(drawn, tmp_path, kind):
    folder, coordinates = drawn
    network, stimuli = save_network(tmp_path, kind), sorted(coordinates)
    files = (io.BytesIO((folder / name).read_bytes()) for name in stimuli)

    from_files = extract_features(files, stimuli, network)
    from_folder, skipped = folder_features(folder, network)

    assert (from_folder.stimuli, from_folder.source, skipped) == (tuple(stimuli), network, [])
    assert np.unique(from_folder.values, axis=0).shape == (20, 16)
    np.testing.assert_array_equal(from_files.values, from_folder.values)


@pytest.mark.parametrize("output", ["features.npz", "features.csv"])
def test_the_command_names_what_it_skips(drawn, tmp_path, output):
    images = shutil.copytree(drawn[0], tmp_path / "images")
    (images / "0 broken.jpg").write_bytes(b"not an image")
    arguments = [images, "-o", tmp_path / output, "--model", save_network(tmp_path / "network")]

    result = CliRunner().invoke(app, ["features", *map(str, arguments)], catch_exceptions=False)

    assert similis.read_features(tmp_path / output).stimuli == tuple(sorted(drawn[1]))
    assert "Skipped 0 broken.jpg" in result.stderr


def test_an_unreadable_image_is_named(tmp_path):
    with pytest.raises(SimilisError, match=r"Cannot read the image a\.jpg"):
        extract_features([io.BytesIO(b"text")], ["a.jpg"], save_network(tmp_path))


def test_a_folder_without_a_model_is_a_clear_error(tmp_path):
    with pytest.raises(SimilisError, match="Cannot load the vision model"):
        extract_features([], [], str(tmp_path))


def test_an_unavailable_hub_is_asked_only_once(monkeypatch):
    requests = []

    class Unavailable(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Unavailable) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setattr(extraction, "hf_hub_url", partial(hf_hub_url, endpoint=address))
        with pytest.raises(SimilisError, match="Cannot load the vision model 'lab/absent'"):
            extract_features([], [], "lab/absent")
        hub.shutdown()

    assert requests == ["/lab/absent/resolve/main/config.json"]

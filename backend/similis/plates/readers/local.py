"""An image-and-text chat model from Hugging Face, run on this machine."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from similis.features.network import best_device, has_bfloat16, loading
from similis.plates.readers.replies import MAX_TOKENS, ReadingFailed


class LocalReader:
    """Decodes greedily. `model` is a name on the hub or a folder; `options` go to its processor."""

    def __init__(
        self, model: str, *, max_tokens: int = MAX_TOKENS, options: Mapping[str, Any] | None = None
    ) -> None:
        device = best_device()
        dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        with loading(f"{model} does not load as an image chat model"):
            self._processor = AutoProcessor.from_pretrained(model, trust_remote_code=False)
            if not getattr(self._processor, "chat_template", None):
                raise ValueError("it has no chat template")
            self._model: Any = AutoModelForImageTextToText.from_pretrained(
                model, dtype=dtype, trust_remote_code=False
            ).to(device)
        self._max_tokens, self._options = max_tokens, dict(options or {})

    def __call__(self, image: Image.Image, prompt: str) -> str:
        model = self._model
        content = [{"type": "image", "image": image}, {"type": "text", "text": prompt}]
        # Tokenising in the same call adds a BOS token only if the template has written none.
        inputs = self._processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=dict(self._options),
        ).to(model.device, model.dtype)
        tokens = model.generate(**inputs, do_sample=False, max_new_tokens=self._max_tokens)[0]
        if not model.config.is_encoder_decoder:
            tokens = tokens[inputs["input_ids"].shape[1] :]
        reply = str(self._processor.decode(tokens, skip_special_tokens=True))
        if int(tokens[-1]) not in np.ravel(model.generation_config.eos_token_id).tolist():
            raise ReadingFailed(
                f"The reply was cut off at {self._max_tokens} tokens, which --max-tokens raises: "
                f"{reply[:300]!r}"
            )
        return reply

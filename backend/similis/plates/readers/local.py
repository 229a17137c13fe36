"""An image-and-text chat model from Hugging Face, run on this machine."""

from collections.abc import Mapping
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from similis.errors import SimilisError

MAX_NEW_TOKENS = 32


class LocalReader:
    """Decodes greedily. `model` is a name on the hub or a folder; `options` go to its processor."""

    def __init__(self, model: str, *, options: Mapping[str, Any] | None = None) -> None:
        # bfloat16 is faster where the processor has it, and far slower where it does not.
        dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        try:
            self._processor = AutoProcessor.from_pretrained(model, trust_remote_code=False)
            if not getattr(self._processor, "chat_template", None):
                raise ValueError("it has no chat template")
            self._model: Any = AutoModelForImageTextToText.from_pretrained(
                model, dtype=dtype, trust_remote_code=False
            )
        except (OSError, ValueError, ImportError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise SimilisError(f"{model} does not load as an image chat model: {reason}") from error
        self._options = dict(options or {})

    def __call__(self, image: Image.Image, prompt: str) -> str:
        content = [{"type": "image"}, {"type": "text", "text": prompt}]
        chat = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = self._processor(text=chat, images=[image], return_tensors="pt", **self._options)
        tokens = self._model.generate(
            **inputs.to(self._model.dtype), do_sample=False, max_new_tokens=MAX_NEW_TOKENS
        )[0]
        if not self._model.config.is_encoder_decoder:
            tokens = tokens[inputs["input_ids"].shape[1] :]
        return str(self._processor.decode(tokens, skip_special_tokens=True))

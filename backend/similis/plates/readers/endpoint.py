"""A multimodal model behind an OpenAI-compatible chat endpoint."""

import base64
import os
from collections.abc import Mapping
from typing import Any

import openai
from PIL import Image

from similis.errors import SimilisError
from similis.plates.drawing import png_bytes
from similis.plates.readers.replies import ReadingFailed

TIMEOUT_S = 120


class EndpointReader:
    """Asks `model` about one lossless image a call. `options` join the request's body.

    The key is read from the environment variable `key_from`. OPENAI_API_KEY stands in only when
    there is no `base_url`, so that it never goes to another host unasked.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        key_from: str | None = None,
        retries: int = 4,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if base_url is None:
            key_from = key_from or "OPENAI_API_KEY"
        elif not base_url.lower().startswith(("http://", "https://")):
            raise SimilisError(f"The endpoint {base_url!r} must begin with http:// or https://.")
        self._key = os.environ.get(key_from, "").strip() if key_from else ""
        if key_from and not self._key:
            raise SimilisError(
                "The environment variable that should hold the key is not set: "
                "OPENAI_API_KEY, or the one whose name you gave with --key-from."
            )
        self._model, self._options = model, options
        # The client insists on a key, though local servers need none. It backs off by itself.
        self._client = openai.OpenAI(
            api_key=self._key or "none", base_url=base_url, max_retries=retries, timeout=TIMEOUT_S
        )

    def __call__(self, image: Image.Image, prompt: str) -> str:
        url = "data:image/png;base64," + base64.b64encode(png_bytes(image)).decode()
        try:
            completion = self._client.chat.completions.create(
                model=self._model,
                messages=[
                    {
                        "role": "user",
                        "content": [
                            {"type": "image_url", "image_url": {"url": url}},
                            {"type": "text", "text": prompt},
                        ],
                    }
                ],
                extra_body=self._options,
            )
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise SimilisError(
                f"The endpoint refused access: {self._describe(error)} "
                "Name the environment variable that holds its key with --key-from."
            ) from None
        except (openai.APIError, ValueError) as error:
            raise ReadingFailed(self._describe(error)) from None
        # The client passes on whatever a server sends with status 200, checked or not.
        if not getattr(completion, "choices", None) or not completion.choices[0].message:
            raise ReadingFailed(f"The reply is no chat completion: {self._describe(completion)}")
        choice = completion.choices[0]
        reply = choice.message.content or choice.message.refusal
        if choice.finish_reason in ("length", "content_filter") or not isinstance(reply, str):
            raise ReadingFailed(f"The reply is unfinished ({choice.finish_reason}): {reply!r}")
        return reply

    def _describe(self, problem: object) -> str:
        """Some servers quote the key back, and failures are saved."""
        text = str(problem)
        return (text.replace(self._key, "[key]") if self._key else text)[:500]

"""A multimodal model behind an OpenAI-compatible chat endpoint."""

import base64
import os
from collections.abc import Mapping
from typing import Any

import openai
from PIL import Image

from similis.errors import SimilisError
from similis.plates.drawing import png_bytes
from similis.plates.readers.replies import TIMEOUT_S, ReadingFailed

# The last two are Mistral's.
_UNFINISHED = ("length", "content_filter", "model_length", "error")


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
        timeout_s: float = TIMEOUT_S,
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
            api_key=self._key or "none", base_url=base_url, max_retries=retries, timeout=timeout_s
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
        except openai.APITimeoutError:
            raise ReadingFailed("No reply came in time. --timeout allows more.") from None
        except (openai.APIError, ValueError) as error:
            raise ReadingFailed(self._describe(error)) from None
        # The client passes on whatever a server sends with status 200, checked or not.
        if not getattr(completion, "choices", None) or not completion.choices[0].message:
            raise ReadingFailed(f"The reply is no chat completion: {self._describe(completion)}")
        choice = completion.choices[0]
        reply = _text_of(choice.message.content) or choice.message.refusal
        if choice.finish_reason in _UNFINISHED or not isinstance(reply, str):
            raise ReadingFailed(f"The reply is unfinished ({choice.finish_reason}): {reply!r}")
        return reply

    def _describe(self, problem: object) -> str:
        """Some servers quote the key back, and failures are saved."""
        text = str(problem)
        return (text.replace(self._key, "[key]") if self._key else text)[:500]


def _text_of(content: Any) -> Any:
    """Reasoning models may send a list of chunks, of which only those of type `text` are the
    answer. Their thoughts are kept before it, within the tags that other such models write."""
    if not isinstance(content, list):
        return content
    chunks = [chunk for chunk in content if isinstance(chunk, dict)]
    said = "".join(str(chunk.get("text") or "") for chunk in chunks if chunk.get("type") == "text")
    thought = "".join(str(_text_of(chunk.get("thinking")) or "") for chunk in chunks)
    return f"<think>{thought}</think>{said}" if said and thought else said

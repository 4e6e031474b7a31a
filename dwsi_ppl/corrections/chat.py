"""A client for any server that speaks OpenAI's chat completions protocol.

It talks only to the address that it is given: it follows no redirect, and uses no proxy.
"""

import json
import os
import re
from typing import Any

import urllib3

from dwsi_ppl.errors import InputError

KEY = (
    "DWSI_API_KEY"  # No other variable is read, or a key might go to a server that is not its own.
)
_ENDPOINT = "/chat/completions"
_MOST_BYTES = 1_000_000
_TIMEOUT = urllib3.Timeout(connect=10, read=600)  # A model on a laptop may take minutes.
# These statuses pass. The pause doubles each time, unless the server's Retry-After names one.
_RETRY = urllib3.Retry(
    total=4,
    connect=1,
    read=1,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    allowed_methods=["POST"],
    backoff_factor=1,
    retry_after_max=60,
    raise_on_status=False,
)


class Chat:
    def __init__(self, server: str, model: str) -> None:
        self.url, self.model, self._key = _endpoint(server), model, os.environ.get(KEY, "").strip()
        if not re.fullmatch("[ -~]*", self._key):
            raise InputError(f"{KEY} has a character that no key has")
        self._options: dict[str, Any] = {"temperature": 0, "max_tokens": 1024}

    def answer(self, question: str) -> str | None:
        """Without any reasoning that comes first. None if the model gave no finished answer."""
        status, reply = self._post([{"role": "user", "content": question}])
        # Reasoning models refuse these options, and say which.
        if status == 400 and (refused := [name for name in self._options if name in reply]):
            del self._options[refused[0]]
            return self.answer(question)
        if status != 200:
            raise InputError(f"{self.url} answered {status}: {self._cause(status, reply)}")
        try:
            choice = json.loads(reply)["choices"][0]
            text = (choice["message"]["content"] or "").rpartition("</think>")[2].strip()
            is_finished = choice.get("finish_reason") not in ("length", "content_filter")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{self.url} did not answer as a chat server does") from error
        return text if text and is_finished else None

    def _post(self, messages: list[dict[str, str]]) -> tuple[int, str]:
        try:
            with urllib3.PoolManager(retries=_RETRY, timeout=_TIMEOUT) as pool:
                response = pool.request(
                    "POST",
                    self.url,
                    json={"model": self.model, "messages": messages, **self._options},
                    headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                    redirect=False,
                    preload_content=False,
                )
                return response.status, response.read(_MOST_BYTES).decode(errors="replace")
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            raise InputError(
                f"{self.url} gave no answer. Is the server running? ({cause})"
            ) from error

    def _cause(self, status: int, reply: str) -> str:
        try:
            error = json.loads(reply)["error"]
            said = str(error["message"] if isinstance(error, dict) else error)
        except (ValueError, LookupError, TypeError):
            said = reply
        said = " ".join((said.replace(self._key, "…") if self._key else said).split())[:300]
        if status in (401, 403):
            return f"{said} Give the server's key in the variable {KEY}".strip()
        if 300 <= status < 400:
            return "it points to another address. If you trust that one, give it as the server"
        return said + " Check the address and the model's name" * (status == 404)


def _endpoint(server: str) -> str:
    """From a host, a base such as http://localhost:11434/v1, or the endpoint itself."""
    try:
        url = urllib3.util.parse_url(server.strip())
    except ValueError:
        url = urllib3.util.Url()
    if url.scheme not in ("http", "https") or not url.host or url.auth:
        raise InputError(
            f"the server is an address such as http://localhost:11434/v1. Any key goes in {KEY}"
        )
    base = (url.path or "").rstrip("/").removesuffix(_ENDPOINT)
    return url._replace(path=(base or "/v1") + _ENDPOINT).url

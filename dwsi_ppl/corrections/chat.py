"""A client for any server that speaks OpenAI's chat completions protocol.

It talks only to the address that it is given: it follows no redirect, and uses no proxy.
"""

import json
import os
import re
import time
from typing import Any

import urllib3

from dwsi_ppl.errors import InputError

# No other variable is read, or a key might go to a server that is not its own.
KEY = "DWSI_API_KEY"
_ENDPOINT = "/chat/completions"
_MOST_BYTES = 1_000_000
_TIMEOUT = urllib3.Timeout(connect=10, read=600)  # A model on a laptop may take minutes.
_RECONNECT = urllib3.Retry(total=1, allowed_methods=["POST"], respect_retry_after_header=False)
_PASSING = (408, 429, 500, 502, 503, 504)  # statuses that are worth another try
_PAUSES, _LONGEST_PAUSE = (1, 2, 4, 8), 60  # seconds before each, and the most a server may ask
_ADVICE = {
    **dict.fromkeys((401, 403), f"Give the server's key in the variable {KEY}"),
    404: "Check the address and the model's name",
}


class Chat:
    def __init__(self, server: str, model: str) -> None:
        self.url, self.model, self._key = _endpoint(server), model, os.environ.get(KEY, "").strip()
        if not model.strip():
            raise InputError("the chat model needs a name, which marks its drafts")
        if not re.fullmatch("[ -~]*", self._key):
            raise InputError(f"{KEY} has a character that no key has")
        self._options: dict[str, Any] = {"temperature": 0, "max_tokens": 1024}

    def answer(self, question: str) -> str | None:
        """Without any reasoning that comes first. None if the model gave no finished answer."""
        status, reply = self._post_patiently(question)
        # Reasoning models refuse these options, and say which.
        if status == 400 and (refused := [name for name in self._options if name in reply]):
            del self._options[refused[0]]
            return self.answer(question)
        if status == 400 and "content_filter" in reply:  # Other questions may still pass.
            return None
        if status != 200:
            raise InputError(f"{self.url} answered {status}: {self._cause(status, reply)}")
        try:
            choice = json.loads(reply)["choices"][0]
            text = (choice["message"]["content"] or "").rpartition("</think>")[2].strip()
            is_finished = choice.get("finish_reason") not in ("length", "content_filter")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{self.url} did not answer as a chat server does") from error
        return text if text and is_finished else None

    def _post_patiently(self, question: str) -> tuple[int, str]:
        status, reply, wait = self._post(question)
        for pause in _PAUSES:
            if status not in _PASSING or "insufficient_quota" in reply or wait > _LONGEST_PAUSE:
                break
            time.sleep(max(pause, wait))
            status, reply, wait = self._post(question)
        return status, reply

    def _post(self, question: str) -> tuple[int, str, float]:
        """The status, the reply, and the seconds that the server asks us to wait."""
        messages = [{"role": "user", "content": question}]
        try:
            with urllib3.PoolManager(retries=_RECONNECT, timeout=_TIMEOUT) as pool:
                response = pool.request(
                    "POST",
                    self.url,
                    json={"model": self.model, "messages": messages, **self._options},
                    headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                    redirect=False,
                    preload_content=False,
                )
                with response:
                    reply = response.read(_MOST_BYTES).decode(errors="replace")
                return response.status, reply, _seconds(response.headers.get("Retry-After", ""))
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
        if 300 <= status < 400:
            return "it points to another address. If you trust that one, give it as the server"
        return ". ".join(filter(None, [said.rstrip("."), _ADVICE.get(status)]))


def _seconds(retry_after: str) -> float:
    """It is a number, which may have a fraction, or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    try:
        return _RECONNECT.parse_retry_after(retry_after)
    except (urllib3.exceptions.InvalidHeader, ValueError):
        return 0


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

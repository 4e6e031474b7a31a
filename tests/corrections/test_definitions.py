"""A chat model drafts definitions. The servers here are mocks on this machine."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import dwsi_ppl
from dwsi_ppl import DwsiWarning, InputError
from dwsi_ppl.corrections.chat import Chat
from tests.corrections.conftest import everything

KEY = "made-up-key-123"
HANG_UP = None


def said(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return 200, json.dumps({"choices": [choice]}), {}


def refusal(status, message="No.", code=None, headers=None):
    return status, json.dumps({"error": {"message": message, "code": code}}), headers or {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        asked, replies = self.server.asked, self.server.replies
        asked.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        reply = replies.pop(0) if replies else said(f"draft {len(asked)}")
        if reply is not HANG_UP:
            status, text, headers = reply
            self.send_response(status)
            for header in {"Content-Length": len(text.encode()), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(text.encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """It gives its `replies` in turn, and then drafts that bear the number of the request."""
    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.url, mock.asked, mock.replies = f"http://127.0.0.1:{mock.server_port}", [], []
        (thread := threading.Thread(target=mock.serve_forever, args=[0.01])).start()
        try:
            yield mock
        finally:
            mock.shutdown()
            thread.join()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("DWSI_API_KEY", raising=False)
    with serving() as mock:
        yield mock


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", (seconds := []).append)
    return seconds


@pytest.fixture
def describe(run, server, dwsi):
    return lambda *more: dwsi("describe", run, "--server", server.url, "--chat-model", "m", *more)


def definitions_of(fit):
    """By sense, the text and the model that wrote it."""
    defined = fit.senses.dropna(subset="definition").set_index("sense")
    rows = defined[["definition", "definition_model"]].fillna("").itertuples()
    return {sense: (text, model) for sense, text, model in rows}


def drafts(*numbers):
    return {sense: (f"draft {number}", "m") for sense, number in enumerate(numbers, 1)}


def test_drafts_are_marked_and_change_nothing_else(fit, run, describe):
    done = describe()
    assert done.status == 0 and "3 of 3" in done.out
    assert definitions_of(after := dwsi_ppl.load(run)) == drafts(1, 2, 3)
    for table in ("assignments", "prevalence", "targets"):
        assert getattr(after, table).equals(getattr(fit, table))
    others = fit.senses.columns.drop(["definition", "definition_model"])
    assert after.senses[others].equals(fit.senses[others])


def test_each_question_quotes_the_uses_of_its_own_sense(fit, server):
    fit.describe(server.url, "m")
    assert not definitions_of(fit) and len(server.asked) == 3
    for gold, request in enumerate(server.asked):
        assert request.headers["Content-Type"] == "application/json"
        assert request.body["model"] == "m"
        (message,) = request.body["messages"]
        counts = [message["content"].count(f"words{each}w") for each in range(3)]
        assert message["role"] == "user" and counts[gold] > sum(counts) / 2


def test_drafts_outlive_a_rename_and_a_merge(run, server, describe, dwsi):
    describe()
    assert dwsi("rename", run, "word", 1, "money").status == 0
    assert definitions_of(dwsi_ppl.load(run)) == drafts(1, 2, 3)
    assert dwsi("merge", run, "word", 2, 3).status == 0
    assert definitions_of(dwsi_ppl.load(run)) == drafts(1, 2) and len(server.asked) == 3


def test_her_own_definition_is_unmarked_and_never_replaced(run, server, describe, dwsi):
    describe()
    assert dwsi("define", run, "word", 3, "mine").status == 0
    assert describe("--again").status == 0 and len(server.asked) == 5
    fit = dwsi_ppl.load(run)
    assert definitions_of(fit) == drafts(4, 5) | {3: ("mine", "")}
    merged = fit.merge("word", [2, 3]).describe(server.url, "m", again=True)
    assert definitions_of(merged) == drafts(6) | {2: ("mine", "")}


def test_a_failure_half_way_keeps_the_drafts_and_a_rerun_asks_for_the_rest(run, server, describe):
    server.replies += [said("draft 1"), refusal(400, "Too long.")]
    done = describe()
    assert done.status == 1 and "Too long. The drafts so far are kept" in done.err
    assert definitions_of(dwsi_ppl.load(run)) == drafts(1)
    assert describe().status == 0 and definitions_of(dwsi_ppl.load(run)) == drafts(1, 3, 4)
    assert describe().status == 0 and len(server.asked) == 4


def test_an_interruption_keeps_the_drafts(run, describe, monkeypatch):
    answers = ["draft 1"]

    def answer(*_):
        if not answers:
            raise KeyboardInterrupt
        return answers.pop()

    monkeypatch.setattr(Chat, "answer", answer)
    assert describe().status == 1 and definitions_of(dwsi_ppl.load(run)) == drafts(1)


def test_bad_arguments_are_refused_before_anything_is_sent(fit, server, monkeypatch):
    for address in (server.url.removeprefix("http://"), server.url.replace("//", "//me:pw@"), ""):
        with pytest.raises(InputError, match=r"^the server is an address such as"):
            fit.describe(address, "m")
    with pytest.raises(InputError, match="name"):  # Its drafts would pass for her own.
        fit.describe(server.url, "")
    with pytest.raises(InputError, match="absent"):
        fit.describe(server.url, "m", targets=["word", "absent"])
    monkeypatch.setenv("DWSI_API_KEY", "two\nlines")
    with pytest.raises(InputError, match="a character that no key has"):
        fit.describe(server.url, "m")
    assert not server.asked


@pytest.mark.parametrize(
    ("given", "base"), [("", "/v1"), ("/v1/", "/v1"), ("/api/chat/completions", "/api")]
)
def test_the_address_is_a_host_a_base_or_the_endpoint(given, base, server):
    Chat(server.url + given, "m").answer("?")
    assert server.asked[0].path == f"{base}/chat/completions"


@pytest.mark.parametrize(
    ("header", "pause"), [("7", 7), ("2.5", 2.5), ("soon", 1), ("-3", 1), ("nan", 1), ("date", 30)]
)
def test_a_rate_limit_is_waited_out(header, pause, server, pauses):
    error = 5 if header == "date" else 0
    header = formatdate(time.time() + pause, usegmt=True) if error else header
    server.replies += [refusal(429, headers={"Retry-After": header})]
    assert Chat(server.url, "m").answer("?") == "draft 2"
    assert pauses == [pytest.approx(pause, abs=error)]


def test_a_busy_server_is_tried_five_times_with_growing_pauses(server, pauses):
    server.replies += [refusal(503, "Loading model")] * 6
    with pytest.raises(InputError, match="503: Loading model"):
        Chat(server.url, "m").answer("?")
    assert len(server.asked) == 5 and pauses == [1, 2, 4, 8]
    assert Chat(server.url, "m").answer("?") == "draft 7"


def test_a_broken_connection_is_tried_once_more(server):
    server.replies += [HANG_UP] * 3
    with pytest.raises(InputError, match="gave no answer"):
        Chat(server.url, "m").answer("?")
    assert Chat(server.url, "m").answer("?") == "draft 4"


def test_a_server_that_does_not_listen_is_named():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{url}.* Is the server running"):
            Chat(url, "m").answer("?")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (refusal(401, "Invalid API Key"), "401: Invalid API Key. Give the server's key in"),
        (refusal(404, "File Not Found"), "404: File Not Found. Check the address"),
        ((404, "", {}), "404: Check the address"),
        (refusal(400, "It exceeds the context size"), "400: It exceeds the context size"),
        (refusal(429, "No credit.", "insufficient_quota"), "429: No credit"),
        (refusal(429, "Daily limit.", headers={"Retry-After": "3600"}), "429: Daily limit"),
        ((200, "<html>Welcome</html>", {}), "did not answer as a chat server does"),
        ((200, '{"choices": []}', {}), "did not answer as a chat server does"),
        (said("long " * 201_000), "did not answer as a chat server does"),
    ],
)
def test_a_lasting_fault_is_told_at_once(reply, message, run, server, describe):
    server.replies += [reply]
    before, done = everything(run), describe()
    assert done.status == 2 and message in done.err
    assert len(server.asked) == 1 and everything(run) == before


def test_refused_options_are_dropped_for_good(fit, server):
    server.replies += [
        refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        refusal(400, "Unsupported value: 'temperature' does not support 0 with this model."),
    ]
    assert definitions_of(fit.describe(server.url, "m")) == drafts(3, 4, 5)
    options = [sorted(request.body.keys() - {"model", "messages"}) for request in server.asked]
    assert options == [["max_tokens", "temperature"], ["temperature"], [], [], []]


@pytest.mark.parametrize(
    "reply",
    [
        said("the side of a", "length"),
        said("the side of a", "content_filter"),
        refusal(400, "The prompt was filtered.", "content_filter"),
        said(""),
        said(None),
        said("<think>Hm.</think>"),
        said("long " * 100),
    ],
)
def test_a_sense_without_a_usable_answer_is_passed_over(reply, fit, server):
    server.replies += [reply]
    with pytest.warns(DwsiWarning, match="m gave no short definition of sense 1"):
        assert definitions_of(fit.describe(server.url, "m")).keys() == {2, 3}


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ("<think>Hm.\nYes.</think>\na shore", "a shore"),
        ('Here it is:\n\n**Definition:** "a shore"\nI hope that helps.', "a shore"),
        ("Word: a\x07 shore", "a shore"),
        ("a\tshore\N{NO-BREAK SPACE}line", "a shore line"),
        ("rud\N{ZERO WIDTH NON-JOINER}khane", "rud\N{ZERO WIDTH NON-JOINER}khane"),
    ],
)
def test_only_the_definition_is_kept_of_an_answer(answer, text, fit, server):
    server.replies += [said(answer)]
    assert definitions_of(fit.describe(server.url, "m"))[1] == (text, "m")


@pytest.mark.parametrize("status", [302, 307])
def test_no_text_goes_to_a_redirect_or_a_proxy(status, server, monkeypatch):
    with serving() as other:
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else other.url)
        server.replies += [(status, "", {"Location": f"{other.url}/v1/chat/completions"})]
        with pytest.raises(InputError, match="points to another address"):
            Chat(server.url, "m").answer("?")
        assert len(server.asked) == 1 and not other.asked


def test_another_services_key_is_never_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    Chat(server.url, "m").answer("?")
    assert "Authorization" not in server.asked[0].headers and KEY not in str(server.asked[0].body)


def test_the_key_is_sent_but_neither_shown_nor_stored(run, server, describe, monkeypatch):
    monkeypatch.setenv("DWSI_API_KEY", KEY)
    server.replies += [said("a shore"), refusal(401, f"Wrong key: {KEY}"), (403, KEY, {})]
    for done in (describe(), describe()):
        assert "DWSI_API_KEY" in done.err and KEY not in done.out + done.err
    assert {request.headers["Authorization"] for request in server.asked} == {f"Bearer {KEY}"}
    stored = b"".join(everything(run).values())
    assert b"a shore" in stored and KEY.encode() not in stored

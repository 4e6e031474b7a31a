"""The docs' examples run, and their links, flags and names are real."""

import importlib
import re
import shlex
from pathlib import Path

import pytest
import typer.main

import dwsi_ppl
from dwsi_ppl.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / f"{name}.md" for name in ("README", "CONTRIBUTING", "CHANGELOG")]
PAGES += sorted(ROOT.glob("docs/**/*.md"))
TEXT = "".join(page.read_text(encoding="utf-8") for page in PAGES)
# The language model would take minutes over the tutorial's 20 words, so it reads only one.
_QUICKER = {
    "dwsi discover speeches --fit 20 --out run": [
        "dwsi discover speeches --out found",
        "dwsi fit speeches --targets security --out run",
    ]
}


@pytest.mark.parametrize(
    "page",
    ["guide/tutorial", "guide/comparing", "guide/covariates", "reference/api", "reference/metrics"],
)
@pytest.mark.filterwarnings("ignore:::arviz")
def test_the_examples_run(page, dwsi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"), {}
    blocks = re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                for command in _QUICKER.get(line, [line]):
                    done = dwsi(*shlex.split(command)[1:])
                    if "could not be downloaded" in done.err:
                        pytest.skip("the default language model cannot be downloaded")
                    assert done.status == 0, done.err


def test_every_command_shown_exists_with_its_flags():
    lines = re.findall(r"(?:^|`|bin/)dwsi ([a-z][^`#\n]*)", TEXT, re.MULTILINE)
    assert len(lines) > 20
    for line in lines:
        command, words = typer.main.get_command(app), line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    names = [page.relative_to(ROOT).as_posix() for page in PAGES]
    assert [name for name in names if f"]({name})" not in readme] == ["README.md"]


def test_every_public_name_is_documented():
    modules = map(
        importlib.import_module,
        ("dwsi_ppl", "dwsi_ppl.models", "dwsi_ppl.eval", "dwsi_ppl.acronyms"),
    )
    names = [name for module in modules for name in module.__all__ if getattr(module, name)]
    names += [name for name in vars(dwsi_ppl.Fit) if not name.startswith("_")]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", TEXT)] == []

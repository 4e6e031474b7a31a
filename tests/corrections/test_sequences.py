"""Random sequences of commands, against a plain account of what the user has said.

The account knows a use by a tag in its text, and a sense by the planted senses of its uses. So it
owes nothing to ids, which the input lacks and which shift whenever rows are added at the top.
"""

import io
import re
import tempfile
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import dwsi_ppl
from dwsi_ppl.cli import main
from tests.corrections.conftest import everything, labels_of
from tests.planted import planted

PICK = st.integers(0, 999)
OPTIONS = "--model", "neo", "--restarts", 1, "--draws", 10


def rows(shares, count, batch):
    uses = planted(shares, count, seed=batch).drop(columns="id")
    tags = [f"tag{batch}x{number}" for number in range(len(uses))]
    return uses.assign(left=uses["left"] + " " + tags, tag=tags).rename(columns={"sense": "truth"})


class Researcher(RuleBasedStateMachine):
    @initialize()
    def first_fit(self):
        self.scratch = tempfile.TemporaryDirectory()
        self.place, self.count = Path(self.scratch.name), 0
        self.run, self.input = self.place / "run", rows([0.5, 0.3, 0.2], 120, 0)
        self.said, self.exports, self.fit = {}, [], None
        self.fit_input()
        self.notebook = self.fit

    def teardown(self):
        if hasattr(self, "scratch"):
            self.scratch.cleanup()

    def dwsi(self, *arguments, says=None, revokes=False):
        """Run a command that `says` some things. Only one that `revokes` may undo any silently."""
        before, told = everything(self.run), io.StringIO()
        with (
            redirect_stderr(told),
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="always", category=dwsi_ppl.DwsiWarning),
            pytest.raises(SystemExit) as stop,
        ):
            main(list(map(str, arguments)))
        if stop.value.code:
            assert "error: " in told.getvalue() and everything(self.run) == before
            return
        self.said |= says or {}
        self.look()
        for claim in [claim for claim in self.said if not self.holds(claim)]:
            assert claim not in (says or {}) and (revokes or "warning: " in told.getvalue()), claim
            backup = Path(re.search(r"kept in (\S+\.json)", told.getvalue())[1]).read_text()
            assert (claim[0] if claim[0] in ("merged", "dropped") else claim[1]) in backup
            del self.said[claim]
        assert self.labelled <= {claim[1] for claim in self.said if claim[0] == "label"}

    def look(self):
        self.fit = dwsi_ppl.load(self.run)
        target = self.fit._run.target("word").whole
        self.uses = self.fit.uses().assign(sense=target.sense_ids)
        self.labelled = {*self.uses[self.uses["id"].isin(labels_of(self.fit))]["tag"]}
        written = pd.read_csv(self.run / "assignments.tsv", sep="\t")["sense"]
        assert written.astype("Int64").equals(self.fit.assignments["sense"].astype("Int64"))

    def truths(self, sense):
        """The planted senses of a sense's uses, apart from those that were labelled."""
        uses = self.uses[(self.uses["sense"] == sense) & ~self.uses["tag"].isin(self.labelled)]
        return {truth for truth, part in uses["truth"].value_counts(True).items() if part > 0.1}

    def holds(self, claim):
        (kind, subject), truths = claim, self.said[claim]
        if kind == "label":
            sense = self.uses.set_index("tag")["sense"][subject]
            return subject in self.labelled and self.is_like(sense, truths)
        judgement = self.fit._run.judgement("word")
        if kind == "name":  # A merged sense hides the names of its later members.
            named = [
                min(judgement.members(n)) for n, name in judgement.names.items() if name == subject
            ]
            return len(named) == 1 and self.is_like(named[0], truths)
        if kind == "dropped":
            return any(self.is_like(sense, truths) for sense in judgement.dropped)
        return any(truths <= self.truths(min(group)) for group in judgement.merged)

    def is_like(self, sense, truths):
        return bool(truths & self.truths(sense)) or not (truths and self.truths(sense))

    def sense(self, pick):
        return int(self.fit.senses["sense"].iloc[pick % len(self.fit.senses)])

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}z"

    def fit_input(self, *flags):
        self.input.to_csv(file := self.place / "input.csv", index=False)
        self.dwsi("fit", file, "--out", self.run, *OPTIONS, *flags)

    @rule(overwrite=st.booleans())
    def add_rows_at_the_top(self, overwrite):
        """They make the rarest sense the commonest, so that a fit afresh renumbers."""
        self.count += 1
        self.input = pd.concat([rows([0.0, 0.1, 0.9], 60, self.count), self.input])
        self.fit_input(*["--overwrite"] * overwrite)

    @rule()
    def forget_some_rows(self):
        whole, self.input = self.input, self.input[:-3]
        self.fit_input()
        self.input = whole
        assert len(self.fit.assignments) == len(whole)

    @rule(pick=PICK)
    def rename(self, pick):
        sense, name = self.sense(pick), self.fresh("name")
        says = {("name", name): self.truths(sense)}
        self.dwsi("rename", self.run, "word", sense, name, says=says, revokes=True)

    @rule(pick=PICK)
    def merge(self, pick):
        first, second = self.sense(pick), self.sense(pick + 1)
        says = {("merged", self.fresh("")): self.truths(first) | self.truths(second)}
        self.dwsi("merge", self.run, "word", first, second, says=says)

    @rule(pick=PICK)
    def split(self, pick):
        self.dwsi("split", self.run, "word", self.sense(pick), revokes=True)

    @rule(use=PICK, pick=PICK)
    def move(self, use, pick):
        row, sense = self.uses.iloc[use % len(self.uses)], self.sense(pick)
        says = {("label", row["tag"]): self.truths(sense)}
        self.dwsi("move", self.run, "word", row["id"], "--to", sense, says=says)

    @rule(pick=PICK)
    def drop(self, pick):
        says = {("dropped", self.fresh("")): self.truths(sense := self.sense(pick))}
        self.dwsi("drop", self.run, "word", sense, says=says)

    @precondition(lambda self: self.said)
    @rule()
    def undo(self):
        self.dwsi("undo", self.run, revokes=True)
        assert not self.said

    @rule(use=PICK, pick=PICK, only_that_row=st.booleans())
    def export_and_edit(self, use, pick, only_that_row):
        self.dwsi("uses", self.run, "--out", file := self.place / f"{self.fresh('uses')}.tsv")
        table, sense = pd.read_csv(file, sep="\t", dtype=str), self.sense(pick)
        row = use % len(table)
        table.loc[row, ["sense", "confirmed"]] = str(sense), "x"
        says = {("label", table["tag"][row]): self.truths(sense)}
        (table[row : row + 1] if only_that_row else table[::-1]).to_csv(file, sep="\t")
        self.exports.append((file, says))

    @precondition(lambda self: self.exports)
    @rule(pick=PICK)
    def bring_back(self, pick):
        file, says = self.exports[pick % len(self.exports)]
        self.dwsi("seed", self.run, file, says=says)

    @rule()
    def save_the_notebooks_fit(self):
        sense, name = int(self.notebook.senses["sense"].iloc[0]), self.fresh("name")
        before, is_stale = everything(self.run), self.notebook._run.state != self.fit._run.state
        if is_stale:
            with pytest.raises(dwsi_ppl.InputError):
                self.notebook.rename("word", sense, name).save(self.run)
            assert everything(self.run) == before
        self.notebook = self.fit


TestResearcher = Researcher.TestCase
TestResearcher.settings = settings(max_examples=8, stateful_step_count=14)

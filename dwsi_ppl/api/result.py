"""`Fit`, and the functions that open one. Nothing here waits for JAX."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import polars as pl

from dwsi_ppl import backups
from dwsi_ppl.api import audit, concordance
from dwsi_ppl.corpus.formats.wug import write_wug
from dwsi_ppl.corpus.gather import Corpus, Inputs
from dwsi_ppl.corpus.options import FilePath
from dwsi_ppl.corrections import no_refit
from dwsi_ppl.errors import InputError
from dwsi_ppl.files import is_vacant
from dwsi_ppl.findings import diagnostics, table_dates, words
from dwsi_ppl.findings.change import Span, beyond_drift, change, shift
from dwsi_ppl.findings.regrouping import with_reprints
from dwsi_ppl.settings import whole_number
from dwsi_ppl.store import arviz_file, folder, record, saving
from dwsi_ppl.store.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from dwsi_ppl.models import Data
    from dwsi_ppl.runtime.fitter import Fitter
    from dwsi_ppl.runtime.model_source import ModelSource


class Fit:
    """The senses of each target. Get one from `fit` or `load`. No method changes it."""

    def __init__(self, run: Run, source: "ModelSource | None" = None) -> None:
        self._run, self._source = run, source

    @property
    def assignments(self) -> pd.DataFrame:
        """A row per use: its most probable sense."""
        return to_pandas(pl.concat(self._run.assignments()))

    @property
    def prevalence(self) -> pd.DataFrame:
        """A row per target, sense and period: the share, with its 90% band."""
        return to_pandas(self._run.tables["prevalence"])

    @property
    def senses(self) -> pd.DataFrame:
        """A row per target and sense: its share, words and onset."""
        return to_pandas(self._run.tables["senses"])

    @property
    def targets(self) -> pd.DataFrame:
        """A row per target: its status, number of senses, change and verdict."""
        return to_pandas(self._run.tables["targets"])

    @property
    def entries(self) -> pd.DataFrame:
        """A row per sense of your entry, and per sense that it lacks: whether the corpus has it."""
        if "entries" not in self._run.tables:
            raise InputError("this run has no entry to check. Give seeds with examples or glosses")
        return to_pandas(self._run.tables["entries"])

    @property
    def groups(self) -> pd.DataFrame:
        """A row per target, group and sense: its share, how it differs, and when it took it up."""
        return self._of_groups("groups")

    @property
    def group_prevalence(self) -> pd.DataFrame:
        """A row per target, group, sense and period: the share, with its 90% band."""
        return self._of_groups("group_prevalence")

    def _of_groups(self, table: str) -> pd.DataFrame:
        if table not in self._run.tables:
            raise InputError("this run has no groups. Fit it with --group COLUMN")
        return to_pandas(self._run.tables[table])

    @property
    def settings(self) -> dict[str, Any]:
        """What the result depends on. `inference` is the path that was taken."""
        return self._run.about.settings.choices | {"inference": self._run.about.inference}

    def probabilities(self, target: str) -> pd.DataFrame:
        """A row per use, by id, and a column per sense."""
        found = with_reprints(self._run.target(target))
        ids = pd.Index(found.uses["id"].to_list(), name="id")
        return pd.DataFrame(
            found.senses.probabilities, ids, pd.Index(found.senses.ids, name="sense"), copy=True
        )

    def probability_draws(self, target: str) -> np.ndarray:
        """[draws, uses, senses]: `probabilities` at up to 10 posterior draws of each chain."""
        draws = with_reprints(self._run.target(target)).senses.draws
        return draws.reshape(-1, *draws.shape[2:]).astype(np.float32)

    def uses(
        self,
        target: str | None = None,
        *,
        sense: int | str | None = None,
        years: Span = None,
        earliest: bool = False,
    ) -> pd.DataFrame:
        """A row per use: its assignment, its text, its source and your other columns.

        Give it back to `seed` with some `sense` changed, or with an x under `confirmed`.

        Args:
            target: By default, all in turn.
            sense: Only the uses of the sense with this id or name.
            years: Only those of a year, or of a pair of years or dates and the time between.
            earliest: Only the candidates for each sense's first use, with `candidate_for` and
                `rank`. An x then gives the use that sense.
        """
        return to_pandas(pl.concat(concordance.rows(self._run, target, sense, years, earliest)))

    def audit(self, targets: Sequence[str] = (), *, uses: int = 100, seed: int = 0) -> pd.DataFrame:
        """A blind sample of so many `uses`. Fill in `sense`, and give it to `evaluate` as gold."""
        size, seed = whole_number("uses", uses, 1, 10**9), whole_number("seed", seed, 0, 2**63)
        return to_pandas(audit.sample(self._run, _listed(targets), size, seed))

    def words(self, target: str, *, top: int = 10, by_period: bool = False) -> pd.DataFrame:
        """P(W|S) of each sense's distinctive words, or P(W|S,Y) of each period's likeliest."""
        table = words.by_period if by_period else words.overall
        rows = table(self._run.target(target), whole_number("top", top, 1, 10**9))
        return to_pandas(table_dates.shown(rows, self._run.unit))

    def changes(self, before: Span = None, after: Span = None) -> pd.DataFrame:
        """Targets ranked by `beyond_drift`: their `change`, without what all the language did.

        `change` is the Jensen-Shannon distance between their shares at two times. `shift` is the
        best estimate of people's graded judgements, and equals it without `lm`. A time is a year
        or a date such as "2020-07", for its period, or a pair, for the periods from one to the
        other. By default they are the first and last quarter of each target's periods.
        """
        run, unknown, rows = self._run, (float("nan"),) * 3, []
        for target in run.fitted_targets():
            senses = run.tables["senses"].filter(target=target.name)
            odds = senses["onset_probability", "late_probability"].to_numpy().T
            new, late = (
                odds * run.about.judges_late_starts
            )  # Unjudged late starts count for nothing.
            part = beyond_drift(target, run.language, new, late, before, after)
            moved = change(target, before, after) or unknown
            rows.append(
                (target.name, *moved, *(shift(target, before, after) or unknown), part * moved[0])
            )
        columns = ["target", "change", "low", "high", "shift", "shift_low", "shift_high"]
        table = pd.DataFrame(rows, columns=[*columns, "beyond_drift"])
        return table.sort_values("beyond_drift", ascending=False, kind="stable", ignore_index=True)

    def diagnose(self) -> pd.DataFrame:
        """A row per target: a verdict, convergence, agreement, held-out gain, predictive check."""
        from dwsi_ppl.api.modelling import with_log_ratios

        run, rules = self._run, self._run.rules.verdict
        return pd.DataFrame(
            {"target": target.name, **diagnostics.diagnose(with_log_ratios(run, target), rules)}
            if target.fitted
            else {"target": target.name, "verdict": target.status, "advice": target.message}
            for target in run.targets()
        )

    def predict(
        self, inputs: Inputs, *, model: Any = None, vectors: FilePath | None = None, **reading: Any
    ) -> pd.DataFrame:
        """The `assignments` of new uses. Documents are searched for this run's targets.

        Args:
            inputs: As for `fit`.
            model: Your own model again, if a loaded run was fitted with one.
            vectors: The file of word vectors, if it has moved.
            **reading: Arguments of `read_uses`.
        """
        from dwsi_ppl.api import prediction

        plan = self._fitter(model).plan
        with prediction.gather_for(self._run, inputs, reading) as corpus:
            return _with_bad_rows(prediction.predict(self._run, plan, corpus, vectors), corpus)

    def score(
        self, inputs: Inputs, *, model: Any = None, vectors: FilePath | None = None, **reading: Any
    ) -> pd.DataFrame:
        """A row per target: the log likelihood and perplexity of new uses' words.

        Words outside the target's vocabulary are counted, and not scored. The arguments are those
        of `predict`.
        """
        from dwsi_ppl.api import prediction

        plan = self._fitter(model).plan
        with prediction.gather_for(self._run, inputs, reading) as corpus:
            return _with_bad_rows(prediction.score(self._run, plan, corpus, vectors), corpus)

    def data(self, target: str) -> "Data":
        """What the model is given for a target, unpadded: the uses that have a known word."""
        from dwsi_ppl.api.modelling import data_of

        return data_of(self._run.target(target).whole)

    def merge(self, target: str, senses: Sequence[int | str]) -> "Fit":
        """A copy in which these senses are one, under the lowest of their ids."""
        return Fit(no_refit.merge(self._run, target, senses), self._source)

    def rename(self, target: str, sense: int | str, name: str) -> "Fit":
        """A copy in which a sense has this name."""
        return Fit(no_refit.rename(self._run, target, sense, name), self._source)

    def define(self, target: str, sense: int | str, definition: str) -> "Fit":
        """A copy in which a sense has this definition. It changes no fit."""
        return Fit(no_refit.define(self._run, target, sense, definition), self._source)

    def describe(
        self, server: str, chat_model: str, *, targets: Sequence[str] = (), again: bool = False
    ) -> "Fit":
        """A copy in which a chat model has drafted a definition for each sense that lacks one.

        Args:
            server: The address of an OpenAI-compatible server. Some uses of each sense are sent to
                it, with any key that is in the environment variable DWSI_API_KEY.
            chat_model: The model's name on that server.
            targets: By default, all.
            again: Also replace earlier drafts. Your own definitions always stay.
        """
        from dwsi_ppl.corrections.chat import Chat
        from dwsi_ppl.corrections.definitions import describe

        chat = Chat(server, chat_model)
        return Fit(describe(self._run, chat, _listed(targets), again), self._source)

    def move(self, target: str, ids: Iterable[str], to: int | str, *, model: Any = None) -> "Fit":
        """A copy in which these uses have the sense `to`, and the target is fitted again.

        Args:
            target: Its name.
            ids: Those of the uses.
            to: A sense's id or name. Any other name makes a new sense.
            model: As for `predict`.
        """
        from dwsi_ppl.corrections.edits import move

        return Fit(move(self._run, self._fitter(model), target, ids, to), self._source)

    def split(self, target: str, sense: int | str, *, model: Any = None) -> "Fit":
        """A copy in which a sense is parted in two, and the target is fitted again."""
        from dwsi_ppl.corrections.edits import split

        return Fit(split(self._run, self._fitter(model), target, sense), self._source)

    def drop(self, target: str, sense: int | str) -> "Fit":
        """A copy without a sense. Its uses get the status `dropped`, and count in no share."""
        return Fit(no_refit.drop(self._run, target, sense), self._source)

    def seed(self, seeds: FilePath | pd.DataFrame, *, model: Any = None) -> "Fit":
        """A copy whose targets are fitted again under these seeds, as by `fit`.

        Given a run's `judgements.json`, or a backup of one, its targets get those judgements.
        """
        from dwsi_ppl.corrections.entries import with_entries_checked
        from dwsi_ppl.corrections.seeding import with_seeds
        from dwsi_ppl.corrections.seeds_file import SeedsFile
        from dwsi_ppl.corrections.succession import restore

        run, fitter = self._run, self._fitter(model)
        if record.is_record(seeds):
            run = restore(run, fitter, record.read(path := Path(str(seeds))))
            return Fit(with_entries_checked(run, fitter).with_record_applied(path), self._source)
        file = SeedsFile.read(seeds).among(run.stems)
        return Fit(with_seeds(run, fitter, file, seen=run.stems), self._source)

    def _fitter(self, model: Any) -> "Fitter":
        from dwsi_ppl.runtime.as_fitted import fitter_of
        from dwsi_ppl.runtime.model_source import find_model

        return fitter_of(self._run, self._source if model is None else find_model(model))

    def original(self, target: str | None = None) -> "Fit":
        """A copy without your judgements and seeds: for one target, or for all."""
        return Fit(no_refit.undo(self._run, target), self._source)

    def to_arviz(self, target: str, predictive: bool = False, *, model: Any = None) -> Any:
        """A target's draws: a DataTree for ArviZ 1, and an InferenceData for ArviZ 0.23.

        Args:
            target: Its name.
            predictive: Run the model again, for the groups `log_likelihood`, `observed_data`,
                `posterior_predictive`, `prior` and `prior_predictive`.
            model: As for `predict`.
        """
        shown = self._run.target(target)
        groups = arviz_file.groups(shown, self._run.about.settings)
        if predictive:
            from dwsi_ppl.api.modelling import predictive_groups

            groups |= predictive_groups(self._fitter(model).plan, shown.whole)
        return arviz_file.for_installed_arviz(groups)

    def plot(self, target: str) -> "Figure":
        """A matplotlib figure of a target's shares over time. `savefig` writes PNG, SVG or PDF."""
        from dwsi_ppl.report.figures import target_figure

        return target_figure(self._run, target)

    def report(self, path: FilePath, *, title: str | None = None) -> None:
        """Write the report: one HTML file that works offline. The usual title names the input."""
        folder.check_not_of_a_run(Path(path))
        write_report(self._run.with_title(title), Path(path))

    def entry(self, path: FilePath, targets: Sequence[str] = ()) -> None:
        """Draft dictionary entries, as .md, .docx, .tex, or .xml for TEI Lex-0."""
        from dwsi_ppl.report.drafts import draft

        folder.check_not_of_a_run(place := Path(path))
        content = draft(self._run, _listed(targets), place)
        with backups.replacing_output(place) as scratch:
            scratch.write_bytes(content)

    def export_wug(self, path: FilePath) -> None:
        """Write the uses as word usage graph folders, with the induced senses as their clusters."""
        place = _vacant(path)
        uses = (
            target.uses.with_columns(sense=pl.Series(target.sense_ids).cast(pl.String))
            for target in map(with_reprints, self._run.fitted_targets())
        )
        write_wug(place, uses, pl.concat(target.all_uses["id"] for target in self._run.targets()))

    def export_semeval(self, path: FilePath) -> None:
        """Write a submission to SemEval-2027 Task 3: subtask 1, and 2 if seeds gave definitions."""
        from dwsi_ppl.api import semeval

        semeval.export(self._run, _vacant(path))

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a run folder. To replace any work that this fit has not seen takes `overwrite`."""
        saving.save(Path(path), self._run, overwrite, write_report)

    def __repr__(self) -> str:
        targets = self._run.tables["targets"]
        uses, senses = targets.select("uses", "senses").sum().row(0)
        sizes = f"{len(targets):,} targets, {uses:,} uses, {senses:,} senses"
        return f"<Fit of {self.settings['model']}: {sizes}>"

    def _repr_html_(self) -> str:
        from dwsi_ppl.report.summary import summary_html

        return summary_html(self._run)


def write_report(run: Run, path: Path) -> None:
    from dwsi_ppl.report import page

    page.write_report(run, path)


def load(path: FilePath) -> Fit:
    """Open a run folder. This runs no code from it."""
    return Fit(folder.open_run(Path(path)))


def _vacant(folder: FilePath) -> Path:
    if not is_vacant(place := Path(folder)):
        raise InputError(f"{place} is in use. Choose a new or empty folder")
    return place


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _with_bad_rows(rows: pl.DataFrame, corpus: Corpus) -> pd.DataFrame:
    table = to_pandas(rows)
    if len(corpus.bad_rows):
        table.attrs["bad_rows"] = corpus.bad_rows.to_dicts()
    return table


def to_pandas(table: pl.DataFrame) -> pd.DataFrame:
    """Whole numbers stay whole where some are missing."""
    gapped = [c.name for c in table.iter_columns() if c.dtype.is_integer() and c.has_nulls()]
    return table.to_pandas().astype(dict.fromkeys(gapped, "Int64"))

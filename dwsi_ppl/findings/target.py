"""`Target`: everything that a run knows of one word. A run stores the fields of these classes."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY, NO_LABEL, lengths, word_counts
from dwsi_ppl.errors import InputError
from dwsi_ppl.features.normal_form import fold
from dwsi_ppl.features.periods import Periods
from dwsi_ppl.features.substitutes import Slots
from dwsi_ppl.features.views import Encodings
from dwsi_ppl.features.vocabulary import are_wordlike
from dwsi_ppl.inference.fitted import Convergence, FittedModel

INTERVAL = (0.05, 0.95)
_NEAR = 5  # So many words on each side count as near.
MOST_GROUPS, NO_GROUP, OTHER_GROUPS = 32, "(none)", "(others)"


@dataclass(frozen=True)
class Senses:
    """A target's senses, as they are reported. Chains are restarts, and the best comes first.

    Arrays are indexed by a sense's position. The user sees only its id, which outlasts corrections.
    """

    ids: list[int]  # They rise. A first fit numbers its senses from 1, the largest first.
    names: list[str | None]
    model: FittedModel
    convergence: list[Convergence]  # By chain.

    probabilities: np.ndarray  # [uses, senses]
    draws: np.ndarray  # [chains, a few draws, uses, senses]
    shares: np.ndarray  # [periods, senses]
    share_draws: np.ndarray  # [chains, draws, periods, senses]
    start_draws: np.ndarray | None  # [chains, draws, senses]: a time, or NaN for no late start
    word_probs: np.ndarray  # [periods or 1, senses, vocabulary]

    # What the search found. A use that it did not see has NO_LABEL.
    restart_labels: np.ndarray  # [restarts, uses], each in a numbering of its own
    subsenses: np.ndarray | None = None  # [uses]: the branches below the cut, if there is a tree

    # How far the senses are in doubt. See doubt.py.
    count_probabilities: np.ndarray = field(kw_only=True)  # The probability of 1, 2, ... senses.
    part_of: np.ndarray | None = None  # [i, j]: the probability that sense i is only part of j

    end_draws: np.ndarray | None = None  # As `start_draws`: its last time, or NaN if it lasts.
    log_ratios: np.ndarray | None = None  # For k-hat. A built-in model's are drawn when needed.
    group_draws: np.ndarray | None = None  # [chains, draws, periods, groups, senses]
    group_sites: dict[str, np.ndarray] = field(default_factory=dict)  # [chains, draws]
    name_probabilities: dict[str, float] = field(default_factory=dict)  # Of a dictionary's names.
    added: list[int] = field(default_factory=list)  # The ids that the run's earlier fit lacked.
    dropped: list[int] = field(default_factory=list)  # The ids whose uses the user leaves out.

    @property
    def distinct(self) -> np.ndarray:
        """[senses]: the probability that each is not merely part of another."""
        return np.ones(len(self.ids)) if self.part_of is None else 1 - self.part_of.sum(1)


class Reprints(NamedTuple):
    """All of a target's uses in the input, where some repeat another's text."""

    uses: pl.DataFrame
    first: np.ndarray  # [those uses]: the row of the earliest with its text

    @property
    def is_copy(self) -> np.ndarray:
        return self.first != np.arange(len(self.first))


class Printings(NamedTuple):
    """Each use, once for every group that printed it. The arrays are [printings]."""

    names: list[str]  # The groups, the largest first. The smallest of many count as one.
    group: np.ndarray
    use: np.ndarray
    time: np.ndarray
    period: np.ndarray
    document: np.ndarray


@dataclass(frozen=True)
class Target:
    name: str
    status: str  # It is ok, skipped or failed.
    message: str
    uses: pl.DataFrame  # Of a reprinted text, it has only the first copy.
    periods: Periods
    vocabulary: list[str]
    words: np.ndarray  # [uses, slots]: places in the vocabulary, or EMPTY
    reprints: Reprints | None = None
    # A further group's first copy of a text: the `use` that it copies, its `group`, `time` and
    # `document`. It counts for that group, and not again in time.
    shared: pl.DataFrame | None = None

    # What else its model may be given.
    senses_wanted: int | None = None
    observed: np.ndarray | None = None  # [uses]: the component that the user gave, or NO_LABEL
    # [2, uses], after a refit: the component that each use began in, and 1 if it was held there.
    refit_start: np.ndarray | None = None
    covariates: dict[str, list[str]] = field(default_factory=dict)  # As in `Settings`.
    vectors: np.ndarray | None = None  # [vocabulary, dimensions]
    encodings: Encodings | None = None
    slots: Slots | None = None  # What a language model made of some uses without their word,
    readings: Slots | None = None  # and with it. These vectors are the word's own.

    fitted: Senses | None = None
    before_dropping: "Target | None" = None  # See `whole`.

    @property
    def senses(self) -> Senses:
        if self.fitted is None:
            raise InputError(
                f"'{self.name}' has no senses, since it was {self.status}: {self.message}"
            )
        return self.fitted

    @property
    def whole(self) -> "Target":
        """With any senses that the user has dropped, and their uses. The model has them still."""
        return self.before_dropping or self

    @property
    def all_uses(self) -> pl.DataFrame:
        return self.reprints.uses if self.reprints else self.uses

    @property
    def originals(self) -> np.ndarray:
        """For each of `all_uses`, the row of `uses` that stands for it."""
        if self.reprints is None:
            return np.arange(len(self.uses))
        return (~self.reprints.is_copy).cumsum()[self.reprints.first] - 1

    def with_uses(self, uses: pl.DataFrame) -> "Target":
        """With these as its `all_uses`."""
        if self.reprints is None:
            return replace(self, uses=uses)
        reprints = self.reprints._replace(uses=uses)
        return replace(self, uses=uses.remove(reprints.is_copy), reprints=reprints)

    @property
    def headword(self) -> str:
        """Its name as a text would have it: without a tag, as in `plane_nn`."""
        return re.sub(r"(?<=.)_[a-z]{1,4}$", "", self.name)

    @property
    def dated(self) -> bool:
        return self.periods.first is not None

    @cached_property
    def times(self) -> np.ndarray:
        return np.nan_to_num(self.periods.unit.of(self.uses).to_numpy()).astype(np.int64)

    @cached_property
    def period(self) -> np.ndarray:
        return self.periods.of(self.times)

    @cached_property
    def period_uses(self) -> np.ndarray:
        return np.bincount(self.period, minlength=self.periods.size)

    @cached_property
    def known(self) -> np.ndarray:
        """Which uses have a word of the vocabulary."""
        return lengths(self.words) > 0

    @cached_property
    def is_labelled(self) -> np.ndarray:
        return (
            np.zeros(len(self.words), bool) if self.observed is None else self.observed != NO_LABEL
        )

    def confirmed_times(self, sense: int) -> np.ndarray:
        """In order, those of the uses that the user gave to the sense at this position."""
        return np.sort(self.times[self.is_labelled & (self.assigned == sense)])

    @cached_property
    def word_counts(self) -> np.ndarray:
        return word_counts(self.words, len(self.vocabulary))

    @cached_property
    def describing(self) -> np.ndarray:
        """Which words of the vocabulary may describe a sense: no number, and not the target."""
        words = pl.Series(self.vocabulary, dtype=pl.String)
        return are_wordlike(words) & (words != fold(self.name)[0]).to_numpy()

    @cached_property
    def near_words(self) -> csr_array:
        """[uses, vocabulary]: 1 for each word that stands near."""
        window = self.words.shape[1] // 2
        near = np.sort(self.words[:, np.arange(2 * window) % window < _NEAR])
        is_new = np.diff(near, prepend=np.int32(EMPTY)) > 0
        ends, size = np.append(0, is_new.sum(1).cumsum()), (len(near), len(self.vocabulary))
        return csr_array((np.ones(ends[-1], np.float32), near[is_new], ends), size)

    @cached_property
    def documents(self) -> np.ndarray:
        """A number for each use's document. A use without one counts as a document."""
        if not self.uses["document"].count():
            return np.arange(len(self.uses))
        named = self.uses["document"].rank("dense").fill_null(0).to_numpy().astype(np.int64)
        return np.where(named > 0, named - 1, named.max() + np.cumsum(named == 0) - 1)

    @cached_property
    def printings(self) -> Printings:
        rows = self.uses.select("group").with_columns(
            use=np.arange(len(self.uses)), time=self.times, document=self.documents
        )
        if self.shared is not None:
            after = pl.col("document") + self.documents.max(initial=0) + 1
            rows = pl.concat([rows, self.shared.with_columns(after).select(rows.columns)])
        group = rows["group"].fill_null(NO_GROUP)
        names = (
            group.value_counts().sort(-pl.col("count").cast(pl.Int64), "group")["group"].to_list()
        )
        if len(names) > MOST_GROUPS:
            names = [*[n for n in names if n != OTHER_GROUPS][: MOST_GROUPS - 1], OTHER_GROUPS]
        numbers = group.cast(pl.Enum(names), strict=False).to_physical().fill_null(len(names) - 1)
        use, time, document = (rows[name].to_numpy() for name in ("use", "time", "document"))
        numbered = numbers.to_numpy().astype(np.int64)
        return Printings(names, numbered, use, time, self.periods.of(time), document)

    @cached_property
    def meanings(self) -> csr_array | None:
        """[uses, features]: the word's meanings as they were read, or else its masked slots.

        A use that no language model saw has an empty row.
        """
        if (seen := self.readings or self.slots) is None:
            return None
        return self._for_all_uses(csr_array(seen.vectors.astype(np.float32)), seen.rows)

    @property
    def substitutes(self) -> csr_array | None:
        """[uses, words]: what would fit each slot. None if only a few uses were masked."""
        if self.slots is None or (self.readings and not self.slots.probed):
            return None
        return self._for_all_uses(self.slots.profiles(), self.slots.rows)

    def _for_all_uses(self, table: csr_array, rows: np.ndarray) -> csr_array:
        places, size = (rows, np.arange(len(rows))), (len(self.uses), len(rows))
        return csr_array((np.ones(len(rows), "f4"), places), size) @ table

    @property
    def told_by(self) -> str:
        """What tells its senses apart: meaning, subject or words."""
        if self.senses.subsenses is not None:
            return "meaning"
        return "subject" if self.readings else "words"

    @cached_property
    def assigned(self) -> np.ndarray:
        """The position of each use's most probable sense."""
        return self.senses.probabilities.argmax(1)

    @cached_property
    def sense_ids(self) -> np.ndarray:
        """The id of each use's most probable sense."""
        return np.array(self.senses.ids)[self.assigned]

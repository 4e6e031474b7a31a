"""Everything that a run knows of one target."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dwsi_ppl.arrays import EMPTY, lengths, word_counts
from dwsi_ppl.features.normal_form import fold
from dwsi_ppl.features.periods import Periods
from dwsi_ppl.features.substitutes import Slots
from dwsi_ppl.features.vocabulary import are_wordlike

INTERVAL = (0.05, 0.95)
_NEAR = 5  # words a side
MOST_GROUPS, NO_GROUP, OTHER_GROUPS = 32, "(none)", "(others)"


@dataclass(frozen=True)
class Senses:
    """A target's posterior. Chains are restarts, aligned to the best one, which comes first."""

    ids: list[int]  # rising; at first by falling share. Merged senses keep their lowest
    names: list[str | None]
    probabilities: np.ndarray  # [uses, senses]
    draws: np.ndarray  # [chains, draws, uses, senses]
    shares: np.ndarray  # [periods, senses]
    share_draws: np.ndarray  # [chains, share draws, periods, senses]
    start_draws: np.ndarray | None  # [chains, share draws, senses]: a time, or NaN for no onset
    word_probs: np.ndarray  # [periods or 1, senses, vocabulary]
    restart_labels: np.ndarray  # [chains, uses], not aligned; -1 for a use that has none
    sense_counts: np.ndarray  # the probability of 1, 2, ... senses
    sites: dict[str, np.ndarray]  # [chains, share draws, ...], with the model's own senses
    site_axes: dict[str, list[str | None]]  # `sense`, `period` and so on, where they are known
    log_ratios: np.ndarray | None  # for PSIS; a built-in model's are drawn when they are asked for
    reports: list[dict[str, Any]]  # on each chain's steps
    mixed: bool  # whether the tokens of one use may differ in sense
    membership: np.ndarray  # [the model's senses, senses]
    predictor: dict[str, Any]  # what `predict` needs; see prediction.py
    topics: np.ndarray | None = None  # [uses]: the clusters that were joined into senses, or -1
    group_draws: np.ndarray | None = None  # [chains, share draws, periods, groups, senses]
    group_sites: dict[str, np.ndarray] = field(default_factory=dict)  # [chains, share draws]
    added: list[int] = field(default_factory=list)  # the ids that the run's earlier fit lacked
    name_probabilities: dict[str, float] = field(default_factory=dict)  # a dictionary's names
    dropped: list[int] = field(default_factory=list)  # the ids whose uses the user leaves out


class Reprints(NamedTuple):
    """All of a target's uses in the input, where some repeat another's text."""

    uses: pl.DataFrame
    first: np.ndarray  # [those uses]: the row of the earliest with its text

    @property
    def is_copy(self) -> np.ndarray:
        return self.first != np.arange(len(self.first))


@dataclass(frozen=True)
class Target:
    name: str
    status: str  # ok, skipped or failed
    message: str
    uses: pl.DataFrame
    periods: Periods
    vocabulary: list[str]
    words: np.ndarray  # [uses, slots]
    posterior: Senses | None = None
    masked: np.ndarray | None = None  # the uses that a language model saw
    slots: Slots | None = None  # and what it made of them
    observed: np.ndarray | None = None  # [uses]: the model's sense that the user gave, or -1
    reprints: Reprints | None = None  # `uses` has the first of each alone
    with_dropped: "Target | None" = None  # the whole, if uses are left out of this one

    @property
    def senses(self) -> Senses:
        assert self.posterior is not None
        return self.posterior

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
        return np.zeros(len(self.words), bool) if self.observed is None else self.observed >= 0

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
        """A number for each use's document. A use without one is its own."""
        if not self.uses["document"].count():
            return np.arange(len(self.uses))
        named = self.uses["document"].rank("dense").fill_null(0).to_numpy().astype(np.int64)
        return np.where(named > 0, named - 1, named.max() + np.cumsum(named == 0) - 1)

    @cached_property
    def groups(self) -> tuple[list[str], np.ndarray]:
        """Their names, the largest first, and each use's. The smallest of many count as one."""
        own = self.uses["group"].fill_null(NO_GROUP)
        names = own.value_counts().sort(-pl.col("count").cast(pl.Int64), "group")["group"].to_list()
        if len(names) > MOST_GROUPS:
            names = [*[n for n in names if n != OTHER_GROUPS][: MOST_GROUPS - 1], OTHER_GROUPS]
        numbers = own.cast(pl.Enum(names), strict=False).to_physical().fill_null(len(names) - 1)
        return names, numbers.to_numpy().astype(np.int64)

    @cached_property
    def substitutes(self) -> csr_array | None:
        """[uses, words]: `Slots.profiles`, with an empty row for a use that was not masked."""
        if self.slots is None or self.masked is None:
            return None
        rows = np.arange(len(self.masked))
        size = len(self.uses), len(rows)
        return (
            csr_array((np.ones(len(rows), "f4"), (self.masked, rows)), size) @ self.slots.profiles()
        )

    @cached_property
    def labels(self) -> np.ndarray:
        """The index of each use's most probable sense."""
        return self.senses.probabilities.argmax(1)

    @cached_property
    def sense_ids(self) -> np.ndarray:
        """And that sense's id."""
        return np.array(self.senses.ids)[self.labels]

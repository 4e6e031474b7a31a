"""The thresholds by which a fit decides what no posterior can: when to stop, and what to claim.

They are part of a run's `Settings`. The code reads them from there and never from these defaults,
so run.json records the very rules that were used. docs/reference/results.md weighs them.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SearchRules:
    """For the search that initialises a fit. See inference/init/search.py."""

    first_sweeps: int = 12
    sweeps_per_merge: int = 2
    fewest_uses: int = 2  # A cluster that is the likeliest for fewer uses is dropped.
    sliver: float = 0.005  # So is one with a smaller share, if it is unsure of its uses.
    long_passage: float = 2.0  # A passage may give this many times the uses of the mean passage.


@dataclass(frozen=True)
class CountRules:
    """For the number of senses. See inference/init/sense_count.py and rare_senses.py."""

    price: float = 0.5  # A nat of complexity costs this part of the best held-out gain.
    # That gain is clipped to these nats a word. The floor keeps noise from looking like senses,
    # and the ceiling lets many sharp senses all pay their price.
    least_gain: float = 0.125
    most_gain: float = 0.7
    longest_move: int = 2  # One birth or death move adds or drops up to this many senses.
    rare_uses: int = 100  # A rare sense needs this many uses,
    rare_gain: float = 0.65  # and must fit them better than any other by this many nats a word.
    rare_floor: float = 1e-3  # In that comparison, this is added to every word's probability.
    # Where a use mixes senses, a rare one's words are fitted as if its share were larger.
    raised_tokens: float = 4.0  # It then has this many tokens for each pseudo-count of smoothing,
    most_raised_share: float = 0.1  # but at most this share.
    fewest_uses: int = 2  # After the fit, a component that is the likeliest for fewer has died.


@dataclass(frozen=True)
class MeaningRules:
    """For the tree of meaning. See inference/init/meanings.py."""

    leaves: int = 32
    cut: float = 0.47  # Branches that are further apart than this are senses.
    cut_without_substitutes: float = 0.25  # Vectors alone lie nearer to each other.
    cut_if_broad: float = 0.6  # This is the cut for the corpus model's slots.
    slot_weight: float = 0.3  # The word's own vector has the rest of the weight in a use's.
    substitutes_weight: float = 0.4  # The vectors have the rest of the weight in a likeness.
    time_weight: float = 2.0
    twin_weight: float = 4.0
    phrase_weight: float = 0.4
    full_share: float = 0.06  # A branch with a smaller share must lie further off.
    fewest_uses: int = 3
    # A vector's evidence is divided by this in the fit. Otherwise a use near the border of a late
    # sense would be sure of it, whatever its year, and would hide the onset.
    temperature: float = 2.0


@dataclass(frozen=True)
class SubjectRules:
    """For telling a target's senses by subject, and not by meaning. See runtime/subjects.py."""

    known: float = 0.85  # From this familiarity on, the model knows the target as a word.
    expected: float = 0.4  # From this one on, it expects the target in its contexts.
    alike: float = 0.4  # A word has two subjects if its halves are less alike in their contexts,
    least_share: float = 0.15  # and each has this part of the uses.
    # With this adjusted mutual information, clusters are only forms. See runtime/inflection.py.
    like_forms: float = 0.6


@dataclass(frozen=True)
class StoppingRules:
    """For the end of collapsed steps. Gradient steps follow the model's own `Options`."""

    settled: float = 4e-3  # Steps stop when at most this part of the uses change sense in a sweep.
    # Where a use mixes senses, more sweeps would turn a rare sense into a topic of common words.
    settled_if_mixed: float = 0.02
    noise: float = 5e-3  # A fall of the likelihood by more nats a word counts as getting worse.


@dataclass(frozen=True)
class TemperatureRules:
    """For how much a use's evidence is discounted. See inference/temperature.py."""

    usual_effect: float = 2.0  # This design effect is usual in real text, and is the prior mean.
    prior_uses: int = 500  # The prior counts as this many uses.


@dataclass(frozen=True)
class OnsetRules:
    """For claiming that a sense is new. See findings/onsets.py."""

    claim: float = 0.5  # An onset is claimed from this probability on.
    worth_judging: float = 0.1  # A less probable late start is not set against the language.
    fewest_documents: int = 3  # A claim must rest on this many.
    fewest_expected: int = 3  # To call a sense absent, this many documents should have had it.
    era: float = 0.3  # With this much drift, in nats a word, a rejected cluster is called an era.
    one_sense: float = 0.35  # Two new clusters that are this alike are topics of one sense.
    new_word_prior: float = 0.1  # The prior probability that the word itself is new.
    # With more earlier documents than this it is a new sense, and no new word.
    most_before_new_word: int = 10


@dataclass(frozen=True)
class NoveltyRules:
    """A logistic regression's weights by cue, learnt from planted senses (docs/guide/onsets.md)."""

    by_own_vectors: dict[str, float] = field(
        default_factory=lambda: {"intercept": -1.55, "missed": 0.6, "growth": 2.2}
    )
    # Only a run of format 2 has these, for the senses that it found in masked slots.
    by_masked_slots: dict[str, float] = field(default_factory=dict)
    by_corpus_model: dict[str, float] = field(
        default_factory=lambda: {
            "intercept": -0.9,
            "substitutes": -4.05,
            "first_share": 0.33,
            "missed": 0.49,
            "growth": 2.0,
            "drift": -1.6,
        }
    )
    by_words: dict[str, float] = field(
        default_factory=lambda: {
            "intercept": 1.7,
            "words": -7.8,
            "last_share": 1.1,
            "growth": 2.0,
            "drift": -1.55,
        }
    )


@dataclass(frozen=True)
class VerdictRules:
    """For the verdict on a fit. See findings/diagnostics.py."""

    stable: float = 0.5  # A sense is in doubt if restarts overlap less than this on its uses.
    r_hat: float = 1.05  # Chains have mixed if no site has a higher R-hat,
    ess: float = 100.0  # nor a lower effective sample size,
    divergent: float = 0.01  # and at most this part of their steps diverged.


@dataclass(frozen=True)
class Rules:
    search: SearchRules = SearchRules()
    sense_count: CountRules = CountRules()
    meaning: MeaningRules = MeaningRules()
    subject: SubjectRules = SubjectRules()
    stopping: StoppingRules = StoppingRules()
    temperature: TemperatureRules = TemperatureRules()
    onset: OnsetRules = OnsetRules()
    novelty: NoveltyRules = field(default_factory=NoveltyRules)
    verdict: VerdictRules = VerdictRules()

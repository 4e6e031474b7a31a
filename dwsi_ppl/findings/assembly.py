"""From the draws of a model's sites to a target's senses, over all of its uses and periods."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dwsi_ppl.arrays import lengths, normalised
from dwsi_ppl.eval.emergence import absent
from dwsi_ppl.findings import bands, merging
from dwsi_ppl.findings.certainty import measured_temperature, tempered
from dwsi_ppl.findings.target import Senses, Target

if TYPE_CHECKING:
    from dwsi_ppl.inference.posterior import Posterior


def assemble(
    target: Target,
    posterior: "Posterior",
    wanted: int | None,
    mixed: bool,
    temperature: float,
    extras: dict[str, Any],
    rng: np.random.Generator,
) -> Senses:
    """`posterior` covers the uses that have a known word. The others get their period's shares."""
    known, probabilities = target.known, posterior.probabilities
    words = target.words if known.all() else target.words[known]
    tokens = probabilities * lengths(words)[:, None]
    member = merging.membership(merging.ppmi_groups(tokens, wanted or tokens.shape[1]))
    member = member[:, np.argsort(-(probabilities @ member).sum(0), kind="stable")]

    if "encodings" not in extras:  # which say again what the words say
        word_probs = posterior.word_probs.mean(0)
        temperature = measured_temperature(temperature, words, probabilities, word_probs)

    share_draws = _share_draws(target, posterior, member, rng)
    shares, starts = (
        share_draws.mean((0, 1), dtype=float).astype(np.float32),
        _starts(target, posterior),
    )

    rows, priors = (known.cumsum() - 1).clip(0), shares.take(target.period, 0)

    def for_all_uses(values: np.ndarray, dtype: type) -> np.ndarray:
        filled: np.ndarray = values.astype(dtype, copy=False).take(rows, -2)
        filled[..., ~known, :] = priors[~known]
        return tempered(filled, priors, temperature)

    def labels_for_all(labels: np.ndarray) -> np.ndarray:
        return np.where(known, labels.take(rows, -1), np.int8(-1))

    return Senses(
        ids=list(range(1, member.shape[1] + 1)),
        names=[None] * member.shape[1],
        probabilities=for_all_uses(probabilities @ member, np.float32),
        draws=for_all_uses(posterior.draws @ member, np.float16),
        shares=shares,
        share_draws=share_draws,
        start_draws=None if starts is None else starts[..., member.argmax(0)],
        word_probs=merging.pooled_words(posterior.word_probs, probabilities.sum(0), member),
        restart_labels=labels_for_all(posterior.labels),
        sense_counts=posterior.sense_counts,
        sites=posterior.sites,
        site_axes=posterior.axes,
        log_ratios=None,
        reports=posterior.reports,
        mixed=mixed,
        membership=member,
        predictor=posterior.predictor | extras | {"temperature": temperature},
        topics=None if posterior.topics is None else labels_for_all(posterior.topics),
    )


def _share_draws(
    target: Target, posterior: "Posterior", member: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    if posterior.whole is None:
        if len(posterior.slots) == posterior.mixture.shape[-1]:
            return posterior.mixture @ member
        return normalised(posterior.mixture[..., posterior.slots]) @ member
    if member.shape[1] == 1:
        return np.ones((*posterior.mixture.shape[:2], target.periods.size, 1), np.float32)
    uses = target.period[target.known], target.periods.size, target.documents[target.known]
    draws = posterior.mixture.shape[1]
    known = target.words[target.known], target.is_labelled[target.known]
    chains = bands.recounted(posterior.whole, member, *known)
    return np.array([bands.share_draws(whole, *uses, draws, rng) for whole in chains])


def _starts(target: Target, posterior: "Posterior") -> np.ndarray | None:
    """The site `start` as times. NaN where the sense is there from the first, or comes first.

    Time runs from 0 at the first period to 1 at the last, and a sense shows from the period that
    follows its start. Shares are relative, so a late start can also stand for another sense's
    end. It counts only in draws where the sense's share is at first absent.
    """
    if posterior.axes.get("start") != ["sense"] or posterior.sites["start"].max() > 1:
        return None
    starts, periods = posterior.sites["start"][..., posterior.slots].astype(float), target.periods
    late = (starts > starts.min(-1, keepdims=True).clip(0)) & (periods.size > 1)
    late &= absent(normalised(posterior.mixture)[..., posterior.slots].swapaxes(2, 3))[..., 0]
    times = periods.starts[0] + np.floor((starts * (periods.size - 1) + 1) * periods.width)
    return np.where(late, times.clip(max=target.times.max()), np.nan)

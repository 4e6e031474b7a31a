"""The dynamic embedded topic model (Dieng et al. 2019).

Words and senses are vectors in one space, through which the senses walk. Word vectors are
learned, and `--vectors` adds fixed axes to them. Networks infer each period's trend and each use's
proportions.
"""

from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array
from numpyro import plate, sample
from numpyro.distributions import Delta, Normal

from dwsi_ppl.models import Data, MixedSenses, Options, RandomWalk, Sketch, softmax
from dwsi_ppl.models.networks import dense, lstm, weights

STEP = 0.005**0.5  # both walks have variance delta = 0.005 a year


class NetworkSizes(NamedTuple):
    embedding: int = 32
    encoder: int = 64
    memory: int = 32
    memory_layers: int = 1
    learn_beside_vectors: bool = True


SMALL = NetworkSizes()
OPTIONS = Options(
    most_periods=16,
    learning_rate=0.01,
    tolerance=2e-3,
    weight_decay=1.2e-6,
    validation=0.15,
    keep_best=True,
    uses_per_year=2000,
)


def model(data: Data, sizes: NetworkSizes = SMALL) -> None:
    word_vectors = embed("word_vectors", data, sizes.embedding, sizes)  # rho
    senses = data.periods[:, None] & data.senses
    coordinates = senses[..., None] & jnp.ones(word_vectors.shape[1], bool)

    step = STEP * jnp.sqrt(data.period_length)
    sense_vectors = sample("sense_vectors", RandomWalk(1.0, step, coordinates))  # alpha
    trend = sample("trend", RandomWalk(1.0, step, senses))  # eta
    affinity = sense_vectors @ word_vectors.T
    # Normalising over the corpus's own words lets `predict` add others, which have only a vector.
    total = jax.nn.logsumexp(affinity, -1, keepdims=True, where=data.frequency > 0)
    word_probs = jnp.exp(jnp.where(data.vocabulary, affinity - total, -jnp.inf))  # beta

    with plate("uses", len(data.words)):
        logits = sample("use_logits", Normal(trend[data.period], 1.0).to_event(1))
        proportions = softmax(logits, data.senses)  # theta
        sample("words", MixedSenses(data, proportions, word_probs), obs=data.words)


def guide(data: Data, sizes: NetworkSizes = SMALL) -> None:
    """The sense vectors are left to the default guide."""
    trend = infer_trend(data, sizes)[data.period]

    tokens = embed("encoder.words", data, sizes.encoder, sizes)[data.words]
    hidden = (tokens * data.present[..., None]).sum(1) / data.present.sum(1, keepdims=True).clip(1)
    hidden = jax.nn.relu(dense("encoder.first", jnp.hstack([hidden, trend]), sizes.encoder))
    hidden = jax.nn.relu(dense("encoder.second", hidden, sizes.encoder))
    shift, log_scale = jnp.split(dense("encoder.heads", hidden, 2 * len(data.senses), 0.1), 2, -1)
    with plate("uses", len(data.words)):
        sample("use_logits", Normal(trend + shift, jnp.exp(log_scale)).to_event(1))


def infer_trend(data: Data, sizes: NetworkSizes) -> Array:
    """An LSTM reads each period's words. Its output and the last trend give the next trend."""
    assert data.period_frequency is not None
    memory = data.period_frequency @ embed("trend.words", data, sizes.memory, sizes)
    for layer in range(sizes.memory_layers):
        memory = lstm(f"trend.lstm{layer}", memory, sizes.memory)
    senses = len(data.senses)
    heads = dense("trend.heads", memory, 2 * senses, 0.1)
    feedback = weights("trend.feedback", senses, 2 * senses, 0.0)
    noise: Array = sample("trend_noise", Normal(jnp.zeros((len(memory), senses)), 1.0).to_event(2))

    def step(last: Array, period: Any) -> tuple[Array, Any]:
        shift, log_scale = jnp.split(period[0] + last @ feedback, 2)
        log_scale += jnp.log(STEP)
        trend = last + STEP * shift + jnp.exp(log_scale) * period[1]
        return trend, (trend, log_scale)

    level = weights("trend.level", 1, senses, 0.0)[0]
    trend, log_scales = jax.lax.scan(step, level, (heads, noise))[1]
    real = data.periods[:, None] & data.senses
    log_density = -jnp.where(real, log_scales, 0).sum()
    return sample("trend", Delta(jnp.where(real, trend, noise), log_density, event_dim=2))


def embed(name: str, data: Data, size: int, sizes: NetworkSizes) -> Array:
    """`size` learned axes, then any given ones. A word that `predict` adds has only the latter."""
    if data.vectors is not None and not sizes.learn_beside_vectors:
        return data.vectors
    learned = weights(name, len(data.vocabulary), size, 0.1)
    if data.vectors is None:
        return learned
    learned = jnp.pad(learned, ((0, len(data.vectors) - len(learned)), (0, 0)))
    return jnp.hstack([learned * (data.frequency > 0)[:, None], data.vectors])


def start(data: Data, sketch: Sketch, sizes: NetworkSizes = SMALL) -> dict[str, Array]:
    """Vectors whose products give the sketch's words."""
    real = data.senses[:, None] & data.vocabulary
    logits = jnp.log(jnp.where(real, sketch.word_probs * data.vocabulary.sum(), 1))
    axes = jnp.eye(len(data.senses), sizes.embedding)
    if data.vectors is None:
        return {"sense_vectors": 2 * axes, "word_vectors": logits.T @ axes / 2}
    given = fitted_vectors(data.vectors, data.vocabulary, sketch.word_probs)
    if not sizes.learn_beside_vectors:
        return {"sense_vectors": given}
    unexplained = real * (logits - given @ data.vectors.T)
    return {
        "sense_vectors": jnp.hstack([2 * axes, given]),
        "word_vectors": unexplained.T @ axes / 2,
    }


def fitted_vectors(word_vectors: Array, vocabulary: Array, word_probs: Array) -> Array:
    """Ridge regression of each sense's log probabilities on the word vectors."""

    def regress(probs: Array) -> Array:
        logits = jnp.log(jnp.where(vocabulary, probs, 1))
        centred = word_vectors - probs @ word_vectors
        weighted = centred.T * probs
        ridge = 1e-3 * jnp.eye(word_vectors.shape[1])
        return jnp.linalg.solve(weighted @ centred + ridge, weighted @ logits)

    return jax.lax.map(regress, word_probs)


_PAPER = NetworkSizes(
    embedding=200, encoder=800, memory=200, memory_layers=3, learn_beside_vectors=False
)
PAPER = SimpleNamespace(
    model=partial(model, sizes=_PAPER),
    guide=partial(guide, sizes=_PAPER),
    start=lambda data, sketch: {},
    OPTIONS=OPTIONS._replace(most_periods=80, learning_rate=0.005, batch_size=1000),
)

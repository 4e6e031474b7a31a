"""How the words around a use arise from senses, with the senses summed out.

`word_probs` is [senses, vocabulary], or [periods, senses, vocabulary] if words drift. Where the
user has labelled a use, its sense is observed: the sum has that term alone.
"""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int
from numpyro.distributions import Distribution, Normal, constraints

from dwsi_ppl.models.data import Data
from dwsi_ppl.models.distributions import TINY, MaskedDirichlet, choice

Words = Int[Array, "uses slots"]
PerUse = Float[Array, "uses senses"]
PerToken = Float[Array, "slots uses senses"]

_PARTICLES = 16


class Likelihood(Distribution):
    """The distribution of the site `words`. A run's assignments come from its `sense_probs`."""

    support = constraints.independent(constraints.nonnegative_integer, 1)
    pytree_data_fields: tuple[str, ...] = ("data", "mixture", "word_probs")

    def __init__(self, data: Data, mixture: Array, word_probs: Array) -> None:
        self.data, self.word_probs = data, word_probs
        self.mixture = jnp.broadcast_to(mixture, (len(data.words), len(data.senses)))
        super().__init__(data.words.shape[:1], data.words.shape[1:], validate_args=False)

    def sense_probs(self, words: Words) -> PerUse:
        raise NotImplementedError

    def token_senses(self, key: Array) -> Words:
        """A draw of the sense behind every token."""
        raise NotImplementedError

    def sample_with_senses(self, key: Array) -> tuple[Words, Words]:
        sense_key, word_key = jax.random.split(key)
        senses = self.token_senses(sense_key)
        totals = self.word_probs.cumsum(-1)
        rows = (senses,) if totals.ndim == 2 else (self.data.period[:, None], senses)
        level = jax.random.uniform(word_key, senses.shape) * totals[(*rows, -1)]

        def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
            low, high = bounds
            middle = (low + high + 1) // 2
            above = totals[(*rows, middle)] > level
            return jnp.where(above, low, middle), jnp.where(above, middle, high)

        # Bisection, since a row of probabilities for each token would not fit in memory.
        size = totals.shape[-1]
        bounds = jnp.full_like(senses, -1), jnp.full_like(senses, size - 1)
        return jax.lax.fori_loop(0, size.bit_length(), halve, bounds)[1], senses

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        if sample_shape:
            keys = jax.random.split(key, sample_shape[0])
            return jax.vmap(lambda key: self.sample(key, sample_shape[1:]))(keys)
        return self.sample_with_senses(key)[0]

    def token_probs(self, words: Words) -> PerToken:
        """Each token's probability under each sense that its use may have."""
        return self._looked_up(self.word_probs + TINY, words) * self.data.allowed

    def token_log_probs(self, words: Words) -> PerToken:
        if self.word_probs.ndim == 3:  # Such a table has more entries than there are tokens.
            return jnp.log(self._looked_up(self.word_probs + TINY, words))
        return self._looked_up(jnp.log(self.word_probs + TINY), words)

    def _looked_up(self, table: Array, words: Words) -> PerToken:
        table = jnp.swapaxes(table, -1, -2)
        return table[words.T] if table.ndim == 2 else table[self.data.period, words.T]


class OneSense(Likelihood):
    """A use draws one sense from `shares`, and all its words from that sense.

    A slot's `weights` tempers its word: 0.5 makes it count as half an observation.
    """

    pytree_data_fields = ("weights",)

    def __init__(
        self, data: Data, shares: Array, word_probs: Array, weights: ArrayLike = 1.0
    ) -> None:
        self.shares, self.weights = shares, jnp.where(data.present, weights, 0.0)
        super().__init__(data, shares, word_probs)

    def log_prob(self, value: Words) -> Array:
        return jax.nn.logsumexp(self._joint(value), axis=-1)

    def sense_probs(self, words: Words) -> PerUse:
        return jax.nn.softmax(self._joint(words), axis=-1)

    def token_senses(self, key: Array) -> Words:
        senses = jax.random.categorical(key, jnp.log(self.mixture))
        return jnp.broadcast_to(senses[:, None], self.shape())

    def _joint(self, words: Words) -> PerUse:
        evidence = sum_slots(self.weights.T[..., None] * self.token_log_probs(words))
        return jnp.where(self.data.allowed, jnp.log(self.mixture + TINY) + evidence, -jnp.inf)


class MixedSenses(Likelihood):
    """Each token draws its own sense from the use's `proportions`, then its word."""

    def __init__(self, data: Data, proportions: Array, word_probs: Array) -> None:
        self.proportions = proportions
        super().__init__(data, proportions, word_probs)

    def log_prob(self, value: Words) -> Array:
        tokens = (self.mixture * self.token_probs(value)).sum(-1)
        return jnp.where(self.data.present.T, jnp.log(tokens), 0).sum(0)

    def sense_probs(self, words: Words) -> PerUse:
        """The expected share of a use's tokens in each sense."""
        tokens = normalised(self.mixture * self.token_probs(words))
        return normalised(sum_slots(jnp.where(self.data.present.T[..., None], tokens, 0)))

    def token_senses(self, key: Array) -> Words:
        return jax.random.categorical(key, jnp.log(self.mixture)[:, None], shape=self.shape())


class Urn(Likelihood):
    """`MixedSenses` with Dirichlet proportions integrated out: `mixture` is their concentration."""

    def log_prob(self, value: Words) -> Array:
        return urn(self.mixture, self.token_probs(value), self.data.present.T)[1]

    def sense_probs(self, words: Words) -> PerUse:
        tokens, _ = urn(self.mixture, self.token_probs(words), self.data.present.T)
        return normalised(sum_slots(tokens))

    def sampled_log_prob(self, key: Array, words: Words) -> Array:
        """`log_prob` is smooth but too low, since it takes soft counts for counts.

        This is the log of an unbiased estimate, by sequential importance sampling. Each particle
        predicts a token from the senses that it drew for the earlier ones, and then draws its own.
        """

        def seat(carry: tuple[Array, Array], token: tuple[Array, ...]) -> tuple[tuple, None]:
            (urns, log_weights), (key, probs, real) = carry, token
            # The particles take evenly spaced quantiles, in an order of their own at each token.
            order_key, shift_key = jax.random.split(key)
            places = jax.random.permutation(order_key, _PARTICLES)[:, None]
            levels = (places + jax.random.uniform(shift_key, real.shape)) / _PARTICLES
            sense, total = choice(levels, urns * probs), (urns * probs).sum(-1)
            log_weights += jnp.where(real, jnp.log(total / urns.sum(-1) + TINY), 0)
            return (urns + real[:, None] * jax.nn.one_hot(sense, urns.shape[-1]), log_weights), None

        urns = jnp.broadcast_to(self.mixture, (_PARTICLES, *self.mixture.shape))
        tokens = jax.random.split(key, words.shape[1]), self.token_probs(words), self.data.present.T
        (_, log_weights), _ = jax.lax.scan(seat, (urns, 0 * urns[..., 0]), tokens)
        return jax.nn.logsumexp(log_weights, 0) - jnp.log(_PARTICLES)

    def token_senses(self, key: Array) -> Words:
        use_key, token_key = jax.random.split(key)
        proportions = MaskedDirichlet(self.mixture, self.data.senses).sample(use_key)
        return MixedSenses(self.data, proportions, self.word_probs).token_senses(token_key)


class EncoderView(Distribution):
    """A use's encoding is normal around the centre of its sense, which is drawn from `shares`.

    Passing its `sense_probs` on as the shares of `OneSense` makes both views share that sense.
    """

    support = constraints.real_vector
    pytree_data_fields = ("data", "shares", "centres", "spread")

    def __init__(self, data: Data, shares: PerUse, centres: Array, spread: ArrayLike) -> None:
        self.data, self.shares, self.centres, self.spread = data, shares, centres, spread
        super().__init__(data.words.shape[:1], centres.shape[1:], validate_args=False)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        sense_key, noise_key = jax.random.split(key)
        shape = self.shape(sample_shape)
        senses = jax.random.categorical(sense_key, jnp.log(self.shares), shape=shape[:-1])
        return self.centres[senses] + self.spread * jax.random.normal(noise_key, shape)

    def log_prob(self, value: Array) -> Array:
        return jax.nn.logsumexp(self._joint(value), axis=-1)

    def sense_probs(self, encodings: Array) -> PerUse:
        # The call is kept, so that inference can see whether the words are given just this result.
        self.last_call = encodings, jax.nn.softmax(self._joint(encodings), axis=-1)
        return self.last_call[1]

    def _joint(self, encodings: Array) -> PerUse:
        assert self.data.encoded is not None
        evidence = Normal(self.centres, self.spread).log_prob(encodings[:, None]).sum(-1)
        joint = jnp.log(self.shares + TINY) + self.data.encoded[:, None] * evidence
        return jnp.where(self.data.senses, joint, -jnp.inf)


def urn(
    concentration: PerUse, token_probs: PerToken, present: Bool[Array, "slots uses"]
) -> tuple[PerToken, Float[Array, "uses"]]:
    """Each token's sense probabilities, and each use's approximate log likelihood.

    This is a Pólya urn with soft counts n of the use's other tokens:

        P(token has sense k) ∝ (n[k] + concentration[k]) * P(word | k)

    The first pass predicts each token from those before it, which gives the likelihood. The second
    scores it again in the light of all the others.
    """

    def seat(counts: PerUse, token: tuple[Array, Array, Array]) -> tuple[PerUse, tuple]:
        probs, real, earlier = token
        others = jnp.maximum(counts - earlier, 0) + concentration
        joint = others * probs
        total = joint.sum(-1)
        senses = joint * (real / (total + TINY))[..., None]
        return counts - earlier + senses, (senses, total)

    empty = jnp.zeros_like(token_probs)
    counts, (first, totals) = jax.lax.scan(seat, empty[0], (token_probs, present, empty))
    _, (second, _) = jax.lax.scan(seat, counts, (token_probs, present, first))
    seated = jnp.cumsum(present, 0) - present + concentration.sum(-1)
    return second, jnp.where(present, jnp.log(totals / seated + TINY), 0).sum(0)


def sum_slots(tokens: PerToken) -> PerUse:
    """`tokens.sum(0)`, in the form that XLA vectorises on a CPU."""
    first = jnp.zeros_like(tokens[0])
    return jax.lax.scan(lambda total, slot: (total + slot, None), first, tokens, unroll=10)[0]


def normalised(weights: Array) -> Array:
    return weights / (weights.sum(-1, keepdims=True) + TINY)

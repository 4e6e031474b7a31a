"""Drawing a sense for each token of a use whose proportions are integrated out.

    P(token has sense k) ∝ (the use's other tokens with sense k + concentration[k]) * P(word | k)

The shares need such draws. Soft counts give every sense a part of every use, and so would make all
senses look about equally common.
"""

import jax
from jaxtyping import Array

from dwsi_ppl.models.distributions import choice
from dwsi_ppl.models.likelihoods import sum_slots

_PASSES = 4  # By then the counts have nearly forgotten where they began.


def counts(key: Array, concentration: Array, probs: Array, present: Array, main: Array) -> Array:
    """[..., senses]: how many tokens each sense gets. All begin in their use's `main` sense."""
    tokens = jax.nn.one_hot(main, probs.shape[-1]) * present[..., None]
    levels = jax.random.uniform(key, (_PASSES, *present.shape))
    return sum_slots(redrawn(levels, concentration, probs, tokens))


def redrawn(levels: Array, concentration: Array, probs: Array, tokens: Array) -> Array:
    """The `tokens` after Gibbs passes, with uniform `levels` [passes, slots, ...].

    They and the words' `probs` are [slots, ..., senses]. A token is one-hot, or 0 if it is absent.
    """

    def redraw(held: Array, token: tuple[Array, ...]) -> tuple[Array, Array]:
        level, of_word, old = token
        sense = choice(level, (held - old + concentration) * of_word)
        new = jax.nn.one_hot(sense, old.shape[-1]) * old.sum(-1, keepdims=True)
        return held - old + new, new

    def one_pass(state: tuple[Array, Array], of_pass: Array) -> tuple[tuple[Array, Array], None]:
        return jax.lax.scan(redraw, state[0], (of_pass, probs, state[1])), None

    return jax.lax.scan(one_pass, (sum_slots(tokens), tokens), levels)[0][1]

"""`FittedModel`: what a fit learns, and all that it takes to run the model on uses again.

These classes are stored in every run, so their fields are part of the run format. They hold only
NumPy arrays, and so a run opens without JAX.

Inside a fit there is one numbering: the *components*, which are the entries of the model's own
sense axis, the same in every chain. Model files, words/ and shares/ simply call them senses. The
word *component* is used where they meet the reported senses, to which `membership` maps them.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from dwsi_ppl.arrays import normalised
from dwsi_ppl.inference.padding import Shape


@dataclass(frozen=True)
class ConjugatePosterior:
    """The posterior of the sites `word_probs` and `centres`, where those are conjugate."""

    concentration: np.ndarray  # [components, vocabulary], of each component's Dirichlet
    centres: np.ndarray | None  # [2, components, features]: the normals' means and deviations

    def mean(self) -> dict[str, np.ndarray]:
        centres = {} if self.centres is None else {"centres": self.centres[0]}
        return {"word_probs": normalised(self.concentration), **centres}

    def sample(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights = rng.standard_gamma(self.concentration, dtype=np.float32)
        centres = {name: draws[0] for name, draws in self.sample_centres(rng, 1).items()}
        return {"word_probs": normalised(weights), **centres}

    def sample_centres(self, rng: np.random.Generator, draws: int) -> dict[str, np.ndarray]:
        if self.centres is None:
            return {}
        mean, deviation = self.centres
        return {"centres": mean + deviation * rng.standard_normal((draws, *mean.shape), np.float32)}


@dataclass(frozen=True)
class Convergence:
    """How one chain's steps for the word sites ended."""

    steps: int
    converged: bool
    first_objective: float
    objective: float
    held_out_gain: float  # In nats a word, over a single sense.
    got_worse: bool = False
    divergences: int | None = None  # Of Hamiltonian steps, if it has MCMC.


@dataclass(frozen=True)
class FittedModel:
    # The posterior mean, at which uses are scored. These arrays are padded to `shape`.
    shape: Shape
    components: np.ndarray  # The mask that the model gets as `data.senses`.
    values: dict[str, np.ndarray]  # The sites' values, unless a guide gives them.
    parameters: dict[str, np.ndarray]  # That guide's parameters.
    shares: np.ndarray | None  # [periods, components], in place of any share sites sampled apart

    # The posterior around it, without padding. Draws have the axes [chains, draws, ...].
    sites: dict[str, np.ndarray]  # Draws of the sites that are neither per use nor per word.
    site_axes: dict[str, list[str | None]]  # `sense`, `period` and so on, where they are known.
    share_draws: np.ndarray | None  # [chains, draws, periods, components], of `shares`
    conjugate: ConjugatePosterior | None  # The best chain's, after collapsed steps.
    word_draws: dict[str, np.ndarray] = field(default_factory=dict)  # After NUTS.
    approximate: list[str] = field(default_factory=list)  # See `Plan.approximate`.

    # How the model's answer for a use becomes the reported one.
    membership: np.ndarray = field(kw_only=True)  # [components, senses]; a dead component has none
    mixed: bool = False  # Whether the tokens of one use may differ in sense.
    temperature: float = 1.0
    whitening: np.ndarray | None = None  # [features, features], which the encodings pass through

    @property
    def can_draw_words(self) -> bool:
        """False if only the mean of the word sites was kept."""
        return bool(self.conjugate or self.parameters or self.word_draws)

    def with_senses(self, regrouping: np.ndarray) -> "FittedModel":
        """The model after its senses are merged, reordered or dropped by a matrix [old, new]."""
        return replace(self, membership=self.membership @ regrouping)

    def sense_probabilities(
        self, of_components: np.ndarray, shares: np.ndarray, prior: np.ndarray | None = None
    ) -> np.ndarray:
        """[..., uses, senses]: the reported probabilities, in a fit and in a prediction alike.

        `of_components` [..., uses, components] is the model's answer, given the `shares`
        [uses, senses] of each use's period. With p that answer for the living senses,

            P(sense) ∝ prior * (p / shares) ** (1 / temperature)

        The `prior` is those same shares, unless the use's period is unknown.
        """
        probabilities = normalised((of_components + np.float32(1e-20)) @ self.membership)
        if self.temperature == 1 and prior is None:
            return probabilities
        shares = shares.clip(1e-12)
        likelihood = (probabilities.astype(float) / shares) ** (1 / self.temperature)
        return normalised(likelihood * (shares if prior is None else prior)).astype(np.float32)

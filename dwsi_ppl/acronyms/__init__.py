"""Acronyms: finding their expansions in text, and which of them each use means.

- `mining` makes a dictionary from documents, with `definitions`, `variants` and `uses`.
- `training` makes a `model`, whose scorer is `pooled` (with `evidence`, `neighbours` and `logit`)
  or the paper's `hybrid` (with `features` and `classifiers`). `scoring` scores its predictions.
- `naming` names the senses that a fit has induced.
"""

from typing import TYPE_CHECKING

from dwsi_ppl.lazy import attributes as _attributes

if TYPE_CHECKING:
    from dwsi_ppl.acronyms.mining import Mined, mine
    from dwsi_ppl.acronyms.model import Model, load
    from dwsi_ppl.acronyms.scoring import error_table, score
    from dwsi_ppl.acronyms.training import cross_validate, train

__all__ = ["Mined", "Model", "cross_validate", "error_table", "load", "mine", "score", "train"]

# Imported on first use, so that mining does not wait for scikit-learn.
__getattr__ = _attributes(
    __name__,
    {
        "mining": ["Mined", "mine"],
        "model": ["Model", "load"],
        "scoring": ["error_table", "score"],
        "training": ["cross_validate", "train"],
    },
)


def __dir__() -> list[str]:
    return __all__

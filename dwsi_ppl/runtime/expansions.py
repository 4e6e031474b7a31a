"""A fitted acronym's senses under the names of their expansions. Those of one name are one."""

from dataclasses import replace

import numpy as np

from dwsi_ppl.acronyms.dictionary import Dictionary, headword, is_ranked
from dwsi_ppl.acronyms.naming import name_senses
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.findings.regrouping import merged
from dwsi_ppl.findings.target import Target


def with_expansions(target: Target, dictionary: Dictionary, encoder: Encoder | None) -> Target:
    if (entry := headword(dictionary, target.name)) is None:
        return target
    senses, ranked = target.senses, is_ranked(dictionary)
    names = name_senses(dictionary[entry], target.uses, senses.probabilities, encoder, ranked)
    alike: dict[str | int, list[int]] = {}
    for sense, name in enumerate(names):
        alike.setdefault(name.expansion or sense, []).append(sense)
    sizes = senses.probabilities.sum(0)
    keys = sorted(alike, key=lambda key: -sizes[alike[key]].sum())
    groups = [alike[key] for key in keys]
    sureness = [
        np.average([names[s].probability for s in group], weights=sizes[group] + 1e-9)
        for group in groups
    ]
    named = replace(
        merged(senses, groups),
        ids=list(range(1, len(groups) + 1)),
        names=[names[group[0]].expansion for group in groups],
        name_probabilities={
            key: float(p) for key, p in zip(keys, sureness, strict=True) if isinstance(key, str)
        },
    )
    return replace(target, fitted=named)

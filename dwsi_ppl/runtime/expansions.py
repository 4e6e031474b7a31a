"""A fitted acronym's senses under the names of their expansions. Those of one name are one."""

from dataclasses import replace

import numpy as np

from dwsi_ppl.acronyms.dictionary import Dictionary, headword, is_ranked
from dwsi_ppl.acronyms.naming import name_senses
from dwsi_ppl.features.encoder import Encoder
from dwsi_ppl.findings.merging import regrouped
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
    odds = [
        np.average([names[s].probability for s in own], weights=sizes[own] + 1e-9) for own in groups
    ]
    named = replace(
        regrouped(senses, groups),
        ids=list(range(1, len(groups) + 1)),
        names=[names[group[0]].expansion for group in groups],
        name_probabilities={
            key: float(own) for key, own in zip(keys, odds, strict=True) if isinstance(key, str)
        },
    )
    return replace(target, posterior=named)

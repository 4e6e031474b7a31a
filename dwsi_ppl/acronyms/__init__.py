"""Supervised acronym disambiguation: which of a dictionary's expansions each use means."""

from dwsi_ppl.acronyms.model import Model, load
from dwsi_ppl.acronyms.scoring import error_table, score
from dwsi_ppl.acronyms.training import cross_validate, train

__all__ = ["Model", "cross_validate", "error_table", "load", "score", "train"]

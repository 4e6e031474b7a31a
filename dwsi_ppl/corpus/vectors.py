"""The names that version 0.1 offered here."""

from dwsi_ppl.features.vectors import read_vectors, write_vectors

__all__ = ["read_vectors", "write_vectors"]

"""The names that version 0.1 offered here."""

from dwsi_ppl.features.encoder import DEFAULT_ENCODER, Encoder

__all__ = ["DEFAULT_ENCODER", "Encoder"]

"""Refitting a target under what its user has said of it. docs/corrections.md has the method."""

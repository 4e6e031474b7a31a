"""Pure functions of a target's draws: shares, onsets, change, diagnostics and tables."""

"""What a fit found: senses, shares and onsets, as tables and as a run folder."""

"""The run folder: its files, its formats, and the posterior files for ArviZ."""

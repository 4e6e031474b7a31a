"""Readers: files in, a table of uses out."""

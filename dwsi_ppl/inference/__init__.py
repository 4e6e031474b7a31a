"""Fitting models to arrays of word ids. Nothing here knows of files or text."""

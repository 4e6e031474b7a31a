"""Ranking a whole vocabulary by change, before any word is chosen for a fit."""

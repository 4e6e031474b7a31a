"""Initialising a fit: the search for clusters, and the choice of the number of senses."""

"""Sampling the share sites, which say how common each sense is at each time, given the words."""

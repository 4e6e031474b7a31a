"""Fitting the word sites, which say what each sense looks like, given the shares."""

"""Ranking a whole vocabulary by change, before any word is chosen for a fit.

The documents go into a `spool`. From it a `survey` takes the terms (`lexicon`, `phrases`) and their
counts and sampled uses (`census`). `ranking` then joins the changes of meaning (`changes`, with
`space` and `contrast`), the arrivals and departures (`frequency`) and the telling `neighbours`.
"""

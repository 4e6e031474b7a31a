"""Ranking a whole vocabulary by change, before any word is chosen for a fit.

The documents go into a `spool`. A `survey` rids it of `repeats` and old spellings (`respelling`),
and takes the terms (`lexicon`, `phrases`) with their counts and sampled uses (`census`). `ranking`
then joins the changes of meaning (`changes`, with `space` and `contrast`), the arrivals and
departures (`frequency`), what lies only between genres (`mixing`) and the telling `neighbours`.
"""

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from dwsi_ppl.corpus.text_sample import TextSample


def sampled(texts, batch, most):
    sample = TextSample(most)
    for first in range(0, len(texts), batch):
        sample.add(pl.Series(texts[first : first + batch]))
    return sample.take().to_list()


@given(st.lists(st.text("abc", min_size=1, max_size=8), max_size=60), st.integers(1, 9))
def test_the_sample_is_bounded_and_the_same_in_any_order_and_batches(texts, batch):
    chosen = sampled(texts, batch, 30)
    assert chosen == sampled(texts[::-1], 100, 30) and set(chosen) <= set(texts)
    assert min(30, len("".join(set(texts)))) <= len("".join(chosen)) < 30 + 8

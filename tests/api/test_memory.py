import gc

import polars as pl
import pytest

import dwsi_ppl
from tests.planted import planted


@pytest.mark.parametrize("model", ["hdp", "onset"])
def test_a_fit_frees_its_targets_without_the_garbage_collector(model, tmp_path):
    """That seldom runs in a long fit, so what a cycle holds piles up."""
    uses = planted([0.6, 0.4])
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        fit = dwsi_ppl.fit(uses, model=model, out=tmp_path)
        gc.collect()
        held = [x.columns for x in gc.get_referents(*gc.garbage) if type(x) is pl.DataFrame]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert len(fit.senses) == 2
    assert held == []

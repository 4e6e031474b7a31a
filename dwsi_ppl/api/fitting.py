"""`fit`: the library's main function."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from dwsi_ppl.api.language_choice import LanguageChoice
from dwsi_ppl.api.result import Fit
from dwsi_ppl.api.stages import Stages, Stopwatch
from dwsi_ppl.corpus.gather import Inputs
from dwsi_ppl.corpus.options import FilePath, ReadOptions
from dwsi_ppl.corpus.targets import TargetList
from dwsi_ppl.features import languages
from dwsi_ppl.runtime.fitter import Fitter
from dwsi_ppl.runtime.model_source import find_model
from dwsi_ppl.runtime.pipeline import Pipeline
from dwsi_ppl.runtime.preparation import reach
from dwsi_ppl.runtime.workers import Placement
from dwsi_ppl.settings import Settings


def fit(
    inputs: Inputs,
    *,
    out: FilePath | None = None,
    model: Any = "onset",
    targets: TargetList | None = None,
    senses: int | str = "auto",
    window: int | None = None,
    period: int | str | None = None,
    group: str | None = None,
    seed: int = 0,
    restarts: int = 4,
    draws: int = 100,
    max_senses: int = 16,
    max_steps: int = 5000,
    granularity: float = 1.0,
    keep_reprints: bool = False,
    inference: str = "auto",
    vectors: FilePath | None = None,
    encoder: FilePath | bool | None = None,
    lm: FilePath | bool | None = None,
    language: str | None = None,
    encode: int | str = 4096,
    dictionary: FilePath | None = None,
    seeds: FilePath | pd.DataFrame | None = None,
    stop_words: FilePath | Iterable[str] | None = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **reading: Any,
) -> Fit:
    """Induce the senses of each target, and their shares over time.

    Args:
        inputs: A data frame, file, folder or list of them: uses, or documents with `targets`.
        out: A run folder. Targets are saved as they finish, and those already there are reused.
        model: `onset`, `hdp`, `neo`, `scan`, `detm` or `detm-paper`; or your own model, as a
            `.py` file, a module or a function.
        targets: The words to study, as for `read_uses`.
        senses: `auto`, a number, or `gold` for the number of each target's gold senses.
        window: Context words a side. By default 15 for `onset`, and 5 for the others.
        period: Years per period, or `quarter`, `month` or `week`. By default, the fewest years
            that each target's uses can fill.
        group: A column of yours, or of `metadata`. Its values are compared: see `Fit.groups`.
        seed: With a target's uses and the settings, this decides its result.
        restarts: Independent searches of each target. The best fixes its senses, and each starts
            one chain. So intervals are conditional on that number of senses.
        draws: Posterior draws that are kept of each chain.
        max_senses: Where the number of senses is truncated.
        max_steps: Minibatch steps after which a fit stops, converged or not.
        granularity: For `onset`: above 1 gives finer senses, and below 1 coarser ones.
        keep_reprints: Count every copy of a repeated text, and not only its first.
        inference: How the word sites are fitted: `auto`, `collapsed`, `gibbs` or `gradient`. With
            `nuts`, a small target's fit is followed by NUTS on all sites.
        vectors: A file of word vectors, for `detm`.
        encoder: For `onset`: True for the default text encoder, or a hub name or a folder. It
            takes the place of the language model, unless `lm` is given too.
        lm: A pretrained language model, by hub name or folder, or True for the one that suits the
            language. With it `onset` tells senses apart by meaning, and the other models take
            substitutes as their words. By default only `onset` has one. False is for none.
        language: The text's ISO 639 code, such as `de`. By default it is detected.
        encode: How many uses of a target a model reads, or `all`. The rest go by their words.
        dictionary: A file of acronyms' expansions, with which to name the senses.
        seeds: A table of `target id sense`: uses that you have labelled, with your names for the
            senses. Or the `judgements.json` of a run, to take over all its judgements.
        stop_words: A language code, a file, a list of words, or None. By default the language's.
        workers: Processes to fit in. By default, one process uses all cores.
        scheduler: The address of a dask.distributed scheduler to fit on.
        overwrite: Replace a run in `out` that has other settings, or input that this one lacks.
        progress: Show progress on standard error.
        **reading: Further arguments of `read_uses`.

    Raises:
        InputError: For bad input or settings, naming the cause.
    """
    stopwatch, source = Stopwatch(), find_model(model)
    settings = Settings(
        model=source.name,
        senses=senses,
        window=source.model.options.window if window is None else window,
        period=period,
        seed=seed,
        restarts=restarts,
        draws=draws,
        max_senses=max_senses,
        max_steps=max_steps,
        granularity=granularity,
        inference=inference,
        group=group,
        keep_reprints=bool(keep_reprints),
        encode=encode,
    )
    placement = Placement(workers, scheduler)
    reading.setdefault("reach", reach(settings.window))
    is_auto = isinstance(stop_words, str) and stop_words == "auto"
    choice = LanguageChoice(None if language is None else languages.checked(language), lm, is_auto)
    options = ReadOptions(
        targets=targets,
        stop_words="en" if is_auto else stop_words,
        unit=settings.unit,
        group=group,
        language=choice.language,
        **reading,
    )
    pipeline = Pipeline.checked(
        Fitter(source, settings), options.tokeniser, encoder, _path(vectors), _path(dictionary)
    )

    with Stages(
        inputs, options, pipeline, choice, seeds, _path(out), overwrite, progress, stopwatch
    ) as stages:
        stages.read_input()
        stages.choose_language()
        stages.claim_folder()
        stages.learn_corpus_model()
        run = stages.fit_targets(placement)
        run = stages.apply_judgements(run)
        run = stages.calibrate_onsets(run, placement)
        run = stages.save(run)
    return Fit(run, source)


def _path(name: FilePath | None) -> Path | None:
    return None if name is None else Path(name)

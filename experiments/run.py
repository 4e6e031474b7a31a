"""The paper's experiment on any labelled data: its systems, scores, tables and figures.

python experiments/run.py --model hdp|neo|scan|detm|detm-paper|onset|all [--data FILE] [--out DIR]
python experiments/run.py --model my.py [--model onset]

Your own model file is compared with the models that you also name, or else with all.
Without --data it scores pseudo-words from the State of the Union addresses. The paper's own
figures are on other data. Each system's run is kept in DIR/runs, and reused until its data,
settings or model change.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from dwsi_ppl.errors import InputError
from dwsi_ppl.features.encoder import Encoder
from experiments.command import at_least, parser_for, run_command
from experiments.comparison import outcomes, summary, systems
from experiments.comparison.dataset import Dataset, read_dataset
from experiments.comparison.output import write_results
from experiments.comparison.systems import System
from experiments.comparison.training import train
from experiments.comparison.word_vectors import encoder_vectors

RESULTS = Path("runs/experiment")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = parser_for(__doc__)
    parser.add_argument("--model", action="append", metavar="NAME|FILE", help="repeatable")
    parser.add_argument("--data", type=Path, metavar="FILE", help="uses with a column 'sense'")
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"default: {RESULTS}/<data name>")
    parser.add_argument("--vectors", type=Path, metavar="FILE", help="for DETM-DWSI_i")
    parser.add_argument("--lm", action="store_true", help="add onset with its language model")
    parser.add_argument("--encoder", action="store_true", help="add onset with the text encoder")
    parser.add_argument("--ablation", action="store_true", help="add onset with parts taken away")
    parser.add_argument("--example", metavar="TARGET", help="for Table 1 and Figure 1")
    parser.add_argument("--refit", action="store_true", help="do not reuse earlier runs")
    parser.add_argument("--seed", type=at_least(0), default=0)
    options = parser.parse_args(arguments)
    given = list(dict.fromkeys(options.model or []))
    options.files = [Path(name) for name in given if name.endswith(".py")]
    options.model = {name for name in given if not name.endswith(".py")} or {"all"}
    if unknown := options.model - {*systems.BY_MODEL, "all"}:
        parser.error(
            f"--model is {', '.join(systems.BY_MODEL)}, all or a .py file, not {min(unknown)}"
        )
    if len({path.name.lower() for path in options.files}) < len(options.files):
        parser.error("two model files have one name")
    if "all" in options.model:
        options.model |= systems.BY_MODEL.keys() - {"detm-paper"}  # far slower than the rest
    if options.vectors and "detm" not in options.model:
        parser.error("--vectors needs --model detm or all")
    if options.vectors and not options.vectors.is_file():
        parser.error(f"{options.vectors}: no such file of vectors")
    return options


def choose_systems(
    options: argparse.Namespace, data: Dataset, inputs: Path
) -> tuple[list[System], list[str]]:
    """The systems, and what the reader should know about them."""
    wanted = {
        *options.model,
        *(["onset"] if options.lm or options.encoder or options.ablation else []),
    }
    chosen, notes = list(map(systems.of_file, options.files)), []
    for model in (model for model in systems.BY_MODEL if model in wanted):
        chosen += systems.BY_MODEL[model]
        if model == "detm":
            vectors, note = word_vectors(options.vectors, data, inputs)
            chosen += [systems.with_vectors(vectors)] if vectors else []
            notes.append(note)
    if options.lm:
        chosen.append(systems.WITH_LM)
    if options.encoder:
        Encoder()  # if it is unavailable, say so before the other systems train
        chosen.append(systems.WITH_ENCODER)
    return chosen + (systems.ablations(inputs) if options.ablation else []), notes


def word_vectors(given: Path | None, data: Dataset, inputs: Path) -> tuple[Path | None, str]:
    if given:
        return given, f"DETM-DWSI_i uses the word vectors of {given.name}."
    try:
        encoder = Encoder()
    except InputError as error:
        return None, f"DETM-DWSI_i is skipped, since no --vectors were given. {error}"
    note = f"DETM-DWSI_i uses word vectors from {encoder.name}, not the paper's BioWordVec."
    return encoder_vectors(encoder, data.inputs, inputs), note


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse(arguments)
    data = read_dataset(options.data)
    example = data.example(options.example)
    out = options.out or RESULTS / data.name
    (out / "inputs").mkdir(parents=True, exist_ok=True)
    chosen, notes = choose_systems(options, data, out / "inputs")
    print(data.describe(), *notes, sep="\n", flush=True)

    results, failed = [], False
    for system in chosen:
        training = train(system, data.inputs, out, options.seed, options.refit)
        results.append(outcome := outcomes.of_model(system, training, data.targets, example))
        how = "reused" if training.reused else "fitted"
        print(f"{system.name} {how}: V-measure {outcome.scores['v_measure_mean']:.3f}", flush=True)
        verdicts = training.run.tables["targets"].drop_nulls("verdict").remove(verdict="healthy")
        for verdict, names in verdicts.group_by("verdict").agg("target").sort("verdict").rows():
            notes.append(f"Verdict '{verdict}' for {system.name}: {', '.join(names)}.")
        if unfitted := outcome.scores["unfitted_targets"]:
            failed |= any(training.run.target(name).status == "failed" for name in unfitted)
            notes.append(f"Not fitted by {system.name}, so not scored: {', '.join(unfitted)}.")
    scored = {name for outcome in results for name in outcome.senses["target"]}
    fitted = {name: target for name, target in data.targets.items() if name in scored}
    results += outcomes.of_baselines(fitted, example)

    text = "\n\n".join([data.describe(), summary.markdown(results), *notes]) + "\n"
    (out / "summary.md").write_text(text, encoding="utf-8")
    print(f"\n{text}")
    if left_out := write_results(out, results, data.targets, example):
        print(f"Left out, for want of dated uses: {', '.join(left_out)}")
    print(f"Tables and figures are in {out}")
    if failed:
        sys.exit(1)


if __name__ == "__main__":
    run_command(main)

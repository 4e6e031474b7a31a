"""`dwsi evaluate`."""

import json as json_module
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dwsi_ppl.cli.display import show
from dwsi_ppl.cli.runs import Json

_PLAIN = (
    "semeval_bcubed_f1",
    "semeval_spearman",
    "semeval_f1",
    "spearman",
    "ranked_targets",
    "targets",
    "uses",
)


def evaluate(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="One run, or several to compare.")],
    gold: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of id and sense.  [default: the input's labels]"),
    ] = None,
    graded: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of target and graded change, for Spearman's rho."),
    ] = None,
    json: Json = False,
) -> None:
    """Score runs against gold senses, with the paper's measures."""
    from dwsi_ppl.api.scoring import scored
    from dwsi_ppl.eval.scores import significance

    results = {str(run): scored(run, gold, graded) for run in runs}
    scores = {name: result.scores for name, result in results.items()}
    tests = [
        {"first": a, "second": b, "p": significance(results[a].senses, results[b].senses)}
        for a, b in combinations(results, 2)
        if len(results[a].senses) and len(results[b].senses)
    ]
    if json:
        whole = scores[str(runs[0])] if len(runs) == 1 else {"runs": scores, "wilcoxon": tests}
        print(json_module.dumps(whole, indent=1))
        return

    columns = [_column(each) for each in scores.values()]
    names = dict.fromkeys(name for column in columns for name in column)
    show(["score", *scores], ([name, *(column.get(name) for column in columns)] for name in names))
    print("In brackets: the score's 90% interval, for other uses of the same senses.")
    for name, each in scores.items():
        if each.get("unlabelled_uses"):
            low, high = each["intervals"]["accuracy"]
            print(
                f"If the labelled uses are a random sample, {each['accuracy']:.0%} of all uses of "
                f"their words have the right sense in {name} (90% interval: {low:.0%} to "
                f"{high:.0%}). The other scores describe the sample, and a small one flatters."
            )
    if tests:
        show(
            ["run", "against", "p"],
            (list(test.values()) for test in tests),
            "Wilcoxon test of F1 by sense",
        )
    for name, each in scores.items():
        if each.get("unfitted_targets"):
            print(
                f"Not scored in {name}, as they have no fit: {', '.join(each['unfitted_targets'])}"
            )


def _column(scores: dict[str, Any]) -> dict[str, Any]:
    return {
        **{
            name: f"{scores[name]:.3f} [{low:.3f}, {high:.3f}]"
            for name, (low, high) in scores.get("intervals", {}).items()
        },
        **{f"f1, rank {rank}": value for rank, value in scores.get("f1_by_rank", {}).items()},
        **{name: scores[name] for name in _PLAIN if name in scores},
    }

"""What does a swapped prior cost? Fits edited copies of the onset model beside the model itself.

python experiments/swaps.py --data FILE

It prints each one's V-measure and warm time on FILE, which needs a column 'sense'.
"""

import inspect
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import dwsi_ppl
from dwsi_ppl.errors import InputError
from dwsi_ppl.models import onset
from experiments.command import parser_for, run_command

SWAPS = {
    "A hyperprior on the drift": ("step = DRIFT /", 'step = sample("drift", Weibull(1.0, 2.0)) /'),
    "A log-uniform rise": ("Weibull(RISE, 0.5)", "LogUniform(0.01, 0.2)"),
    "A Student-t walk": (
        'sample("walk", RandomWalk(DRIFT, step, data.periods[:, None] & data.senses))',
        'sample("steps", StudentT(3.0, 0.0, step).expand('
        "(len(data.periods), len(data.senses))).to_event(2)).cumsum(0)",
    ),
    "Pitman-Yor sticks": (
        "Beta(1.0, NEW_SENSE)",
        "Beta(0.75, NEW_SENSE + 0.25 * jnp.arange(1, len(data.senses) + 1))",
    ),
}


def swapped(old: str, new: str, path: Path) -> Path:
    """A copy of the onset model's file with one edit."""
    story = inspect.getsource(onset)
    if story.count(old) != 1:
        raise InputError(f"{onset.__file__} no longer has '{old}' once")
    imports = "from numpyro.distributions import StudentT\n"
    path.write_text(story.replace(old, new) + imports, encoding="utf-8")
    return path


def row(name: str, data: Path, options: dict[str, object]) -> str:
    options = options | {"lm": False}  # The edits then show against the words alone.
    for _ in ("cold", "warm"):
        began = time.perf_counter()
        fit = dwsi_ppl.fit(data, **options)  # type: ignore[arg-type]
    seconds, score = time.perf_counter() - began, dwsi_ppl.evaluate(fit)["v_measure_mean"]
    return f"| {name} | {score:.3f} | {seconds:.1f} s |"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="FILE")
    data = parser.parse_args().data
    print("| Edit | V-measure | Time |\n|---|---|---|")
    print(row("None", data, {}), flush=True)
    print(row("`--inference gradient`", data, {"inference": "gradient"}), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, edit in SWAPS.items():
            model = swapped(*edit, Path(folder, "edited.py"))
            print(row(name, data, {"model": model}), flush=True)


if __name__ == "__main__":
    run_command(main)

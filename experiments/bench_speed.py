"""Our models beside tomotopy and gensim: whole commands, on the same tokens and all cores.

python experiments/bench_speed.py --data FILE [--systems hdp,tomotopy-hdp] [--cache cold]

The peers need the `bench` extra. They run first, so that our rows can be compared with theirs.
A short untimed pilot decides whether tomotopy is faster with threads or a process per core.
"""

import json
import platform
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import joblib

from dwsi_ppl.corpus.gather import gather
from dwsi_ppl.corpus.options import ReadOptions
from dwsi_ppl.errors import InputError
from dwsi_ppl.store.about import About
from experiments.command import parser_for, run_command
from experiments.labelled import labelled_targets
from experiments.speed.process import CommandFailed, run_python
from experiments.speed.samplers import PEERS
from experiments.speed.trials import Targets, Trial, our_trial, peer_trial

OUR_SENSES = {"hdp": "auto", "neo": "gold", "onset": "auto", "scan": "gold", "detm": "gold"}
SYSTEMS = [*PEERS, *OUR_SENSES]
DYNAMIC = {"tomotopy-dtm", "scan", "detm"}  # their words drift, so they are compared apart
PHASES = ("reading", "fitting", "compiling")
COLUMNS = (
    "System",
    "Run",
    "Whole command",
    "Speed / tomotopy's",
    "Peers' time to this V",
    "Peak memory",
    "V-measure",
    "Macro F1",
    *(phase.capitalize() for phase in PHASES),
    "Writing and start-up",
    "Fit outside programs",
    "Calls",
    "Moved",
    "Programs",
)
NOTES = """
scan and detm are compared with tomotopy-dtm, and the others with tomotopy-hdp. Those three and neo
are given the gold number of senses. Compiling is summed over threads, and lies inside fitting.
The last columns are of compiled programs: the part of the cores' fitting time, or an accelerator's,
that is not spent running them; their calls; the bytes of their arguments and results; their number.
Peers' times leave out the scoring at checkpoints. Memory is summed over a command's processes."""


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return f"{found[1] if found else platform.machine()}, {joblib.cpu_count()} cores"


def trials(name: str, data: Path, targets: Targets, cache: str) -> Iterator[Trial]:
    if name in PEERS:
        yield peer_trial(name, data, targets)
    elif cache == "warm":
        yield our_trial(name, OUR_SENSES[name], data, targets, None, "existing cache")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for state in ("cold", "warm") if cache == "both" else ("cold",):
                yield our_trial(
                    name, OUR_SENSES[name], data, targets, Path(scratch), f"{state} cache"
                )


def cells(name: str, trial: Trial, peers: Mapping[str, Trial]) -> list[str]:
    final = trial.final
    tomotopy = peers.get("tomotopy-dtm" if name in DYNAMIC else "tomotopy-hdp")
    rivals = [p for p in peers if name not in PEERS and (p in DYNAMIC) == (name in DYNAMIC)]
    catching_up = [
        f"{peer} {'not reached' if seconds is None else _time(seconds)}"
        for peer in rivals
        for seconds in [peers[peer].seconds_to(final.v_measure)]
    ]
    return [
        name,
        trial.how,
        _time(final.seconds),
        f"{tomotopy.final.seconds / final.seconds:.2f}x" if tomotopy else "-",
        "; ".join(catching_up) or "-",
        f"{trial.peak_bytes / 1e9:.2f} GB",
        f"{final.v_measure:.3f}",
        f"{final.macro_f1:.3f}",
        *(_our_cells(final.seconds, trial.about) if trial.about else []),
    ]


def _our_cells(whole: float, about: About) -> list[str]:
    seconds, work = about.seconds, about.device_work
    rest = whole - seconds["reading"] - seconds["fitting"]
    return [
        *map(_time, [*(seconds[phase] for phase in PHASES), rest]),
        f"{1 - seconds['running'] / work['at_once'] / seconds['fitting']:.0%}",
        f"{work['calls']:,}",
        f"{work['bytes'] / 1e9:.1f} GB",
        str(work["programs"]),
    ]


def _time(seconds: float) -> str:
    return f"{seconds:,.1f} s"


def print_row(row: Iterable[str]) -> None:
    padded = [*row, *["-"] * len(COLUMNS)][: len(COLUMNS)]
    print(f"| {' | '.join(padded)} |", flush=True)


def print_machine(data: Path) -> None:
    try:
        limit = json.loads(run_python(["-m", "experiments.speed.limit", data]).output)
    except CommandFailed as error:
        raise InputError(f"{data}: no pass over its tokens could be timed ({error})") from None
    tokens, seconds = limit["tokens"], limit["seconds"]
    print(f"{data.name}: {tokens:,} tokens. CPU: {processor()}. Our device: {limit['device']}.")
    print(
        f"The limit, one bare gather and scatter-add with 16 senses: {seconds:.3g} s, "
        f"or {tokens / seconds / 1e6:,.0f} M tokens/s.\n"
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--data", type=Path, required=True, help="uses with a column 'sense'")
    parser.add_argument("--systems", default=",".join(SYSTEMS), help="default: %(default)s")
    parser.add_argument(
        "--cache",
        choices=["both", "cold", "warm"],
        default="both",
        help="of compiled programs. warm alone uses yours, which an earlier fit must have filled",
    )
    options = parser.parse_args(arguments)
    wanted = {name.strip() for name in options.systems.split(",")}
    if unknown := wanted - {*SYSTEMS}:
        parser.error(f"--systems takes {', '.join(SYSTEMS)}, not '{min(unknown)}'")
    with gather(options.data, ReadOptions()) as corpus:
        targets = labelled_targets(corpus)
    data = options.data.resolve()

    print_machine(data)
    print_row(COLUMNS)
    print_row("---" for _ in COLUMNS)
    peers: dict[str, Trial] = {}
    failed = False
    for name in filter(wanted.__contains__, SYSTEMS):
        if name in PEERS and not find_spec(PEERS[name].package):
            print_row([name, f"skipped: {PEERS[name].package} needs the bench extra"])
            continue
        try:
            for trial in trials(name, data, targets, options.cache):
                if name in PEERS:
                    peers[name] = trial
                print_row(cells(name, trial, peers))
        except CommandFailed as error:
            failed = True
            print_row([name, f"failed with {error}"])
    print(NOTES)
    if failed:
        sys.exit(1)


if __name__ == "__main__":
    run_command(main)

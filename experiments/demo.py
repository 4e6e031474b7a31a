"""`make demo`: the senses of a few words in the State of the Union addresses, and their report."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import dwsi_ppl
from dwsi_ppl.cli.display import show_senses
from experiments import addresses

CHANGED, CONTROLS = ("security", "space", "energy", "intelligence"), ("liberty", "navy")
RUN = Path("runs/demo")


def main() -> None:
    fit = dwsi_ppl.fit(
        addresses.documents(),
        targets=[*CHANGED, *CONTROLS],
        out=RUN,
        overwrite=True,
        progress=True,
    )
    show_senses(fit.senses)
    print(
        f"{' and '.join(CONTROLS)} are controls: their meaning held, so they should have no onset."
    )
    fit.report(RUN / "report.html", title="Word senses in the State of the Union addresses")
    print(f"Open the report: {RUN / 'report.html'}")


if __name__ == "__main__":
    main()

"""Planted senses in really dated text: are they found, and dated?

python experiments/planted.py [--no-lm] [--seeds 2 3 4]      # plants them in the addresses
python experiments/planted.py FOLDER... --within 2 [--no-lm]  # scores them where they were planted
python experiments/planted.py ... --reversed                  # years run backwards: scores losses

A steady word is given a sense by taking over the uses of another, from the start or from some year.
A folder has corpus.jsonl, gold.tsv (id, target, sense: the word that really stood there) and
cases.tsv (target, donor, onset: the last two are empty where they do not apply).
"""

import sys
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd

import dwsi_ppl
from experiments import addresses
from experiments.command import add_lm_flags, at_least, parser_for, run_command


class Planted(NamedTuple):
    documents: pd.DataFrame | Path
    gold: pd.DataFrame
    cases: pd.DataFrame
    mirror: int | None = None  # If it is given, each document is dated this number less its year.

    @classmethod
    def read(cls, folder: Path) -> "Planted":
        tables = (pd.read_csv(folder / f"{name}.tsv", sep="\t") for name in ("gold", "cases"))
        return cls(folder / "corpus.jsonl", next(tables), next(tables))

    def reversed(self) -> "Planted":
        """The planted senses now die."""
        documents = self.documents
        if isinstance(documents, Path):
            documents = pd.read_json(documents, lines=True, dtype={"id": str}, convert_dates=False)
        mirror = int(documents["year"].min() + documents["year"].max())
        return self._replace(
            documents=documents.assign(year=mirror - documents["year"]), mirror=mirror
        )


def plant(documents: pd.DataFrame, words: list[str], seed: int) -> Planted:
    """Of every five words, two make a late pair, two a pair throughout, and one stays alone."""
    documents = documents.reset_index(drop=True).assign(id=lambda frame: frame.index.astype(str))
    rng, years = np.random.default_rng(seed), documents["year"]
    uses, cases = dwsi_ppl.read_uses(documents, targets=words), []
    uses["sense"] = uses["target"]
    for five in rng.permutation(words)[: len(words) // 5 * 5].reshape(-1, 5).tolist():
        late = round(years.min() + np.ptp(years) * rng.uniform(0.3, 0.8))
        for host, donor, start in (*five[:2], late), (*five[2:4], years.min()):
            taken = (uses["sense"] == donor) & (uses["year"] >= start)
            uses.loc[taken, "target"] = host
            texts = documents.loc[years >= start, "text"]
            documents.loc[texts.index, "text"] = texts.str.replace(
                rf"(?i)\b{donor}\b", host, regex=True
            )
            cases.append((host, donor, uses["year"][taken].min() if start == late else np.nan))
        cases.append((five[4], None, np.nan))
    document = uses["id"].str.partition(":")[0]
    uses["id"] = document + ":" + (uses.groupby([document, "target"]).cumcount() + 1).astype(str)
    table = pd.DataFrame(cases, columns=["target", "donor", "onset"])
    return Planted(documents, uses[["id", "target", "sense"]], table)


def senses_of(fit: dwsi_ppl.Fit, planted: Planted) -> pd.DataFrame:
    """Where the years were reversed, losses take the place of onsets, in the true years."""
    senses, mirror = fit.senses, planted.mirror
    if mirror is None:
        return senses
    return senses.assign(
        late_probability=senses["loss_kind"].fillna("") != "",
        onset_probability=senses["loss_probability"],
        onset_year=mirror - senses["loss_year"],
        onset_low=mirror - senses["loss_high"],
        onset_high=mirror - senses["loss_low"],
    )


def late_clusters(fit: dwsi_ppl.Fit, planted: Planted) -> pd.DataFrame:
    """With their cases. One is `planted` if its target gained a sense that has most of its uses."""
    gold = planted.gold[["id", "target", "sense"]].rename(columns={"sense": "word"})
    uses = fit.assignments.merge(gold)
    purity = (uses["word"] != uses["target"]).groupby([uses["target"], uses["sense"]]).mean()
    late = senses_of(fit, planted).query("late_probability >= 0.5 or onset_year.notna()")
    late = late.merge(planted.cases, on="target").join(
        purity.rename("purity"), on=["target", "sense"]
    )
    return late.assign(planted=late["onset"].notna() & (late["purity"] > 0.5))


def first_use_ranks(fit: dwsi_ppl.Fit, planted: Planted) -> pd.Series:
    """For each planted sense that has a cluster, the best rank of a use of its first year."""
    cases = planted.cases.dropna(subset="onset")[["target", "donor"]]
    gold = planted.gold[["id", "target", "sense"]].rename(columns={"sense": "word"})
    uses = fit.assignments.merge(gold).merge(cases)
    uses["is_planted"] = uses["word"] == uses["donor"]
    clusters = uses.groupby(["target", "sense"])["is_planted"].agg(["mean", "sum"])
    largest = clusters.query("mean > 0.5").sort_values("sum").reset_index().groupby("target").last()
    firsts = uses[uses["is_planted"]]
    firsts = firsts[firsts["year"] == firsts.groupby("target")["year"].transform("min")]
    listed = fit.uses(earliest=True).merge(firsts[["target", "id"]])
    listed = listed[listed["candidate_for"] == listed["target"].map(largest["sense"])]
    return listed.groupby("target")["rank"].min().reindex(largest.index)


def score(fit: dwsi_ppl.Fit, planted: Planted, within: int) -> dict[str, float]:
    """A claim is right if its sense is mostly planted uses, and its year is near enough."""
    cases, gold = planted.cases.set_index("target"), planted.gold[["id", "target", "sense"]]
    claims = late_clusters(fit, planted).dropna(subset="onset_year")
    found = claims[claims["planted"]]
    right = found[(found["onset_year"] - found["onset"]).abs() <= within]["target"].nunique()
    pairs, late = cases["donor"].notna(), cases["onset"].notna()
    opposite = fit.senses.dropna(subset="onset_year" if planted.mirror else "loss_year")
    labelled = gold[gold["target"].isin(cases.index[pairs])]
    return {
        "V-measure": dwsi_ppl.evaluate(fit, gold=labelled)["v_measure_mean"],
        "senses of plain words": fit.targets.set_index("target")["senses"][~pairs].mean(),
        "F1": 2 * right / (late.sum() + len(claims)),
        "steady words with a claim": cases.index[~late].isin(claims["target"]).mean(),
        "with the opposite claim": cases.index[~late].isin(opposite["target"]).mean(),
        "covered": found["onset"]
        .between(found["onset_low"], found["onset_high"])
        .astype(float)
        .mean(),
        "median width": (found["onset_high"] - found["onset_low"]).astype(float).median(),
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    add_lm_flags(parser)
    parser.add_argument("--seeds", nargs="+", type=at_least(0), default=[2, 3, 4])
    parser.add_argument("--within", type=at_least(0), default=10, help="years")
    parser.add_argument("--reversed", action="store_true")
    options, rows, clusters = parser.parse_args(), {}, []
    for source in options.folders or options.seeds:
        planted = (
            Planted.read(source)
            if options.folders
            else plant(addresses.documents(), addresses.UNSEEN_CONTROLS, source)
        )
        planted = planted.reversed() if options.reversed else planted
        targets = planted.cases["target"].tolist()
        fit = dwsi_ppl.fit(planted.documents, targets=targets, lm=options.lm, progress=True)
        rows[str(source)] = score(fit, planted, options.within)
        if not options.reversed:
            ranks = first_use_ranks(fit, planted)
            rows[str(source)] |= {
                "with a cluster": len(ranks),
                "first use in ten": (ranks <= 10).sum(),
            }
        clusters.append(late_clusters(fit, planted))
    table = pd.DataFrame(rows)
    print(table.assign(mean=table.mean(axis=1)).T.round(3).to_string())
    late = pd.concat(clusters, ignore_index=True)
    bins = pd.cut(late["onset_probability"], [0, 0.1, 0.5, 0.9, 1], include_lowest=True)
    print(late.groupby(bins, observed=False)["planted"].agg(planted="sum", late="size"))


if __name__ == "__main__":
    run_command(main)

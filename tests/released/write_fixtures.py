"""Writes surface.json and format2/*.tar.xz, with the code of release 0.2.0 (commit 4515b66).

Unpack that commit into a folder RELEASE, and run from the root of this repository:

    PYTHONPATH=RELEASE:. python tests/released/write_fixtures.py

The archives stand for what users have saved, so one that exists is never written again. Each has:

    run/                  the run folder
    expected.json         what the release gave for it; see results.py
    new.tsv, undated.tsv  held-out uses
    other files           its input and models, which the run names by relative paths

All the text is invented.
"""

import contextlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

import dwsi_ppl
from dwsi_ppl import acronyms
from dwsi_ppl.cli import main
from tests import small_language, topical
from tests.acronyms import toys
from tests.features import checkpoints
from tests.planted import planted, rising
from tests.released import results, surface

HERE = Path(__file__).resolve().parent
SMALL = {"out": "run", "restarts": 2}
YEARS = range(2000, 2004)

OWN_MODEL = '''"""NEO with a prior on the words that is not conjugate. It fails on one period."""

import jax.numpy as jnp
from numpyro import plate, sample
from numpyro.distributions import Gamma

from dwsi_ppl.models import LogisticNormal, MaskedDirichlet, OneSense, Options

OPTIONS = Options(window=4, temperature=2.0)


def model(data):
    smoothing = sample("smoothing", Gamma(2.0, 2.0))
    spread = sample("spread", Gamma(4.0, 2.0)) * jnp.where(data.periods.sum() > 1, 1, jnp.nan)
    with plate("periods", len(data.periods)):
        shares = sample("shares", MaskedDirichlet(smoothing, data.senses))
    with plate("senses", len(data.senses)):
        word_probs = sample("word_probs", LogisticNormal(0.0, spread, data.vocabulary))
    with plate("uses", len(data.words)):
        sample("words", OneSense(data, shares[data.period], word_probs), obs=data.words)
'''


def write(uses, name="uses.tsv"):
    uses.to_csv(name, sep="\t", index=False)
    return name


def write_held_out(uses):
    """Adds a use with no known word, one of another target, and one from after the run's span."""
    time = "date" if "date" in uses else "year"
    first = uses.head(1)
    odd = [
        first.assign(id="no-known-word", left="qqq", right="zzz"),
        first.assign(id="of-no-target", target="stranger", word="stranger"),
        uses.tail(1).assign(id="future", **{time: "2030-01-15" if time == "date" else 2030}),
    ]
    uses = pd.concat([uses, *odd]).drop(columns="sense", errors="ignore")
    write(uses, "new.tsv")
    write(uses.drop(columns=time), "undated.tsv")


def write_later(shares, uses, seed):
    """More input, for the tests to extend a run with."""
    later = planted(shares, uses, years=range(2010, 2015), purity=0.9, seed=seed)
    return write(later.assign(id=f"later{seed}-" + later["id"]), f"later{seed}.tsv")


def two_senses(**options):
    """Writes the held-out uses, and returns the others."""
    write_held_out(planted([0.6, 0.4], 20, seed=9, **options))
    return planted([0.6, 0.4], 100, purity=0.9, **options)


def ids_of(uses, gold, count):
    return uses.loc[uses["sense"] == gold, "id"].head(count).tolist()


def sense_of(fit, use):
    return int(fit.assignments.set_index("id")["sense"][use])


def table():
    """A late sense, groups, reprints, bad rows, carried columns, a skipped target and a title."""
    late = planted(rising(10, 5, 0.6), 150, purity=0.9)
    steady = planted([1.0], 60, target="café", seed=1)
    rare = planted([1.0], 4, target="rare", seed=2)
    reprints = late.head(3).assign(id=["copy-0", "copy-1", "copy-2"], year=2008)
    unknown = late.head(1).assign(id="no-known-word", left="xxx", right="yyy")
    bad = late.head(1).assign(id="bad", year="some day")
    uses = pd.concat([late, steady, rare, reprints, unknown, bad], ignore_index=True)
    rng = np.random.default_rng(0)
    uses["party"] = rng.choice(["red", "blue", ""], len(uses), p=[0.5, 0.4, 0.1])
    uses["page"] = rng.integers(1, 99, len(uses))
    uses["remark"] = rng.choice(["=1+1", "naïve", ""], len(uses))
    uses["document"] = [f"{year}-{rng.integers(12)}" for year in uses["year"]]
    write(uses.sample(frac=1, random_state=0).sort_values("id", key=lambda ids: ids != "word-0"))
    dwsi_ppl.fit("uses.tsv", group="party", skip_bad_rows=True, **SMALL)
    command("report", "run", "--title", "A title of my own")
    others = [planted([1.0], 3, target=target, seed=9) for target in ("café", "rare")]
    write_held_out(pd.concat([planted([0.5, 0.5], 20, seed=9), *others]))


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(arguments))
    assert stop.value.code == 0


def months():
    """Periods of a month, with groups, and with settings other than the defaults."""

    def by_month(uses):
        dates = [f"2020-{year - 1999:02}-{n % 28 + 1:02}" for n, year in enumerate(uses["year"])]
        return uses.drop(columns="year").assign(date=dates)

    uses = by_month(planted(rising(10, 5, 0.6), 150, purity=0.9))
    uses["party"] = np.random.default_rng(0).choice(["red", "blue"], len(uses))
    settings = {"seed": 3, "granularity": 1.5, "keep_reprints": True, "inference": "collapsed"}
    dwsi_ppl.fit(write(uses), period="month", group="party", **settings, **SMALL)
    write_held_out(by_month(planted([0.5, 0.5], 20, seed=9)))


def documents():
    """`discover --fit`: a ranking, word counts, the corpus's own language model, a calibration."""

    def texts(count, seed):
        frame = topical.documents(count, seed)
        longer = frame["text"].str.replace(r"\b([a-z]{3})\b", r"\1ix", regex=True)
        return frame.assign(text=longer)  # a word of three letters cannot calibrate

    with pytest.MonkeyPatch.context() as patch:
        small_language.scale_down(patch)
        dwsi_ppl.discover(write(texts(600, 0), "texts.tsv"), out="run", fit=1)
    Path("texts.tsv").unlink()
    about = json.loads(Path("run/run.json").read_text())
    assert {"company", "ranking", "word_counts"} <= about["corpus"].keys()
    assert about["rules"]["calibration"]["late_clusters"]
    uses = dwsi_ppl.read_uses(texts(40, 9), targets=list(about["targets"]))
    write_held_out(uses[["id", "target", "year", "left", "word", "right"]])


def write_language_model():
    """A tiny DistilBERT whose guesses are the letters of the same half as those in the context."""
    path = checkpoints.write_transformer(Path("lm"), "distilbert") / "model.safetensors"
    tensors = {name: 0.02 * values for name, values in load_file(path).items()}
    for name, values in tensors.items():
        if "norm.weight" in name.lower():
            values[:] = 1
        elif name.endswith(("v_lin.weight", "out_lin.weight", "vocab_transform.weight")):
            values += 3 * np.eye(checkpoints.WIDTH)
    embeddings = tensors["distilbert.embeddings.word_embeddings.weight"]
    for number, letter in enumerate("bcdefghi"):
        embeddings[checkpoints.WORDS.index(letter), [number // 4, 2 + number % 4]] += 1.5, 0.5
    save_file(tensors, path)
    return "lm"


def with_letters(uses):
    """Puts words that the tiny language model knows beside the target."""
    rng, letters = np.random.default_rng(len(uses)), {"gold0": list("bcde"), "gold1": list("fghi")}

    def drawn():
        return [" ".join(rng.choice(letters[sense], 5)) for sense in uses["sense"]]

    return uses.assign(left=uses["left"] + " " + drawn(), right=drawn() + (" " + uses["right"]))


def pretrained():
    """A language model and an encoder, with senses seeded by a gloss and by an example."""
    uses = with_letters(planted([0.6, 0.4], 100, purity=0.9))
    words = sorted(set(" ".join(uses["left"] + " " + uses["right"]).split()))
    vectors = np.random.default_rng(0).normal(size=(len(words), 24))
    toys.write_encoder(Path("encoder"), dict(zip(words, vectors, strict=True)))
    fit = dwsi_ppl.fit(write(uses), lm=write_language_model(), encoder="encoder", **SMALL)
    seeds = [
        {"sense": "early letters", "gloss": "b c d e words0w0 words0w1 words0w2"},
        {"sense": "late letters", "example": "words1w0 words1w1 f g word h i words1w2"},
    ]
    fit.seed(pd.DataFrame(seeds).assign(target="word", id=None)).save("run")
    write_held_out(with_letters(planted([0.6, 0.4], 20, seed=9)))


def hdp_substitutes():
    """A language model's substitutes are the words."""
    uses = with_letters(planted([0.6, 0.4], 100, years=YEARS))
    dwsi_ppl.fit(write(uses), model="hdp", lm=write_language_model(), window=3, **SMALL)
    write_held_out(with_letters(planted([0.6, 0.4], 20, years=YEARS, seed=9)))


def hdp_merged():
    """Undated uses. Three senses are merged into two, and a dictionary names one."""
    uses = planted([0.45, 0.3, 0.25], 150, target="CNN", purity=0.9).drop(columns="year")
    for word, meant in {"cnns0w0": "convolutional", "cnns0w1": "neural"}.items():
        uses["left"] = uses["left"].str.replace(rf"\b{word}\b", meant, regex=True)
    expansions = {"CNN": ["convolutional neural network", "condensed nearest neighbour"]}
    dictionary = toys.write_json(Path("dictionary.json"), expansions)
    fit = dwsi_ppl.fit(write(uses), model="hdp", senses=2, dictionary=dictionary, **SMALL)
    assert fit.to_arviz("CNN").constant_data.sizes["component"] > len(fit.senses)
    assert fit.senses["name_probability"].notna().any()
    write_held_out(planted([0.4, 0.3, 0.3], 20, target="CNN", seed=9))


def neo_nuts():
    uses = two_senses(years=YEARS)
    dwsi_ppl.fit(write(uses), model="neo", senses="gold", inference="nuts", **SMALL)


def scan():
    """Also periods of two years with a gap, forms of a target, and other ways to read."""
    uses = two_senses(years=[2000, 2001, 2002, 2003, 2006, 2007])
    reading = {"stop_words": ["anyw0"], "tokenised": True, "case_sensitive": True}
    settings = {"senses": 2, "period": 2, "window": 3, "max_senses": 8, "max_steps": 2000}
    dwsi_ppl.fit(write(uses), model="scan", targets="word|words", **reading, **settings, **SMALL)


def detm_vectors():
    """The vectors also cover words that only the held-out uses have."""
    rng, lines = np.random.default_rng(0), []
    for axis, stem in enumerate(["words0", "words1", "any"]):
        for rank in range(40):
            vector = np.eye(6)[axis] + rng.normal(0, 0.3, 6)
            lines.append(f"{stem}w{rank} {' '.join(f'{value:.3f}' for value in vector)}\n")
    (vectors := Path("words.vec")).write_text("".join(lines))
    dwsi_ppl.fit(write(two_senses(years=YEARS)), model="detm", senses=2, vectors=vectors, **SMALL)
    manifest = Path("run/run.json")
    manifest.write_text(manifest.read_text().replace(str(vectors.resolve()), vectors.name))


def own_model():
    """A user's model file, whose words take gradient steps, and a target on which it fails."""
    Path("my_model.py").write_text(OWN_MODEL)
    uses = pd.concat([two_senses(years=YEARS), planted([1.0], 100, target="once", years=[2000])])
    fit = dwsi_ppl.fit(write(uses), model="my_model.py", senses=2, **SMALL)
    assert fit.targets["status"].tolist() == ["ok", "failed"]


def judged():
    """`word` has names, a merge, a move and a drop. `other` has seeds and a split."""
    word = planted([0.3, 0.25, 0.25, 0.2], 150, purity=0.9)
    other = planted([0.35, 0.3, 0.35], 150, target="other", purity=0.9, seed=1)
    for side in ("left", "right"):  # two senses that differ in just one word, so they are lumped
        other[side] = other[side].str.replace(r"others1w(?!1\b)", "others0w", regex=True)
    fit = dwsi_ppl.fit(write(pd.concat([word, other])), out="run")
    first, second, third, fourth = (sense_of(fit, ids_of(word, f"gold{n}", 1)[0]) for n in range(4))
    fit = fit.move("word", ids_of(word, "gold0", 1), second).rename("word", first, "first")
    fit = fit.merge("word", [second, third]).rename("word", min(second, third), "merged")
    fit = fit.drop("word", fourth)
    fit = fit.split("other", sense_of(fit, ids_of(other, "gold0", 1)[0]))
    seeds = pd.DataFrame({"target": "other", "id": ids_of(other, "gold2", 5), "sense": "seeded"})
    fit.seed(seeds).save("run")
    write_later([0.3, 0.25, 0.25, 0.2], 40, seed=1)
    held_out = [planted([0.25] * 4, 20, seed=9), planted([0.3] * 3, 10, target="other", seed=9)]
    write_held_out(pd.concat(held_out))


def extended():
    """More input has added a sense, which is the largest and yet has the last id."""
    uses = write(planted([0.6, 0.4], 80, purity=0.9))
    dwsi_ppl.fit(uses, out="run").rename("word", 2, "second").save("run")
    fit = dwsi_ppl.fit([uses, write_later([0.1, 0.1, 0.8], 80, seed=1)], out="run")
    assert fit.senses["added"].tolist() == [False, False, True]
    write_later([0.4, 0.3, 0.3], 30, seed=2)
    write_held_out(planted([0.3] * 3, 20, seed=9))


def _format1_uses():
    uses = pd.read_csv(HERE / "format1/uses.tsv", sep="\t")
    write_held_out(uses.head(20))
    return write(uses)


def upgraded_in_place():
    """Format 1, judged and saved into its own folder. The target's file is still of format 1."""
    _format1_uses()
    shutil.copytree(HERE / "format1/hdp", "run")
    dwsi_ppl.load("run").rename("word", 2, "second").save("run")


def upgraded_copy():
    """Format 1, with a use moved, and saved into a new folder. Both fits are written anew."""
    _format1_uses()
    fit = dwsi_ppl.load(HERE / "format1/onset")
    moved = fit.assignments.query("sense == 1")["id"].head(1)
    fit.rename("word", 2, "second").move("word", moved, "second").save("run")


def acronym_models():
    """A model of each method, by each kind of vectors, and the answers of each."""
    from dwsi_ppl.acronyms import training
    from dwsi_ppl.features.vectors import write_vectors

    write_vectors(Path("words.vec"), toys.word_vectors())
    toys.write_encoder(Path("encoder"), toys.word_vectors())
    examples = toys.records(8)
    toys.write_json(Path("train.json"), examples[:26])  # GP's 2 examples are below the threshold
    unlisted = toys.record("unlisted", "GP", "grand prix", "result study", "anchor viewer poll")
    toys.write_json(Path("new.json"), [*toys.records(3, seed=1), unlisted])
    encoder, vectors = {"encoder": "encoder"}, {"vectors": "words.vec"}
    options = {
        "encoder": {"method": "encoder", **encoder},
        "encoder-none-of-these": {"method": "encoder", "none_of_these": True, **encoder},
        "frequent": {"method": "frequent"},
    }
    for method in ("nb", "svm", "knn", "cosine"):
        options[f"{method}-encoder"] = {"method": method, **encoder}
        options[f"{method}-vectors"] = {"method": method, **vectors}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "location", str)  # keeps paths relative
        patch.setattr(training, "has_encoder", lambda: False)  # so that one can have no vectors
        options["svm-words-alone"] = {"method": "svm"}
        models = {n: acronyms.train("train.json", toys.DICTIONARY, **o) for n, o in options.items()}
        models["dictionary-alone"] = acronyms.train(None, toys.DICTIONARY, **encoder)
    expected = {}
    for name, model in models.items():
        model.save(f"{name}.npz")
        expected[name] = {
            "method": model.method,
            "dictionary": model.dictionary,
            "predict": results.columns(model.predict("new.json")),
        }
    return expected


RUNS = [
    table,
    months,
    documents,
    pretrained,
    hdp_substitutes,
    hdp_merged,
    neo_nuts,
    scan,
    detm_vectors,
    own_model,
    judged,
    extended,
    upgraded_in_place,
    upgraded_copy,
]


def results_of_run():
    assert json.loads(Path("run/run.json").read_text())["format_version"] == 2
    fit = dwsi_ppl.load("run")
    return {
        "contents": results.contents(fit),
        "diagnostics": results.diagnostics(fit),
        "corrections": results.corrections(fit),
        "predict": results.on_new_uses(fit.predict, Path()),
        "score": results.on_new_uses(fit.score, Path()),
    }


def _without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def write_archive(make):
    archive = HERE / "format2" / f"{make.__name__}.tar.xz"
    if archive.exists():
        return
    archive.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        expected = make() or results_of_run()
        Path("expected.json").write_text(json.dumps(expected))
        Path("run/report.html").unlink(missing_ok=True)  # it embeds megabytes of JavaScript
        with tarfile.open(archive, "w:xz") as packed:
            for path in sorted(Path().iterdir()):
                packed.add(path, filter=_without_owner)


def write_surface():
    """A line for each command and each name."""
    if (path := HERE / "surface.json").exists():
        return

    def lines(entries):
        return ",\n".join(f" {json.dumps(key)}: {json.dumps(entries[key])}" for key in entries)

    commands, names = lines(surface.commands()), lines(surface.python_names())
    path.write_text(f'{{"commands": {{\n{commands}\n}}, "python": {{\n{names}\n}}}}\n')


if __name__ == "__main__":
    write_surface()
    for make in [*RUNS, acronym_models]:
        write_archive(make)

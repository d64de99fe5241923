"""The manual's tables of results. Each function makes one."""

from collections.abc import Callable
from statistics import fmean

from benchmarks.choice import choice
from benchmarks.markup import Sheet, contest, number, scores
from benchmarks.measure import Result
from benchmarks.paper_tables import SETS, TABLE_5, TABLE_7
from benchmarks.recipes import PAPER_BEST, SHORT_SETS, SIZES
from benchmarks.relatedness import CATEGORIES
from benchmarks.release import SUITES as RELEASE
from benchmarks.suite_tables import by_set, calibration, headline, summary
from benchmarks.tasks import SUITES as TASKS

_SET_NAMES = {"mr": "MR", "cr": "CR", "subj": "Subj", "trec": "TREC", "athr": "AthR"}
_SET_NAMES |= {"xgraph": "XGraph", "20news": "20 News", "rt2k": "RT-2k", "imdb": "IMDB"}

PEERS_ON_IMDB = {
    "TF-IDF + SVM": ("imdb", "TF-IDF baseline"),
    "TF-IDF + LR, C=30": ("imdb", "TF-IDF + LR, C=30"),
    "fastText": ("lgnr", "fastText, bigrams"),
    "gensim Doc2Vec + LR": ("doc2vec", "gensim Doc2Vec"),
    "PyTorch seq-CNN, 2 epochs": ("cnn", "imdb: PyTorch, 2 epochs"),
}
OURS_ON_IMDB = {
    "seq-CNN, 2 epochs": ("cnn", "imdb: seq-CNN, 2 epochs"),
    "TGNR + LR": ("imdb", "TGNR + LR"),
    "TGNR 1-3-grams + LR": ("imdb", "TGNR 1-3-grams + LR"),
    "OneHotConcat(LGNR) + LR": ("recipe", "OneHotConcat(LGNR) + LR"),
    "seq-CNN": ("cnn", "imdb: seq-CNN"),
    "NBWeighter 1-3-grams + LR": ("recipe", "NB-weighted 1-3-grams + LR"),
    "OneHotConcat(TGNR) + LR, with unlabeled text": ("recipe", "OneHotConcat(TGNR) + LR, +corpus"),
}


def _on_imdb(sheet: Sheet, names: tuple[str, ...]) -> list[tuple[str, ...]]:
    found = [sheet.get(*(PEERS_ON_IMDB | OURS_ON_IMDB)[name]) for name in names]
    rows = [
        (name, score, number(own, "seconds", 0), number(own, "peak_gb"))
        for name, score, own in zip(names, scores(found), found, strict=True)
    ]
    return [("Model", "Accuracy (%)", "Fit (s)", "Peak GB"), *rows]


def _imdb(sheet: Sheet) -> str:
    return sheet.table(*_on_imdb(sheet, (*PEERS_ON_IMDB, *OURS_ON_IMDB)), is_timed=True)


def _sizes(sheet: Sheet) -> str:
    models = {
        "TF-IDF + SVM": "TF-IDF",
        "OneHotConcat(LGNR) + LR": "LGNR",
        "seq-CNN": "seq-CNN",
        "OneHotConcat(TGNR) + LR": "TGNR",
        "The same, pretrained on 50,000 unlabeled reviews": "TGNR +corpus",
    }
    columns = ([sheet.get("sizes", "IMDB", f"{m}, {n}") for m in models.values()] for n in SIZES)
    return sheet.table(("Labelled reviews", *map("{:,}".format, SIZES)), *contest(models, columns))


def _short(sheet: Sheet) -> str:
    models = {
        "TF-IDF + SVM": ("short", "TF-IDF baseline"),
        "OneHotConcat(LGNR) + LR": ("short", "OneHotConcat(LGNR) + LR"),
        "Its one-hot block + LR": ("short", "its one-hot block + LR"),
        "seq-CNN": ("cnn", "seq-CNN"),
        "bow-CNN": ("cnn", "bow-CNN"),
    }
    rows = [[sheet.get(suite, f"{s}: {row}") for s in SHORT_SETS] for suite, row in models.values()]
    means = [{"score": fmean(own["score"] for own in row)} for row in rows]
    header = "Model", *map(_SET_NAMES.get, SHORT_SETS), "Mean"
    return sheet.table(header, *contest(models, [*zip(*rows, strict=True), means]))


def _chosen(sheet: Sheet) -> str:
    rows = "NB-weighted bigrams + LR", "chosen on the training texts"
    columns = (
        [*(sheet.get("chosen", f"{name}: {row}") for row in rows), {"score": paper}]
        for name, paper in PAPER_BEST.items()
    )
    names = "NBWeighter 1-2-grams + LR", "The chosen pipeline", "The paper's best"
    return sheet.table(("Model", *map(_SET_NAMES.get, PAPER_BEST)), *contest(names, columns))


def _cnns(sheet: Sheet) -> str:
    rows = {
        "imdb: seq-CNN": "The defaults",
        "imdb: seq-CNN, chosen": (
            "``region_size=(2, 3, 4), max_features=60_000, word_dropout=0.25``"
        ),
        "imdb: seq-CNN, wider": "The same with ``n_filters=2000``",
        "imdb: bow-CNN, region 3": '``region_size=3, pooling="max", n_pooling_units=1``',
        "20news: bow-CNN, chosen": "``n_pooling_units=2, max_features=None, word_dropout=0.25``",
    }
    lines = [("Set", "Network", "Settings", "Accuracy", "The preprint")]
    for row, settings in rows.items():
        result, (name, _, network) = sheet.get("cnn", row), row.split(",")[0].partition(": ")
        figures = number(result, "score", 2), number(result, "paper", 2)
        lines.append((_SET_NAMES[name], network, settings, *figures))
    return sheet.table(*lines)


def _reuters(sheet: Sheet) -> str:
    tuned = {
        "TF-IDF of words + SVM": "SVM on words",
        "TF-IDF of 1-2-grams + SVM": "SVM on 1-2-grams",
        "bow-CNN": "bow-CNN",
        "bow-CNN, chosen for micro-F1": "bow-CNN, chosen",
        "bow-CNN, chosen for macro-F1": "bow-CNN, for rare labels",
    }
    plain = {
        "TF-IDF + SVM, thresholds at 0": "TF-IDF + LinearSVC",
        "OneHotConcat(LGNR) + SVM, thresholds at 0": "OneHotConcat(LGNR) + LinearSVC",
    }
    micro, macro = (
        [sheet.get("cnn", f"reuters: {row}", part) for row in tuned.values()]
        for part in ("micro-F1", "macro-F1")
    )
    micro += [sheet.get("multilabel", f"reuters: {row}") for row in plain.values()]
    rows = contest(tuned | plain, [micro, macro + [{}] * len(plain)])
    return sheet.table(("Model", "Micro-F1", "Macro-F1"), *rows)


def _races(*races: tuple[str, str, str, str]) -> Callable[[Sheet], str]:
    """Make a table of (task, suite, peer's row, our row)."""

    def table(sheet: Sheet) -> str:
        lines = [("Task", "Peer (s)", "Ours (s)", "Speed-up", "Peer (GB)", "Ours (GB)")]
        for task, suite, *rows in races:
            peer, ours = (sheet.get(suite, row) for row in rows)
            seconds, peaks = (
                [number(r, key) for r in (peer, ours)] for key in ("seconds", "peak_gb")
            )
            lines.append((task, *seconds, number(ours, "speed_up"), *peaks))
        return sheet.table(*lines, is_timed=True)

    return table


def _listing(rows: dict[str, list[str]], *keys: str) -> Callable[[Sheet], str]:
    """Make a table of all that some rows of some suites gave."""
    titles = {"seconds": "Seconds", "speed_up": "Speed-up", "score": "Score", "peak_gb": "Peak GB"}

    def table(sheet: Sheet) -> str:
        lines = [("Case", *(titles[key] for key in keys), "Measured")]
        for suite, names in rows.items():
            for own in (own for name in names for own in sheet.parts(suite, name)):
                figures = (number(own, key, 1 if key == "seconds" else 2) for key in keys)
                case = own.get("part", own["row"])
                if suite in TASKS and "part" in own:
                    case = f"{own['row']}, {case}"
                lines.append((case, *figures, own.get("note", "")))
        if not any(line[-1] for line in lines[1:]):
            lines = [line[:-1] for line in lines]
        return sheet.table(*lines, is_timed="seconds" in keys)

    return table


def _beside_paper(result: Result) -> str:
    return f"{number(result, 'score')} ({number(result, 'paper')})" if result else ""


def _table_5(sheet: Sheet) -> str:
    models = sorted(f"{model} 1-{n}" for model, n in TABLE_5)
    rows = [(m, *(_beside_paper(sheet.get("table5", f"{s}: {m}")) for s in SETS)) for m in models]
    return sheet.table(("Model", *map(_SET_NAMES.get, SETS)), *rows)


def _table_7(sheet: Sheet) -> str:
    def cell(name: str, model: str, step: str) -> str:
        row = (f"{name}: LGNR {step}",) if model == "LGNR" else (f"{name}: {model}", step)
        return _beside_paper(sheet.get("table7", *row))

    steps = [*TABLE_7, ("transductive TGNR", "+one-hot")]
    rows = [(" ".join(step), *(cell(name, *step) for name in SETS)) for step in steps]
    return sheet.table(("Step", *map(_SET_NAMES.get, SETS)), *rows)


def _table_9(sheet: Sheet) -> str:
    header = "Model", "News", "Forum", "WordNet", "Twitter", "Images", "Headlines", "SICK", "Mean"
    rows = [
        (row, *(_beside_paper(sheet.get("table9", row, part)) for part in (*CATEGORIES, "mean")))
        for row in ("CGNR 1-1", "CGNR 1-2", "TGNR 1-1", "TGNR 1-2", "TGNR on stems")
    ]
    return sheet.table(header, *rows)


def _streaming(sheet: Sheet) -> str:
    lines = [("Model", "Texts", "Seconds", "Times as long", "Peak GB", "Size")]
    for model in ("NgramExtractor", "TGNR", "seq-CNN"):
        small, large = (sheet.get("streaming", f"{model}, {n:,} texts") for n in (25_000, 250_000))
        for n, own, ratio in (("25,000", small, ""), ("250,000", large, number(small, "speed_up"))):
            figures = number(own, "seconds"), ratio, number(own, "peak_gb", 2)
            lines.append((model, n, *figures, own.get("note", "")))
    return sheet.table(*lines, is_timed=True)


TABLES: dict[str, Callable[[Sheet], str]] = {
    "headline": headline,
    "suite": summary,
    "sets": by_set,
    "calibration": calibration,
    "tasks": _listing(
        {"tasks": [row.name for row in TASKS["tasks"]]}, "score", "seconds", "speed_up", "peak_gb"
    ),
    "costs": _listing({"costs": [row.name for row in TASKS["costs"]]}, "seconds", "peak_gb"),
    "release": _listing(
        {"release": [row.name for row in RELEASE["release"]]}, "seconds", "speed_up"
    ),
    "choice": choice,
    "imdb": _imdb,
    "sizes": _sizes,
    "short": _short,
    "chosen": _chosen,
    "cnns": _cnns,
    "reuters": _reuters,
    "speed": _races(
        (
            "Count 1-3-grams: CountVectorizer, NgramExtractor",
            "counting",
            "CountVectorizer",
            "NgramExtractor",
        ),
        ("Text vectors: Doc2Vec, TGNR", "doc2vec", "gensim Doc2Vec", "TGNR"),
        ("Word vectors: Word2Vec, CGNR", "word2vec", "gensim Word2Vec", "CGNR"),
        ("Vectors from labels: fastText, LGNR", "lgnr", "fastText, bigrams", "LGNR, cross-fitted"),
    ),
    "torch": _races(
        ("An epoch", "cnn-speed", "PyTorch epoch", "seq-CNN epoch"),
        (
            "An epoch, ``word_dropout=0``",
            "cnn-speed",
            "PyTorch epoch",
            "seq-CNN epoch, no word dropout",
        ),
        ("Predict 25,000 reviews", "cnn-speed", "PyTorch prediction", "seq-CNN prediction"),
        (
            "The same, PyTorch at 4 a batch",
            "cnn-speed",
            "PyTorch prediction, 4 at a time",
            "seq-CNN prediction, again",
        ),
    ),
    "serving": _listing({"serving": ["Predict", "Start"]}, "seconds"),
    "checks": _listing(
        {
            "imdb": ["TGNR + LR, shuffled input"],
            "counting": ["Both, on the same tokens"],
            "doc2vec": ["TGNR", "TGNR, one thread"],
            "word2vec": ["gensim Word2Vec", "CGNR"],
            "cnn-speed": ["bow-CNN epoch, region 10", "bow-CNN epoch, region 40"],
        },
        "seconds",
        "score",
    ),
    "compress": _listing({"serving": ["Compress"]}, "score"),
    "table5": _table_5,
    "table7": _table_7,
    "table9": _table_9,
    "streaming": _streaming,
    "dask": _listing(
        {"dask": ["Local, 2 threads", "2 workers", "4 workers, to a file"]}, "seconds", "speed_up"
    ),
}

"""The manual's tables of results. Each function makes one."""

from collections.abc import Callable, Sequence

from benchmarks.headline import headline
from benchmarks.markup import Sheet, number, scores, timed_scores
from benchmarks.measure import Result
from benchmarks.paper_tables import SETS, TABLE_5, TABLE_7
from benchmarks.relatedness import CATEGORIES
from benchmarks.suite_tables import (
    by_set,
    calibration,
    few_labels,
    summary,
    with_encoders,
)
from benchmarks.tuning_tables import all_labels_tuned, few_labels_tuned, tuning_times

Table = Callable[[Sheet], str]

# The title of each figure's column, and its decimals.
_COLUMNS = {
    "score": ("Score", 2),
    "paper": ("The paper", 2),
    "seconds": ("Seconds", 1),
    "speed_up": ("Speed-up", 2),
    "peak_gb": ("Peak GB", 1),
    "at_5": ("At 5", 1),
    "predict_us": ("Prediction (µs)", 0),
    "reached": ("Reached", 1),
    "shortfall": ("Shortfall", 1),
    "answered": ("Answered", 1),
    "rows": ("Rows", 0),
    "disputed_when_clean": ("Clean: disputed", 0),
    "wrong_when_clean": ("Clean: called wrong", 0),
    "changed": ("Changed", 0),
    "wrong": ("Then called wrong", 0),
    "held_out": ("Held out", 1),
    "expected": ("Expected", 1),
    "held_out_gap": ("Held out, off by", 1),
    "expected_gap": ("Expected, off by", 1),
    "ece_percent": ("Calibration error (%)", 1),
}


def _listing(suite: str, *keys: str, is_timed: bool = False) -> Table:
    """Make a table of all that a suite gave. Set `is_timed` if only its notes have times."""
    is_timed = is_timed or "seconds" in keys or "speed_up" in keys

    def table(sheet: Sheet) -> str:
        lines, rows = [("Case", *(_COLUMNS[key][0] for key in keys), "Measured")], sheet.rows(suite)
        for own in (own for row in rows for own in sheet.parts(suite, row)):
            case = ", ".join(filter(None, (len(rows) > 1 and own["row"], own.get("part"))))
            figures = (number(own, key, _COLUMNS[key][1]) for key in keys)
            lines.append((case or own["row"], *figures, own.get("note", "")))
        if not any(line[-1] for line in lines[1:]):
            lines = [line[:-1] for line in lines]
        return sheet.table(*lines, is_timed=is_timed)

    return table


def _contest(suite: str, corner: str, changes: Sequence[str] = ()) -> Table:
    """Make a table with a line for each row of a suite, and a column for each part.

    The parts in `changes` are shown as differences from the first row's first such part,
    whose score stands in another table.
    """

    def table(sheet: Sheet) -> str:
        rows = sheet.rows(suite)
        parts = dict.fromkeys(own["part"] for row in rows for own in sheet.parts(suite, row))

        def column(part: str) -> list[str]:
            found = [sheet.get(suite, row, part) for row in rows]
            if part not in changes:
                return scores(found)
            reference = sheet.get(suite, rows[0], changes[0])
            return [_gain(own, reference, 1) if own else "" for own in found]

        return sheet.table((corner, *parts), *zip(rows, *map(column, parts), strict=True))

    return table


def _by_case(suite: str, corner: str, is_timed: bool = False) -> Table:
    """Make a table with a column for each row of a suite, and a line for each part."""

    def table(sheet: Sheet) -> str:
        rows = sheet.rows(suite)
        cases = zip(*(sheet.parts(suite, row) for row in rows), strict=True)
        lines = [(found[0]["part"], *timed_scores(found)) for found in cases]
        return sheet.table((corner, *rows), *lines, is_timed=is_timed)

    return table


def _gain(result: Result, reference: Result, digits: int = 2) -> str:
    return f"{result['score'] - reference['score']:+z.{digits}f}"


def _cluster(sheet: Sheet) -> str:
    lines = [("Case", "Score, in points", "Time", "Critical path", "Peak", "GB sent")]
    for row in sheet.rows("cluster"):
        local, *clusters = sheet.parts("cluster", row)
        for own in clusters:
            ratios = (
                own["seconds"] / local["seconds"],
                own["path_seconds"] / local["seconds"],
                own["peak_gb"] / local["peak_gb"],
            )
            cells = _gain(own, local), *(f"{ratio:.2f}" for ratio in ratios), number(own, "sent_gb")
            lines.append((f"{row}, {own['part']}", *cells))
    return sheet.table(*lines, is_timed=True)


def _parts(sheet: Sheet) -> str:
    lines = []
    for row in sheet.rows("parts"):
        one, *several = sheet.parts("parts", row)
        lines.append((row, *(_gain(own, one) for own in several)))
    return sheet.table(("Workers", *(own["part"] for own in several)), *lines)


_RACES = {
    "Count 1-3-grams: CountVectorizer, NgramExtractor": (
        "counting",
        "CountVectorizer",
        "NgramExtractor",
    ),
    "Count subwords: the same two": ("counting", "char_wb", "Subwords"),
    "Text vectors: Doc2Vec, TGNR": ("doc2vec", "gensim Doc2Vec", "TGNR"),
    "Word vectors: Word2Vec, CGNR": ("word2vec", "gensim Word2Vec", "CGNR"),
    "A seq-CNN epoch: PyTorch, ours": ("cnn-speed", "PyTorch epoch", "seq-CNN epoch"),
    "Its prediction of 25,000 reviews": ("cnn-speed", "PyTorch prediction", "seq-CNN prediction"),
}


def _speed(sheet: Sheet) -> str:
    lines = [("Task", "Peer (s)", "Ours (s)", "Speed-up", "Peer (GB)", "Ours (GB)")]
    for task, (suite, *rows) in _RACES.items():
        peer, ours = (sheet.get(suite, row) for row in rows)
        seconds, peaks = ([number(r, key) for r in (peer, ours)] for key in ("seconds", "peak_gb"))
        lines.append((task, *seconds, number(ours, "speed_up"), *peaks))
    return sheet.table(*lines, is_timed=True)


def _roofline(sheet: Sheet) -> str:
    lines = [("Task", "Its work", "The machine's rate", "Share")]
    for row in sheet.rows("roofline"):
        own = sheet.get("roofline", row)
        lines.append((row, own["work"], own["rate"], f"{own['floor'] / own['seconds']:.0%}"))
    return sheet.table(*lines, is_timed=True)


def _compress(sheet: Sheet) -> str:
    lines = [("Model", "Whole", "int8", "int8, pruned", "``max_features``")]
    for row in sheet.rows("compress"):
        whole, *smaller = sheet.parts("compress", row)
        cells = (f"{own['megabytes']:.1f} MB ({_gain(own, whole)})" for own in smaller)
        size = f"{whole['megabytes']:.1f} MB"
        lines.append((row, size, *cells, f"{smaller[-1]['max_features']:,}"))
    return sheet.table(*lines)


def _beside_paper(result: Result) -> str:
    return number(result, "score") + (f" ({result['paper']:.1f})" if "paper" in result else "")


def _table_5(sheet: Sheet) -> str:
    rows = [(m, *(_beside_paper(sheet.get("table5", f"{s}: {m}")) for s in SETS)) for m in TABLE_5]
    return sheet.table(("Model", *SETS.values()), *rows)


def _table_7(sheet: Sheet) -> str:
    rows = [
        (f"{m} {step}", *(_beside_paper(sheet.get("table7", f"{s}: {m}", step)) for s in SETS))
        for m, step in TABLE_7
    ]
    return sheet.table(("Step", *SETS.values()), *rows)


def _table_9(sheet: Sheet) -> str:
    header = "Model", "News", "Forum", "WordNet", "Twitter", "Images", "Headlines", "SICK", "Mean"
    rows = [
        (row, *(_beside_paper(sheet.get("table9", row, part)) for part in (*CATEGORIES, "mean")))
        for row in sheet.rows("table9")
    ]
    return sheet.table(header, *rows)


def _streaming(sheet: Sheet) -> str:
    lines = [("Model", "Texts", "Seconds", "Times as long", "Peak GB", "Size")]
    for model in ("NgramExtractor", "TGNR"):
        small, large = (sheet.get("streaming", f"{model}, {n:,} texts") for n in (25_000, 250_000))
        for n, own, ratio in (("25,000", small, ""), ("250,000", large, number(small, "speed_up"))):
            figures = number(own, "seconds"), ratio, number(own, "peak_gb", 2)
            lines.append((model, n, *figures, own.get("note", "")))
    return sheet.table(*lines, is_timed=True)


TABLES: dict[str, Table] = {
    "headline": headline,
    "suite": summary,
    "sets": by_set,
    "calibration": calibration,
    "few": few_labels,
    "encoders": with_encoders,
    "student": _listing("student", "seconds"),
    "words_costs": _listing("words-costs", "seconds"),
    "tuned": few_labels_tuned,
    "tuning_times": tuning_times,
    "tuned_all": all_labels_tuned,
    "tuned_others": _contest("tuned-others", "500 labelled rows"),
    "tuned_large": _listing("tuned-large", "score", "seconds", "peak_gb"),
    "imdb": _listing("imdb", "score", "seconds", "peak_gb"),
    "sizes": _contest("sizes", "Labelled reviews"),
    "intents": _contest("intents", "Model"),
    "tasks": _by_case("tasks", "Task", is_timed=True),
    "rare": _contest("rare", "A class of 2%", ["Micro-F1, all 28 labels"]),
    "many": _listing("many", "score", "at_5", "seconds", "peak_gb", "predict_us", "ece_percent"),
    "shortlists": _listing("shortlists", "score"),
    "large": _listing("large", "score", "seconds", "peak_gb"),
    "cluster": _cluster,
    "parts": _parts,
    "rules": _listing("rules", "reached", "shortfall", "answered"),
    "rules_onnx": _listing("rules-onnx"),
    "cleaning": _contest(
        "cleaning", "``preprocessor``", ["Plain", "In HTML", "Above an older request"]
    ),
    "clusters": _contest("clusters", "NMI"),
    "clusters_costs": _listing("clusters-costs", "seconds", "speed_up", "peak_gb"),
    "first": _contest("first", "Chosen"),
    "expected": _listing(
        "expected", "score", "held_out", "expected", "held_out_gap", "expected_gap"
    ),
    "suspects": _listing(
        "suspects", "rows", "disputed_when_clean", "wrong_when_clean", "changed", "wrong", "score"
    ),
    "suggest": _contest("suggest", "Chosen"),
    "command": _listing("command", "seconds", "peak_gb"),
    "onnx": _listing("onnx", is_timed=True),
    "onnx_papers": _listing("onnx-papers"),
    "onnx_latency": _listing("onnx-latency", is_timed=True),
    "frames": _by_case("frames", "Columns"),
    "costs": _listing("costs", "seconds", "peak_gb"),
    "compress": _compress,
    "serving": _listing("serving", "seconds"),
    "search": _listing("search", "score", "seconds"),
    "speed": _speed,
    "roofline": _roofline,
    "subwords": _listing("cnn-subwords", "score", "seconds"),
    "cnns": _listing("cnn", "score", "paper", "seconds"),
    "table5": _table_5,
    "table7": _table_7,
    "table9": _table_9,
    "streaming": _streaming,
    "dask": _listing("dask", "speed_up"),
}

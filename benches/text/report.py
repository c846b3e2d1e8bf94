"""Writes docs/performance-text.md from the results."""

from workloads import RAW

LINES = [f"lines: {name}" for name in RAW]


def number(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.3g}"


def table(corner, rows, exact=()):
    """A Markdown table from ``{row: {column: value}}``. ``exact`` columns keep two decimals."""
    columns = list(next(iter(rows.values())))
    lines = [[corner, *columns], ["---", *["---:"] * len(columns)]]
    for name, row in rows.items():
        cells = (f"{row[c]:.2f}" if c.endswith(exact) else number(row[c]) for c in columns)
        lines.append([name, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def targets(results):
    """Each target as ``(what, the worst measured value, "at least" or "at most", the bound)``."""
    grid, scaling, training, tagging = (
        results[key] for key in ("cutting", "scaling", "training", "tagging")
    )

    def worst(ours, peer, names=LINES):
        return min(grid[name][peer] / grid[name][ours] for name in names)

    def seconds(section, ours, peer):
        return results[section][peer]["seconds"] / results[section][ours]["seconds"]

    def speed(name):
        return tagging[f"EWT: {name}"]["thousand words a second"]

    def matching(start):
        return [value for name, value in scaling.items() if start in name]

    more = [
        ("`cut` against rjieba: lines", worst("hmmrs.cut", "rjieba"), 3),
        ("`cut` against rjieba: one document", worst("hmmrs.cut", "rjieba", ["one document"]), 3),
        ("`cut` against rjieba: queries", worst("hmmrs.cut", "rjieba", ["5-character queries"]), 2),
        ("`cut_batch` against rjieba", worst("cut_batch", "rjieba"), 3.5),
        ("`cut_arrow` against rjieba", worst("cut_arrow", "rjieba"), 7),
        ("Rust against jieba-rs: lines", worst("hmmrs (Rust)", "jieba-rs (Rust)"), 2),
        (
            "`hmmrs cut` against an rjieba script",
            seconds("command_line", "hmmrs cut", "rjieba script"),
            5,
        ),
        ("First cut against rjieba", seconds("starting", "hmmrs", "rjieba"), 1),
        ("Training against CRFsuite", seconds("training", "PKU: hmmrs", "PKU: CRFsuite"), 10),
        (
            "`tag` against the faster peer",
            speed("hmmrs tag") / max(speed("python-crfsuite"), speed("NLTK perceptron")),
            20,
        ),
        ("All threads against one", min(matching("threads against")), 1.7),
    ]
    less = [
        ("Time for ten times the text", max(matching("ten times")), 11),
        ("Time with 100,000 user words", max(matching("cut with")), 1.25),
        ("Seconds to add them", max(matching("seconds to add")), 0.5),
        ("MB to train on People's Daily", training["PKU: hmmrs"]["MB"], 1000),
    ]
    return [(a, b, "at least", c) for a, b, c in more] + [(a, b, "at most", c) for a, b, c in less]


def render(results):
    machine, grid = results["machine"], results["cutting"]
    goals = {
        what: {
            "measured": f"{value:.2f}",
            "target": f"{side} {bound}",
            "met": "yes"
            if (value >= bound if side == "at least" else value <= bound)
            else "**no**",
        }
        for what, value, side, bound in targets(results)
    }
    pairs = [(name, "rjieba") for name in ("hmmrs.cut", "cut_batch", "cut_arrow")]
    pairs += [("hmmrs.jieba", "jieba"), ("hmmrs (Rust)", "jieba-rs (Rust)")]
    ratios = {
        name: {f"{ours} against {peer}": row[peer] / row[ours] for ours, peer in pairs}
        for name, row in grid.items()
    }
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    return f"""\
# Performance and accuracy on text

`HMMRS_DATA=... python benches/text/run.py` writes this page and `benches/text/results.json`. It
makes its own environment, and writes the workloads to plain files under `target/bench-text`.
`benches/text/runner.py` says how to add a runner in any language.

Measured on {machine["processor"]} with {machine["threads"]} threads and {machine["simd"]}, using
{versions}.

## Targets

A ratio is the worst over its workloads, with both sides measured in the same run.

{table("", goals)}

What bounds the weak cells is under [Speed](segmentation.md#speed).

## Cutting

How many times as fast:

{table("workload", ratios)}

Nanoseconds for each character, the best of several rounds. `cut_batch`, `cut_arrow`, and Python's
`cut` on one document use every thread; all else uses one. Python runners return lists of `str`, but
for `cut_arrow`. All of hmmrs's interfaces are checked to give the same tokens, and the peers to
lose no text.

Every round cuts the same text, so the cache through which short tokens share a string is warm.

{table("workload", grid)}

A new process, from `import` to the end of the first cut, with the jiebas' cache files already
written:

{table("", results["starting"])}

A file of 200 MB, cut to another file:

{table("", results["command_line"])}

hmmrs against itself. Each ratio is the median over pairs of turns, and a turn is the best of
three rounds:

{table("", {name: {"value": value} for name, value in results["scaling"].items()})}

## The embedded model

Word F1 in percent, and crossing errors for each 1,000 words. The [model card](model-card.md)
explains both.

{table("test set", results["accuracy"], ("F1", "crossings"))}

## Training a segmenter

From a corpus on disk to a model on disk. PKU trains on People's Daily of January 1998. MSR trains
on a fifth of the bakeoff's training file, so **its scores cannot be compared with published ones**.
CRFsuite runs 100 iterations on the characters and pairs in a window of five, on its one thread.

{table("", results["training"], ("F1",))}

## Tagging

EWT is universal parts of speech on the UD English EWT test set. People's Daily holds out its last
tenth. Speeds include making the features; only `tag_batch` uses more than one thread.

{table("", results["tagging"], ("accuracy",))}
"""

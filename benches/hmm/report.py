"""Turns results into the tables of docs/performance.md, and into its chart.

The page's prose is kept. Each table replaces what stands between ``<!-- name -->`` and ``<!-- end
-->``.
"""

import json
import re
from statistics import geometric_mean

import matplotlib.pyplot as plt
from timing import span
from workloads import OPERATIONS, grid

WORKLOADS = {
    f"{family}_{n}_{shape}": (f"{family}, {n} states, {shape}", sum(lengths))
    for family, n, shape, lengths in grid()
}
CELLS = [f"{name} {operation}" for name in WORKLOADS for operation in OPERATIONS]


def fastest_peer(results, cell, only=None):
    """The name and time of the fastest peer with a right answer, if there is one."""
    times = {
        name: cells[cell]
        for name, cells in results["grid"].items()
        if cells.get(cell) and not name.startswith("hmmrs") and (only is None or name in only)
    }
    return min(times.items(), key=lambda item: item[1], default=None)


def ratios(results, runner="hmmrs", only=None, keep=lambda cell: True):
    """For each cell, how many times faster the runner is than the fastest peer, and that peer."""
    peers = {cell: fastest_peer(results, cell, only) for cell in CELLS if keep(cell)}
    return {
        cell: (peer[1] / results["grid"][runner][cell], peer[0])
        for cell, peer in peers.items()
        if peer
    }


def summary(results):
    def row(label, *arguments, **options):
        found = [ratio for ratio, _ in ratios(results, *arguments, **options).values()]
        return [label, len(found), f"{geometric_mean(found):.1f}", f"{min(found):.2f}"]

    def matching(pattern):
        return lambda cell: re.search(pattern, cell)

    in_python = ["hmmlearn", "NumPy", "dynamax", "pomegranate"]
    return [
        ["Times faster", "Cells", "Geometric mean", "Worst cell"],
        row("From Python, against the fastest peer in each cell"),
        row("The same without sampling", keep=lambda cell: not cell.endswith("sample")),
        row("The same without the 10-step calls", keep=lambda cell: "tiny" not in cell),
        row("From Rust, against the fastest peer", "hmmrs, Rust"),
        row("With `HMMRS_SIMD=avx2`", "hmmrs, AVX2"),
        row("On one thread", "hmmrs, one thread"),
        row(
            "10-step calls from Python, against peers in Python",
            only=in_python,
            keep=matching("tiny"),
        ),
        row("One EM iteration against hmmlearn", only=["hmmlearn"], keep=matching(" em$")),
        row(
            "The same for dense models, without the 10-step calls",
            only=["hmmlearn"],
            keep=matching(r"_(long|batch|ragged) em$"),
        ),
        row(
            "One thread against hmmlearn: inference at 4, 16 and 64 states",
            "hmmrs, one thread",
            ["hmmlearn"],
            matching(r"l_(4|16|64)_long (likelihood|viterbi|posterior)"),
        ),
        *(
            row(f"Against {peer} alone", only=[peer])
            for peer in results["grid"]
            if not peer.startswith("hmmrs")
        ),
    ]


def weakest(results):
    from_rust, rows = ratios(results, "hmmrs, Rust"), []
    ranked = sorted(ratios(results).items(), key=lambda item: item[1][0])
    for cell, (ratio, peer) in [item for item in ranked if "tiny" in item[0]] + [
        item for item in ranked if "tiny" not in item[0]
    ][:8]:
        name, operation = cell.split()
        times = [span(results["grid"][runner][cell]) for runner in ("hmmrs", peer)]
        rows.append(
            [
                WORKLOADS[name][0],
                operation,
                *times,
                peer,
                f"{ratio:.2f}",
                f"{from_rust[cell][0]:.2f}",
            ]
        )
    return [
        ["Workload", "Operation", "hmmrs", "Peer", "Fastest peer", "Ratio", "Ratio from Rust"],
        *rows,
    ]


def cells(results):
    found, rows = ratios(results), [["Workload", *OPERATIONS]]
    for name, (label, steps) in WORKLOADS.items():
        row = [label]
        for cell in (f"{name} {operation}" for operation in OPERATIONS):
            against = "**{:.1f}** × {}".format(*found[cell]) if cell in found else "no peer"
            nanoseconds = float(f"{results['grid']['hmmrs'][cell] / steps * 1e9:.3g}")
            row.append(f"{nanoseconds:g} ({against})")
        rows.append(row)
    return rows


def disagreements(results):
    wrong = {
        name: [cell.replace("_", " ") for cell, time in found.items() if time is None]
        for name, found in results["grid"].items()
    }
    return [
        ["Runner", "Cells with another answer"],
        *([name, "; ".join(found) or "none"] for name, found in wrong.items()),
    ]


def text_ratios(cutting):
    lines = [times for name, times in cutting.items() if name.startswith("lines")]
    calls = {"cut, one thread": "hmmrs.cut", "cut_batch": "cut_batch", "cut_arrow": "cut_arrow"}
    return {
        label: geometric_mean(times["rjieba"] / times[call] for times in lines)
        for label, call in calls.items()
    }


def chart(results, root):
    figure, (models, text) = plt.subplots(
        1, 2, figsize=(10, 3.1), width_ratios=[3, 2], layout="constrained"
    )
    for height, operation in enumerate(OPERATIONS):
        found = [
            ratio
            for ratio, _ in ratios(
                results, keep=lambda cell, end=operation: cell.endswith(end)
            ).values()
        ]
        models.plot(
            found,
            [height + 0.06 * (index % 7 - 3) for index in range(len(found))],
            "o",
            color="C0",
            alpha=0.45,
            markersize=4,
        )
        models.plot(geometric_mean(found), height, "|", color="k", markersize=22, markeredgewidth=2)
    models.set_yticks(
        range(len(OPERATIONS)), ["likelihood", "Viterbi", "posterior", "EM iteration", "sampling"]
    )
    models.set(
        xscale="log",
        title="Models: one dot for each workload",
        xlabel="times faster than that workload's fastest peer",
    )
    models.xaxis.set_major_formatter("{x:g}")
    cutting = json.loads((root / "benches/text/results.json").read_text())["cutting"]
    text.bar_label(
        text.barh(*zip(*text_ratios(cutting).items(), strict=True), color="C1"),
        fmt="%.1f",
        padding=2,
    )
    text.set(title="Segmenting: mean over the raw files", xlabel="times faster than rjieba")
    text.margins(x=0.12)
    for axes in (models, text):
        axes.axvline(1, color="0.5", linewidth=1)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(root / "docs/performance.png", dpi=110)


def markdown(rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def write(results, root):
    tables = {
        **results,
        **{table.__name__: table(results) for table in (summary, weakest, cells, disagreements)},
    }
    page = root / "docs/performance.md"
    filled = re.sub(
        r"<!-- (\w+) -->\n.*?<!-- end -->",
        lambda match: f"<!-- {match[1]} -->\n{markdown(tables[match[1]])}\n<!-- end -->",
        page.read_text(encoding="utf-8"),
        flags=re.S,
    )
    page.write_text(filled, encoding="utf-8")
    chart(results, root)

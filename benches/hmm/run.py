"""Measure the models beside their peers, and write docs/performance.md and its chart.

    HMMRS_DATA=... python benches/hmm/run.py [--pomegranate] [--rscript PATH]

The first step installs the project and the peers into an environment under target/. GHMM needs a C
compiler and its library (Debian: libghmm-dev and libatlas3-base), and is left out without them.
"""

import argparse
import json
import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "bench-hmm"
RESULTS = HERE / "results.json"
PEERS = ["hmmlearn", "dynamax", "matplotlib", "pandas", "polars"]


def install(with_pomegranate):
    """Build the project and install the peers. Returns the environment's Python."""
    python = WORK / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not python.exists():
        venv.create(WORK / "env", with_pip=True)
    packages = [ROOT, *PEERS, *["pomegranate"] * with_pomegranate]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def runners(arguments):
    """Each runner's command, and its additions to the environment."""

    def python(name, **environment):
        return [sys.executable, "-m", f"runners.with_{name}"], environment

    def rust():
        subprocess.run(
            ["cargo", "build", "--quiet", "--release", "--target-dir", WORK],
            cwd=HERE / "runners/rust",
            check=True,
        )
        return [WORK / "release/hmm-runner"], {}

    def ghmm():
        failed = subprocess.run(
            ["cc", "-O2", HERE / "runners/ghmm.c", "-lghmm", "-o", WORK / "ghmm"]
        ).returncode
        return None if failed else ([WORK / "ghmm"], {})

    return {
        "hmmrs": lambda: python("hmmrs"),
        "hmmrs, Rust": rust,
        "hmmrs, one thread": lambda: python("hmmrs", HMMRS_THREADS="1"),
        "hmmrs, AVX2": lambda: python("hmmrs", HMMRS_SIMD="avx2"),
        "hmmlearn": lambda: python("hmmlearn"),
        "GHMM": ghmm,
        "NumPy": lambda: python("numpy"),
        "dynamax": lambda: python("dynamax"),
        "pomegranate": lambda: arguments.pomegranate and python("pomegranate"),
        "HiddenMarkov": lambda: (
            arguments.rscript and ([arguments.rscript, "runners/hiddenmarkov.R"], {})
        ),
    }


def measure(command, environment, folders):
    """Seconds by "workload operation"; None where the answer is wrong."""
    from runners.common import read_pairs

    output = subprocess.run(
        [*command, *folders],
        cwd=HERE,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    seconds = {}
    for name, operation, time, answer in map(str.split, output.splitlines()):
        expected = float(read_pairs(folders[0].with_name(name) / "expected.txt")[operation])
        seconds[f"{name} {operation}"] = (
            float(f"{float(time):.4g}")
            if abs(float(answer) - expected) <= 1e-7 * abs(expected)
            else None
        )
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--pomegranate", action="store_true", help="also run pomegranate, which is large"
    )
    parser.add_argument("--rscript", help="an Rscript that has the HiddenMarkov package")
    parser.add_argument(
        "--only", nargs="*", help="runners or sections to measure again, keeping the rest"
    )
    parser.add_argument("--here", action="store_true", help="use this environment as it is")
    arguments = parser.parse_args()
    if not arguments.here:
        sys.exit(
            subprocess.run(
                [install(arguments.pomegranate), __file__, "--here", *sys.argv[1:]]
            ).returncode
        )

    import alone
    import beside_hmmlearn
    import report
    import workloads

    results = json.loads(RESULTS.read_text()) if arguments.only is not None else {"grid": {}}
    folders = workloads.write(WORK / "workloads")
    for name, prepare in runners(arguments).items():
        if (arguments.only is None or name in arguments.only) and (runner := prepare()):
            print("running", name, file=sys.stderr)
            results["grid"][name] = measure(*runner, folders)
    for section in alone.ALL + beside_hmmlearn.ALL:
        if arguments.only is None or section.__name__ in arguments.only:
            print("running", section.__name__, file=sys.stderr)
            results[section.__name__] = section()
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    report.write(results, ROOT)


if __name__ == "__main__":
    main()

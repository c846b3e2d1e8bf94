"""Measure the text half beside its peers, and write docs/performance-text.md.

    HMMRS_DATA=... python benches/text/run.py

The first step installs the project and the peers into an environment under target/. All of it
takes about ten minutes.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import version
from pathlib import Path

from workloads import HERE, ROOT, WORK

PEERS = ["jieba", "rjieba", "jieba-fast-dat", "python-crfsuite", "nltk", "pyarrow"]
SECTIONS = ["cutting", "starting", "command_line", "scaling", "accuracy", "training", "tagging"]
RESULTS = HERE / "results.json"


def install():
    """Build everything, and return the environment's Python."""
    python = WORK / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not python.exists():
        venv.create(WORK / "env", with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", ROOT, *PEERS], check=True)
    cargo = ["cargo", "build", "--quiet", "--release", "--target-dir", WORK / "rust"]
    subprocess.run(cargo, cwd=HERE / "rust", check=True)
    return python


def machine():
    import hmmrs

    processor = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        names = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        processor = names[0].split(":")[1].strip() if names else processor
    crates = tomllib.loads((HERE / "rust" / "Cargo.lock").read_text())["package"]
    versions = {"Python": platform.python_version()}
    versions |= {name: version(name) for name in ["hmmrs", *PEERS]}
    versions |= {crate["name"]: crate["version"] for crate in crates if crate["name"] == "jieba-rs"}
    simd, threads = hmmrs.simd_level(), hmmrs.get_threads()
    return {"processor": processor, "threads": threads, "simd": simd, "versions": versions}


def measure(sections, rows):
    import learning
    import report
    import speed

    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results["machine"] = machine()
    for section in sections:
        print(f"measuring {section}", file=sys.stderr)
        run = getattr(speed, section, None) or getattr(learning, section)
        if rows and section in ("cutting", "training"):
            found = run(lambda name: any(part in name for part in rows))
            results[section] = results.get(section, {}) | found
        else:
            results[section] = run()
        RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    if all(section in results for section in SECTIONS):
        (ROOT / "docs" / "performance-text.md").write_text(report.render(results), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--only", nargs="*", choices=SECTIONS, default=SECTIONS, help="keep the rest"
    )
    parser.add_argument(
        "--rows", nargs="+", help="of cutting and training, by parts of their names"
    )
    parser.add_argument("--here", action="store_true", help="use this Python, and build nothing")
    arguments = parser.parse_args()
    if not os.environ.get("HMMRS_DATA"):
        sys.exit("set HMMRS_DATA to the data folder (see docs/data.md)")
    if arguments.here:
        measure(arguments.only, arguments.rows)
    else:
        sys.exit(subprocess.run([install(), __file__, "--here", *sys.argv[1:]]).returncode)


if __name__ == "__main__":
    main()

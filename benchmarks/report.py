"""How long `reams report` takes on a made-up run of full size, and on one ten times as large.

The baseline is a process that only reads the run's files, which any report must do.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.synthetic_run import FULL, write_run
from reproduce.store.folder import RECORDS

READ = "from reproduce.store.folder import load_run as work"
REPORT = "from reproduce.report import write_report as work"


def seconds(imports: str, folder: Path) -> float:
    """In a new process, so that imports count and nothing is cached."""
    program = f"import pathlib, sys; {imports}; work(pathlib.Path(sys.argv[1]))"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", program, folder], check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scales", nargs="*", type=float, default=[1, 10], help="of a full run")
    print("| size | attempts | read only (s) | report (s) | HTML (MB) |\n" + "| --- " * 5 + "|")
    for scale in parser.parse_args().scales:
        layout = [(name, max(1, round(n * scale)), methods) for name, n, methods in FULL]
        with tempfile.TemporaryDirectory() as name:
            folder = write_run(Path(name), layout)
            with (folder / RECORDS).open("rb") as records:
                attempts = sum(1 for _ in records)
            read, report = seconds(READ, folder), seconds(REPORT, folder)
            megabytes = (folder / "report.html").stat().st_size / 1e6
        print(f"| {scale:g}× | {attempts:,} | {read:.1f} | {report:.1f} | {megabytes:.1f} |")


if __name__ == "__main__":
    main()

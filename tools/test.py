"""Run the notebooks' tests against the exported package.

python tools/test.py                          every notebook
python tools/test.py nbs/model --coverage    some of them, with line coverage
python tools/test.py nbs/model --seed 3      with other random rows

Each notebook runs in its own process. An exported cell is replaced by the module that it went to, so
the code under test is the code that users install. One test is one cell that checks something.
"""

import argparse
import compileall
import contextlib
import importlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
import types
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHECK = re.compile(r"\bassert|\braises\(|\bwarns\(|check=True")
FLOOR = 90  # percent of the package's lines


def run_cells(path, slow):
    """Run one notebook here, up to its first failure, and count the outcomes."""
    from IPython.display import display

    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.display = display
    counts, module = Counter(), None
    os.chdir(path.parent)
    sys.path[0] = str(ROOT)  # as under nbdev-test
    for number, cell in enumerate(cells, 1):
        source = "".join(cell["source"])
        directives = re.findall(r"^#\| *(.*\S)", source, re.MULTILINE)
        if cell["cell_type"] != "code" or "eval: false" in directives or ("slow" in directives and not slow):
            continue
        printed = io.StringIO()
        try:
            if name := re.search(r"^#\| *default_exp (\S+)", source, re.MULTILINE):
                module = importlib.import_module(f"tlfcc.{name[1]}")
            if any(directive.startswith("export") for directive in directives):
                words = set(re.findall(r"\w+", source))
                vars(main).update({k: v for k, v in vars(module).items() if k in words and not k.startswith("__")})
                continue
            with contextlib.redirect_stdout(printed):
                exec(compile(source, f"<{path.name}, cell {number}>", "exec"), vars(main))
        except BaseException:  # pytest's failures are not Exceptions
            print(f"cell {number}:\n{source}\n{printed.getvalue()}{traceback.format_exc()}")
            return counts + Counter(failed=1)
        skips = re.findall(r"^skipped: .*", printed.getvalue(), re.MULTILINE)
        print(*skips, sep="\n")
        counts["skipped" if skips else "passed"] += bool(skips or CHECK.search(source))
    return counts


def run_notebook(path, args):
    """Run one notebook in a new process, and print a line about it."""
    start = time.perf_counter()
    environment = {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ}
    if args.coverage:
        environment["COVERAGE_FILE"] = str(ROOT / ".coverage")
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "counts.json"
        coverage = ["-m", "coverage", "run", f"--rcfile={ROOT / 'pyproject.toml'}"] if args.coverage else []
        command = [sys.executable, *coverage, __file__, path, "--result", result, *["--slow"] * args.slow]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
        counts = Counter(json.loads(result.read_text()) if result.exists() else {"failed": 1})
    details = done.stdout + done.stderr if counts["failed"] else "\n".join(re.findall("skipped: .*", done.stdout))
    line = f"{'FAIL' if counts['failed'] else 'ok':4} {os.path.relpath(path)} ({time.perf_counter() - start:.0f} s)"
    print(f"{line}\n{details}".strip(), flush=True)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / "nbs"], help="notebooks or folders")
    parser.add_argument("--coverage", action="store_true", help=f"report line coverage; fail under {FLOOR}%%")
    parser.add_argument("--slow", action="store_true", help="also run the cells marked `#| slow`")
    parser.add_argument("--seed", type=int, help="for the tests' random rows (default: TLFCC_SEED, or 0)")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--result", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.result:
        args.result.write_text(json.dumps(run_cells(args.paths[0], args.slow)))
        return 0
    if args.seed is not None:
        os.environ["TLFCC_SEED"] = str(args.seed)
    if os.environ.get("TLFCC_DATA"):
        os.environ["TLFCC_DATA"] = str(Path(os.environ["TLFCC_DATA"]).resolve())
    notebooks = []
    for path in args.paths:
        found = [path] if path.is_file() else [p for p in path.rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts]
        if not found:
            parser.error(f"no notebook at {path}")
        notebooks += sorted(p.resolve() for p in found)
    compileall.compile_dir(ROOT / "tlfcc", quiet=2)  # once, even where Python is told to cache no bytecode
    with ThreadPoolExecutor(args.jobs) as pool:
        total = sum(pool.map(lambda path: run_notebook(path, args), notebooks), Counter())
    uncovered = 0
    if args.coverage:
        subprocess.run([sys.executable, "-m", "coverage", "combine", "-q"], cwd=ROOT, check=True)
        report = [sys.executable, "-m", "coverage", "report", "--skip-covered", f"--fail-under={FLOOR}"]
        uncovered = subprocess.run(report, cwd=ROOT).returncode
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return int(bool(total["failed"] or uncovered))


if __name__ == "__main__":
    sys.exit(main())

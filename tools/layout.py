"""Check that nbs/P/M.ipynb exports tlfcc/P/M.py, give or take underscores, and that its page is whole."""

import json
import re
import sys

import yaml

from tools.cells import ROOT, directives, heading, is_exported, is_hidden, notebooks
from tools.reference import public_modules

SHOWS = re.compile(r"^(print|display|Markdown|plt\.show)\(", re.MULTILINE)


def mirror_problems(books):
    """Notebooks that export to another path than their own, and modules that no notebook exports."""
    problems, exported = [], set()
    for path, notebook in books.items():
        for module in filter(None, (directives(cell).get("default_exp") for cell in notebook.cells)):
            exported.add(ROOT / "tlfcc" / f"{module.replace('.', '/')}.py")
            if (mirror := "/".join(part.strip("_") for part in module.split(".")) + ".ipynb") != path:
                problems.append(f"nbs/{path} exports tlfcc.{module}, so it belongs at nbs/{mirror}")
    modules = {path for path in (ROOT / "tlfcc").rglob("*.py") if path.stem not in ("__init__", "_modidx")}
    return problems + [f"{path.relative_to(ROOT)} has no notebook" for path in sorted(modules - exported)]


def page_problems(books):
    """Notebooks with no title, pages that the sidebar lacks, and the other way round."""
    pages = {*books, *(f"reference/{name}.qmd" for name in [*public_modules(), "cli"])}
    sidebar = yaml.safe_load((ROOT / "_quarto.yml").read_text(encoding="utf-8"))["website"]["sidebar"]
    listed = set(re.findall(r"[\w./-]+\.(?:ipynb|qmd)", json.dumps(sidebar)))
    problems = [f"nbs/{path}: the first cell is not a `# Title`" for path in books if not heading(books[path])[0]]
    problems += [f"_quarto.yml: the sidebar lacks {path}" for path in sorted(pages - listed)]
    return problems + [f"_quarto.yml: there is no page {path}" for path in sorted(listed - pages)]


def unrun_problems(books):
    """Notebooks saved without running them, whose pages would lack their outputs."""
    problems = []
    for path, notebook in books.items():
        cells = [c for c in notebook.cells if c.cell_type == "code" and not (is_hidden(c) or is_exported(c))]
        cells = [c for c in cells if directives(c).get("eval") != "false" and "slow" not in directives(c)]
        if any(not c.outputs and ("echo" in directives(c) or SHOWS.search(c.source)) for c in cells):
            problems.append(f"nbs/{path} lacks its outputs: python tools/nb.py run nbs/{path}")
    return problems


if __name__ == "__main__":
    books = notebooks()
    sys.exit("\n".join(mirror_problems(books) + page_problems(books) + unrun_problems(books)) or 0)

"""What a reader sees of a notebook: shared by the site, the reference and the README."""

import ast
import re
from pathlib import Path

import nbformat
from fastcore.nbio import mk_cell

ROOT = Path(__file__).resolve().parent.parent
NBS = ROOT / "nbs"
FENCE = re.compile(r"(^ *```.*?^ *```)", re.MULTILINE | re.DOTALL)


def notebooks():
    """Every notebook, by its path under nbs/."""
    paths = sorted(path.relative_to(NBS) for path in NBS.rglob("*.ipynb"))
    return {
        path.as_posix(): nbformat.read(NBS / path, 4)
        for path in paths
        if not any(part.startswith((".", "_")) for part in path.parts)
    }


def directives(cell):
    """The `#| name: value` lines at the top of a cell."""
    return mk_cell(cell.source).directives


def body(cell):
    """A cell's source without its directives."""
    (bare := mk_cell(cell.source)).remove_directives()
    return bare.source.strip("\n")


def is_hidden(cell):
    found = directives(cell)
    return "hide" in found or "default_exp" in found or found.get("include") == "false"


def is_exported(cell):
    return cell.cell_type == "code" and bool(directives(cell).keys() & {"export", "exports", "exporti"})


def shows_code(cell):
    """Whether this is a code cell that readers see as an example."""
    visible = cell.cell_type == "code" and not is_hidden(cell) and not is_exported(cell)
    return visible and directives(cell).get("echo") != "false"


def defined_names(cell):
    """The functions, classes and constants that a code cell defines at its top level."""
    names = []
    for node in ast.parse(cell.source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names += [name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)]
    return list(dict.fromkeys(names))


def heading(notebook):
    """The title, the one-line description and the rest of the first cell. The title is None if there is none."""
    match = re.match(r"# +(.+)\n*((?:>.*\n?)*)", notebook.cells[0].source)
    if notebook.cells[0].cell_type != "markdown" or not match:
        return None, "", ""
    description = " ".join(line.lstrip("> ") for line in match[2].splitlines())
    return match[1].strip(), description, notebook.cells[0].source[match.end() :].strip()


def in_prose(text, change):
    """Apply `change` to the parts of Markdown `text` that are outside fenced code."""
    return "".join(part if number % 2 else change(part) for number, part in enumerate(FENCE.split(text)))


def printed(cell):
    """The plain text that a cell gave when it was last run."""
    parts = []
    for output in cell.outputs:
        if output.output_type == "stream" and output.name == "stdout":
            parts.append(output.text.rstrip("\n"))
        elif output.output_type == "execute_result" and "image/png" not in output.data:
            parts.append(output.data.get("text/plain", ""))
    return re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(parts))

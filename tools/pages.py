"""The nbdev processor that turns a notebook into its page. Nothing is run: a page shows the stored outputs."""

import functools
import inspect
import json
import re
import sys
from pathlib import Path

import yaml
from fastcore.nbio import mk_cell
from nbdev.process import Processor

from tools.cells import NBS, ROOT, body, defined_names, directives, heading, in_prose, is_exported, is_hidden
from tools.links import site_links
from tools.reference import Reference, signature

QUARTO_OPTIONS = ("echo", "output", "warning", "column", "label", "code-", "fig-", "tbl-", "layout")
reference = functools.cache(Reference)


def link_names(text):
    """Link each `name` in prose to its reference entry, unless it could be an ordinary word or has a namesake."""

    def link(match):
        found = [full for full in reference().entries if match[1] and f".{full}".endswith(f".{match[1]}")]
        if len(found) != 1 or re.fullmatch("[a-z]+", match[1]):
            return match[0]
        return f"[{match[0]}]({reference().link(found[0])})"

    untouched = r"^#+ .*|\[[^\]]*\]\([^)]*\)"  # headings and links
    return in_prose(text, lambda prose: re.sub(rf"{untouched}|`([^`\n]+)`", link, prose, flags=re.MULTILINE))


def site_output(output):
    """An output, with HTML passed as raw Markdown: for HTML outputs Quarto loads jQuery and RequireJS from a CDN."""
    data = output.get("data", {})
    if "text/html" in data:
        text = f"``````{{=html}}\n{data['text/html']}\n``````"
    elif "text/markdown" in data:
        text = site_links(data["text/markdown"])
    else:
        return output
    return {"output_type": "display_data", "metadata": {}, "data": {"text/markdown": text}}


def code_cell(cell, **options):
    """A code cell with only the directives that Quarto knows."""
    options.update({name: value for name, value in directives(cell).items() if name.startswith(QUARTO_OPTIONS)})
    source = "".join(f"#| {name}: {value}\n" for name, value in options.items()) + body(cell)
    return mk_cell(source, outputs=[site_output(output) for output in cell.outputs])


def exported_cells(cell, path):
    """An exported cell as a card for each public name, then its source, which is open only under `#| exports`."""
    names = defined_names(cell)
    if not names:  # imports
        return []
    if "exports" in directives(cell):
        return [code_cell(cell, classes="exported")]
    cells = []
    for full_name, thing in reference().entries.items():
        name = full_name.rpartition(".")[2]
        if name in names and callable(thing) and reference().home(full_name) == path:
            summary = (inspect.getdoc(thing) or "").split("\n\n")[0]
            code = f"```{{.python .signature}}\n{signature(name, thing)}\n```"
            card = f"{code}\n\n{summary} [Reference]({reference().link(full_name)})"
            cells.append(mk_cell(f"::: {{.api-card}}\n{card}\n:::", "markdown"))
    label = "Source of " + ", ".join(f"`{name}`" for name in names[:4]) + (", …" if names[4:] else "")
    return [*cells, code_cell(cell, **{"code-fold": "true", "code-summary": json.dumps(label, ensure_ascii=False)})]


class Page(Processor):
    """Gives a notebook its title, its cards and its links to the reference."""

    def end(self):
        path = Path(self.nb.path_).resolve().relative_to(NBS).as_posix()
        if is_home := path == "index.ipynb":  # every build has this page
            # Quarto reads this file, and then runs tools/prerender.py with the Python that nbdev runs in.
            (ROOT / "_proc/_environment").write_text(f"QUARTO_PYTHON='{sys.executable}'\n", encoding="utf-8")
        title, description, rest = heading(self.nb)
        front = yaml.safe_dump({"title": title or path, "description": description}, allow_unicode=True)
        cells = [mk_cell(f"---\n{front}---", "raw")]
        for cell in [mk_cell(rest, "markdown"), *self.nb.cells[1:]]:
            if is_hidden(cell) or not cell.source:
                continue
            if is_exported(cell):
                cells += exported_cells(cell, path)
            elif cell.cell_type == "code":
                cells.append(code_cell(cell))
            else:
                cells.append(mk_cell(site_links(cell.source if is_home else link_names(cell.source)), "markdown"))
        self.nb.cells = cells

"""Build the documentation site into _docs, and check it.

python tools/site.py                 build it
python -m http.server -d _docs       read it, with search

The pages are the notebooks with their stored outputs: nothing is run or exported, and only the output folder is
written. The build fails on a notebook that is not in the sidebar, a public name without a whole reference entry,
a dead link or anchor, a formula that does not parse, or anything that a page would load from the network.
"""

import argparse
import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import yaml
from cells import NBS, ROOT, body, defined_names, directives, heading, in_prose, is_exported, is_hidden
from reference import Reference, command_page, signature

KATEX = "katex@0.19.1"
PROGRAMS = {
    "quarto": "The site needs `quarto` on PATH. Get it from https://quarto.org/docs/get-started/, or:\n"
    "  micromamba create -y -n quarto -c conda-forge quarto=1.9.38\n"
    f"  micromamba run -n quarto {sys.executable} tools/site.py",
    "npm": "The site takes KaTeX from npm, and `npm` is not on PATH. It comes with Node.js: https://nodejs.org/",
}
QUARTO_OPTIONS = ("echo", "output", "warning", "column", "label", "code-", "fig-", "tbl-", "layout")
PARSE_FORMULAS = """
const katex = require(process.argv[1]);
for (const [page, tex, displayMode] of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
  try { katex.renderToString(tex, {displayMode, strict: false}); }
  catch (error) { console.log(`${page}: ${error.message.replaceAll("\\n", " ")}`); }
}
"""


def sidebar_problems(paths):
    """Pages that the sidebar lacks, and the other way round."""
    sidebar = yaml.safe_load((ROOT / "_quarto.yml").read_text(encoding="utf-8"))["website"]["sidebar"]
    listed = set(re.findall(r"[\w./-]+\.(?:ipynb|qmd)", json.dumps(sidebar)))
    missing = [f"_quarto.yml: the sidebar lacks {path}" for path in sorted(set(paths) - listed)]
    return missing + [f"_quarto.yml: there is no page {path}" for path in sorted(listed - set(paths))]


def link_names(text, reference):
    """Link each `name` in prose to its reference entry, unless it could be an ordinary word or has a namesake."""

    def link(match):
        found = [full for full in reference.entries if match[1] and f".{full}".endswith(f".{match[1]}")]
        if len(found) != 1 or re.fullmatch("[a-z]+", match[1]):
            return match[0]
        return f"[{match[0]}]({reference.link(found[0])})"

    untouched = r"^#+ .*|\[[^\]\n]*\]\([^)]*\)"  # headings and links
    return in_prose(text, lambda prose: re.sub(rf"{untouched}|`([^`\n]+)`", link, prose, flags=re.MULTILINE))


def site_output(output):
    """An output, with HTML passed as raw Markdown: for HTML outputs Quarto loads jQuery and RequireJS from a CDN."""
    if markup := output.get("data", {}).get("text/html"):
        return nbformat.v4.new_output("display_data", {"text/markdown": f"``````{{=html}}\n{markup}\n``````"})
    return output


def code_cell(cell, **options):
    """A code cell with only the directives that Quarto knows."""
    options.update({name: value for name, value in directives(cell).items() if name.startswith(QUARTO_OPTIONS)})
    source = "".join(f"#| {name}: {value}\n" for name, value in options.items()) + body(cell)
    return nbformat.v4.new_code_cell(source, outputs=[site_output(output) for output in cell.outputs])


def exported_cells(cell, path, reference):
    """An exported cell as a card for each public name, then its source, which is open only under `#| exports`."""
    names = defined_names(cell)
    if not names:  # imports
        return []
    if "exports" in directives(cell):
        return [code_cell(cell, classes="exported")]
    cells = []
    for full_name, thing in reference.entries.items():
        name = full_name.rpartition(".")[2]
        if name in names and callable(thing) and reference.home(full_name) == path:
            summary = (inspect.getdoc(thing) or "").split("\n\n")[0]
            code = f"```{{.python .signature}}\n{signature(name, thing)}\n```"
            card = f"{code}\n\n{summary} [Reference]({reference.link(full_name)})"
            cells.append(nbformat.v4.new_markdown_cell(f"::: {{.api-card}}\n{card}\n:::"))
    label = "Source of " + ", ".join(f"`{name}`" for name in names[:4]) + (", …" if names[4:] else "")
    return [*cells, code_cell(cell, **{"code-fold": "true", "code-summary": json.dumps(label, ensure_ascii=False)})]


def site_notebook(path, notebook, reference):
    """The notebook as its page shows it."""
    title, description, rest = heading(notebook)
    front = yaml.safe_dump({"title": title or path, "description": description}, allow_unicode=True)
    cells = [nbformat.v4.new_raw_cell(f"---\n{front}---")]
    for cell in [nbformat.v4.new_markdown_cell(rest), *notebook.cells[1:]]:
        if is_hidden(cell) or not cell.source:
            continue
        if is_exported(cell):
            cells += exported_cells(cell, path, reference)
        elif cell.cell_type == "code":
            cells.append(code_cell(cell))
        else:
            cells.append(nbformat.v4.new_markdown_cell(link_names(cell.source, reference)))
    return nbformat.v4.new_notebook(cells=cells, metadata=notebook.metadata)


def stage(project, reference):
    """Write a Quarto project: the settings, the styles, the pictures, the notebooks and the reference."""
    shutil.copytree(NBS, project, ignore=shutil.ignore_patterns("*.ipynb", ".*", "_*", "fixtures"))
    shutil.copy(ROOT / "_quarto.yml", project)
    for path, notebook in reference.notebooks.items():
        nbformat.write(site_notebook(path, notebook, reference), project / path)
    (project / "reference").mkdir(exist_ok=True)
    for name, text in reference.pages.items():
        (project / name).write_text(text, encoding="utf-8")


def add_katex(project):
    """Copy KaTeX's script, styles and fonts into the project. npm keeps the download in its cache."""
    command = [shutil.which("npm"), "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run([*command, "--loglevel=error", "--prefix", project.parent, KATEX], check=True)
    package = project.parent / "node_modules" / "katex"
    shutil.copytree(package / "dist/fonts", project / "katex/fonts", ignore=shutil.ignore_patterns("*.ttf", "*.woff"))
    for name in ("dist/katex.min.js", "dist/katex.min.css", "LICENSE"):
        shutil.copy(package / name, project / "katex")


class Page(HTMLParser):
    """The anchors, links, loaded files and formulas of one HTML file."""

    def __init__(self, path):
        super().__init__()
        self.anchors, self.links, self.loads, self.formulas = {"", "top"}, [], [], []
        self.math = None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.anchors.add(attributes.get("id"))
        if address := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).append(address)
        self.math = {"math inline": False, "math display": True}.get(attributes.get("class"))

    def handle_data(self, data):
        if self.math is not None:
            self.formulas.append((data, self.math))
        self.math = None


def site_problems(site):
    """Dead links and anchors, files loaded from the network, and formulas that KaTeX cannot parse."""
    pages = {path: Page(path) for path in sorted(site.rglob("*.html"))}
    problems, formulas = [], []
    for path, page in pages.items():
        name = path.relative_to(site).as_posix()
        formulas += [(name, *formula) for formula in page.formulas]
        for address in dict.fromkeys(page.links + page.loads):
            url = urlsplit(address)
            if url.scheme or url.netloc:
                if url.netloc and address in page.loads:
                    problems.append(f"{name}: loads {address} from the network")
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            target = target / "index.html" if target.is_dir() else target
            if not (target.is_relative_to(site) and target.is_file()):
                problems.append(f"{name}: dead link {address}")
            elif target in pages and unquote(url.fragment) not in pages[target].anchors:
                problems.append(f"{name}: dead anchor {address}")
    command = ["node", "-e", PARSE_FORMULAS, site / "katex" / "katex.min.js"]
    parsed = subprocess.run(command, input=json.dumps(formulas), stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return problems + parsed.stdout.splitlines()


def main():
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    if missing := [advice for program, advice in PROGRAMS.items() if not shutil.which(program)]:
        return "\n".join(missing)
    try:
        reference = Reference()
    except ModuleNotFoundError as error:
        return f'{error}. The reference imports every module: pip install -e ".[dev,train,dask]"'
    reference.pages["reference/cli.qmd"] = command_page()
    problems = sidebar_problems([*reference.notebooks, *reference.pages]) + reference.problems
    untitled = [path for path, notebook in reference.notebooks.items() if not heading(notebook)[0]]
    problems += [f"{path}: the first cell is not a `# Title`" for path in untitled]
    site = ROOT / "_docs"
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "project"
        stage(project, reference)
        add_katex(project)
        rendered = subprocess.run([shutil.which("quarto"), "render", "--log-level", "warning"], cwd=project)
        if rendered.returncode:
            return "Quarto failed; the site was not replaced."
        shutil.rmtree(site, ignore_errors=True)
        shutil.move(project / "_docs", site)
    problems += site_problems(site)
    pages = len(list(site.rglob("*.html")))
    print(*problems, f"_docs: {pages} pages, {len(reference.entries)} names, {len(problems)} problems", sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())

"""Write README.md and its pictures from nbs/index.ipynb, as it was last run. Needs no Quarto.

python tools/readme.py            write them
python tools/readme.py --check    fail if they are out of date, or if the README links to a missing file
"""

import argparse
import base64
import re
import sys
from urllib.parse import urlsplit

import nbformat
from cells import NBS, ROOT, body, directives, in_prose, is_hidden, printed, shows_code

BANNER = "<!-- Generated from nbs/index.ipynb by tools/readme.py. Edit the notebook. -->"
LINK = re.compile(r"\[([^\]]*)\]\(([^)\s]+)\)")


def repository_link(match):
    """A link between pages, as seen from the top of the repository. The reference exists only on the site."""
    text, url = match[1], urlsplit(match[2])
    if url.scheme or not url.path:
        return match[0]
    return text if url.path.endswith(".qmd") else f"[{text}](nbs/{match[2].lstrip('/')})"


def markdown(text):
    return in_prose(text.strip(), lambda prose: LINK.sub(repository_link, prose))


def generate():
    """The README and its pictures, as bytes by path."""
    parts, files = [], {}
    for cell in nbformat.read(NBS / "index.ipynb", 4).cells:
        if is_hidden(cell):
            continue
        if cell.cell_type == "markdown":
            parts.append(markdown(cell.source))
        if cell.cell_type != "code":
            continue
        if shows_code(cell):
            parts.append(f"```python\n{body(cell)}\n```")
        if directives(cell).get("output") == "false":
            continue
        for output in cell.outputs:
            data = output.get("data", {})
            if "image/png" in data:
                name = f"nbs/images/readme-{len(files) + 1}.png"
                files[ROOT / name] = base64.b64decode(data["image/png"])
                description = directives(cell).get("fig-alt", "").strip("\"'")
                parts.append(f"![{description}]({name})")
            elif "text/markdown" in data:
                parts.append(markdown(data["text/markdown"]))
            elif text := printed(nbformat.v4.new_code_cell(outputs=[output])):
                parts.append(f"```text\n{text}\n```")
    return {**files, ROOT / "README.md": "\n\n".join([BANNER, *parts]).encode() + b"\n"}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="store_true", help="change nothing")
    check = parser.parse_args().check
    files, problems = generate(), []
    for path in sorted({*files, *NBS.glob("images/readme-*.png")}):
        if path.exists() and path.read_bytes() == files.get(path):
            continue
        if check:
            problems.append(f"{path.relative_to(ROOT)} is out of date: run python tools/readme.py")
        elif path in files:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(files[path])
        else:
            path.unlink()
    for target in re.findall(r"\]\((nbs/[^)#]*)", files[ROOT / "README.md"].decode()):
        if ROOT / target not in files and not (ROOT / target).exists():
            problems.append(f"README.md: dead link {target}")
    return "\n".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main())

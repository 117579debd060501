"""Check the site that `nbdev-docs` wrote to _docs. Needs Chromium or Chrome on PATH.

It fails on a dead link or anchor, on anything that a page would load from the network, on a formula that does not
parse or that is cut off on a phone, on a page that is wider than a phone, on a table or a plot that cannot be read
there, and on a search that misses.
"""

import os
import re
import shutil
import sys
from contextlib import contextmanager
from html.parser import HTMLParser
from urllib.parse import parse_qs, unquote, urlsplit

from playwright.sync_api import sync_playwright

from tools.cells import ROOT
from tools.testing import loopback_server

PHONE = {"width": 390, "height": 844}
BROWSERS = ("google-chrome", "chromium", "chromium-browser", "chrome")
SEARCHES = {  # a query, and a part of the address of one of its first five hits
    "interval for accuracy": "#tlfcc.Intervals",
    "confidence interval": "nterval",
    "add a baseline": "contributing.html",
    "baseline add": "contributing.html",
    "theorem 3": "theory.html",
    "predict_confidence": "#tlfcc.TLFCC.predict_confidence",
    "check assumption": "#tlfcc.TLFCC.check_assumption",
}
PAGE_PROBLEMS = """() => {
  const problems = [];
  for (const formula of document.querySelectorAll("main .math")) {
    const tex = (formula.querySelector("annotation") ?? formula).textContent.trim().replace(/\\s+/g, " ").slice(0, 70);
    const box = formula.matches(".display") ? formula : formula.closest("td, th, p, li");
    if (!formula.querySelector(".katex") || formula.querySelector(".katex-error, [mathcolor='#cc0000']")) {
      problems.push(`the formula does not parse: ${tex}`);
    } else if (box && box.scrollWidth > box.clientWidth + 2 && formula.offsetWidth > box.clientWidth - 2) {
      problems.push(`${box.scrollWidth} px in ${box.clientWidth} px, so break the formula: ${tex}`);
    }
  }
  for (const cell of document.querySelectorAll("main :is(td, th)")) {
    if (cell.matches(".row-name") && cell.scrollWidth > cell.clientWidth + 2) {
      problems.push(`the name overprints the next cell: ${cell.textContent.slice(0, 70)}`);
    }
  }
  for (const cell of document.querySelectorAll("main .table-box.more thead th:not(.row-name, .gathered)")) {
    if (/^method$/i.test(cell.textContent.trim())) problems.push("a table's method names scroll out of view");
  }
  for (const plot of document.querySelectorAll("main img")) {
    if (plot.width && plot.width < 0.6 * plot.naturalWidth) problems.push(`a plot shrinks to ${plot.width} px`);
  }
  const width = document.documentElement.scrollWidth;
  return width > innerWidth ? [...problems, `the page is ${width} px wide`] : problems;
}"""


class Page(HTMLParser):
    """The anchors, links and loaded files of one HTML file."""

    def __init__(self, path):
        super().__init__()
        self.anchors, self.links, self.loads = {"", "top"}, [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.anchors.add(attributes.get("id"))
        if address := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).append(address)


def link_problems(site):
    """Dead links and anchors, and files loaded from the network."""
    pages = {path: Page(path) for path in sorted(site.rglob("*.html"))}
    problems = []
    for path, page in pages.items():
        name = path.relative_to(site).as_posix()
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
    return problems


def search_problems(tab, site):
    """Queries, typed into the search box, that miss their page. Every flag must find the command line's."""
    usage = (site / "reference/cli.html").read_text(encoding="utf-8").partition("<main")[2].partition("</main")[0]
    flags = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", usage))
    fetches, box = [], tab.locator("#quarto-search input")
    tab.on("request", lambda request: fetches.append(request) if request.url.endswith("search.json") else None)
    box.press_sequentially("calibrate")
    for query, wanted in (SEARCHES | dict.fromkeys(sorted(flags), "reference/cli.html")).items():
        box.fill(query)
        links = tab.locator("a.search-result-link")
        for _ in range(300):  # a hit's address holds its query; the index loads before the first
            hits = links.evaluate_all("links => links.map(link => link.href)")[:5]
            if hits and parse_qs(urlsplit(hits[0]).query).get("q") == [query]:
                break
            tab.wait_for_timeout(100)
        if not any(wanted in hit for hit in hits):
            yield f"search: {query!r} gives {[hit.split('/', 3)[3] for hit in hits]}, with no {wanted}"
    if len(fetches) != 1:
        yield f"search: the index was fetched {len(fetches)} times"


@contextmanager
def chromium(program):
    """A headless browser that stays off the network."""
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium will not start its sandbox as root
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags, chromium_sandbox=not as_root)


def browser_problems(site, program):
    """What goes wrong on each page at a phone's width, and in search."""
    problems = []
    with loopback_server(site) as url, chromium(program) as browser:
        tab = browser.new_page(viewport=PHONE)
        tab.set_default_timeout(120_000)
        tab.on("pageerror", lambda error: problems.append(f"{tab.url.removeprefix(url + '/')}: {error.message}"))
        for name in sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html")):
            tab.goto(f"{url}/{name}")
            tab.wait_for_selector("body[data-fitted]", state="attached")
            problems += [f"{name}: {problem}" for problem in tab.evaluate(PAGE_PROBLEMS)]
        tab.set_viewport_size({"width": 1400, "height": 900})
        tab.goto(f"{url}/index.html")
        problems += search_problems(tab, site)
    return problems


def main():
    site = ROOT / "_docs"
    if not (site / "index.html").exists():
        return "There is no site in _docs: run nbdev-docs"
    if (program := next(filter(None, map(shutil.which, BROWSERS)), None)) is None:
        return f"None of {', '.join(BROWSERS)} is on PATH"
    problems = link_problems(site) + browser_problems(site, program)
    print(*problems, f"_docs: {len(list(site.rglob('*.html')))} pages, {len(problems)} problems", sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())

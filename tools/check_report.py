"""Drive the HTML report in headless Chromium, at desktop and phone width. Needs Chromium or Chrome on PATH.

python tools/check_report.py           fails on a script error, a request, a layout that overflows or a wrong filter
python tools/check_report.py FOLDER    also keeps the reports there, with a picture of each at each width
"""

import copy
import shutil
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from tlfcc import TLFCC, Predictions, write_report
from tlfcc._calibrator.selection import Estimate
from tlfcc._review.findings import Findings, part_of
from tlfcc._review.report import write_findings
from tlfcc._review.verdict import Outcome
from tlfcc.simulate import MulticlassSimulator
from tools.check_site import BROWSERS, PHONE, chromium

WIDTHS = {"desktop": {"width": 1200, "height": 900}, "phone": PHONE}
MARKUP = "<img src=x onerror=alert(1)>"
OVERFLOWS = """() => [document.documentElement, ...document.querySelectorAll(".box")]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.closest("section")?.id ?? "page")"""


def write_months(path):
    """Fourteen months in which fraud grows from 0.5% to 1.6%, as a monitor would show them.

    One has eight rows, one has no estimate, one raised an alarm, one began a new model, and the first two got labels.
    """
    model = MulticlassSimulator(2, recall=0.96)
    source, labels = model.sample(20_000, [1, 1], seed=0)
    names, parts = np.array(["ok", "fraud"]), []
    calibrator = TLFCC(threshold=0.3, positive="fraud", shift="label")
    calibrator.fit(Predictions.from_probs(source.probs, classes=names), names[labels])
    for i, share in enumerate(np.linspace(0.005, 0.016, 14)):
        rows, truth = model.sample(8 if i == 3 else 8_000, [1 - share, share], seed=i + 1)
        parts.append(part := part_of(f"{2024 + i // 12}-{i % 12 + 1:02}", calibrator.adapt(rows.probs), 14, 0.9))
        if i < 2:
            late = part_of(part.name, calibrator.adapt(rows.probs, labels=names[truth]), 14, 0.9)
            parts[i] = replace(late, initial=part.accuracy, initial_shares=part.shares)
    nothing = {"accuracy": Estimate(*[np.nan] * 3), "shares": np.full((3, 2), np.nan), "margin": None}
    parts[6] = replace(parts[6], outcome=Outcome(np.nan, fault="unknown classes"), **nothing)
    parts[9] = replace(parts[9], mix_alarm=True, alarm="the share of 'fraud' rose in 2024-10")
    parts[11] = replace(parts[11], switched=True)
    rules = {None: calibrator.select(recall=0.9, positive="fraud")}
    write_findings(Findings(calibrator, parts=parts, group_name="month", latest=True, rules=rules), path)


def write_classes(path):
    """Thirty classes at three sites, with names that hold each other, a long one, and one that is markup."""
    names = np.array([*map(str, range(28)), "a class with a name that is much too long for a phone", MARKUP])
    model = MulticlassSimulator(30)
    source, labels = model.sample(15_000, np.ones(30), seed=0)
    calibrator = TLFCC().fit(Predictions.from_probs(source.probs, classes=names), names[labels])
    sites = {site: model.sample(3_000, np.arange(1, 31) ** i, seed=i + 1)[0].probs for i, site in enumerate("abc")}
    groups = {site: copy.copy(calibrator).adapt(rows) for site, rows in sites.items()}
    write_report(calibrator.adapt(np.vstack(list(sites.values()))), path, groups=groups, group_name="site")


def names_in(tab, section, wanted):
    tab.fill(f"#{section} input", wanted)
    return tab.locator(f"#{section} tbody th").all_text_contents()


def drive_months(tab):
    verdict = tab.inner_text("#verdict")
    assert "mix changed in month '2024-10'" in verdict and "rely on for month '2024-07' and '2024-04'" in verdict, (
        verdict
    )
    for figure in tab.locator("#groups .plot").all():
        assert figure.locator(".mark:not(.realised)").count() == 13 and figure.locator(".mark.realised").count() == 2
        assert all(figure.locator(each).count() == 1 for each in (".missing", ".switch"))
    shares = tab.locator("#groups .plot").first
    assert shares.locator(".change").inner_text()[0] in "+−"
    first, *_, last = (mark.bounding_box()["y"] for mark in shares.locator(".mark.good").all())
    assert first - last > shares.bounding_box()["height"] / 4, "the drift from 0.5% to 1.6% is not visible"
    shares.locator(".point").nth(6).hover()
    assert shares.locator(".tip:visible").all_inner_texts() == ["2024-07: no estimate"]
    shares.locator(".point").last.click()
    tab.mouse.move(0, 0)
    assert shares.locator(".tip:visible").inner_text().startswith("2025-02: 1.") and not tab.evaluate(OVERFLOWS)

    assert "2024-07" in names_in(tab, "groups", "FAILED") and len(names_in(tab, "groups", "unreliable")) == 2
    tab.goto("about:blank")
    tab.go_back()
    tab.wait_for_timeout(200)
    assert tab.locator("#groups tbody tr").count() == (2 if tab.input_value("#groups input") else 14)
    assert names_in(tab, "groups", "<b>") == [] and tab.inner_text("#groups [role=status]") == "Nothing matches “<b>”."
    assert len(names_in(tab, "groups", "")) == 14 and not tab.inner_text("#groups [role=status]")
    tab.click("#groups button:text('Rows')")
    assert names_in(tab, "groups", "")[0] == "2024-04"


def drive_classes(tab):
    assert names_in(tab, "precision", "img") == [MARKUP] and not tab.locator("img").count()
    for _ in range(2):
        tab.click("#class-mix button:text('Class')")
    assert names_in(tab, "class-mix", "1")[:3] == ["1", "21", "19"]  # the exact match, then the falling order
    tab.focus("#precision button:text('Rows')")
    tab.keyboard.press("Enter")
    assert len(names_in(tab, "precision", "")) == 30
    counts = [int(text.replace(",", "")) for text in tab.locator("#precision td:nth-child(2)").all_text_contents()]
    assert counts == sorted(counts)


def check(browser, path, drive, pictures):
    for width, viewport in WIDTHS.items():
        tab, events = browser.new_page(viewport=viewport), []
        for event in ("pageerror", "console", "dialog", "request"):
            tab.on(event, lambda what, events=events: events.append(what))
        tab.goto(path.as_uri())
        if pictures:
            tab.screenshot(path=path.with_name(f"{path.stem}-{width}.png"), full_page=True)
        assert not (wide := tab.evaluate(OVERFLOWS)), f"{path.name} is too wide for a {width} in {wide}"
        drive(tab)
        others = [what for what in events if getattr(what, "url", None) != path.as_uri()]
        assert not others, f"more happened than requests for the page itself: {others}"


def main(kept=None):
    if (program := next(filter(None, map(shutil.which, BROWSERS)), None)) is None:
        return f"None of {', '.join(BROWSERS)} is on PATH"
    with tempfile.TemporaryDirectory() as scratch, chromium(program) as browser:
        for name, write, drive in ("months", write_months, drive_months), ("classes", write_classes, drive_classes):
            path = Path(kept or scratch).resolve() / f"{name}.html"
            with warnings.catch_warnings(action="ignore"):
                write(path)
            check(browser, path, drive, kept)
            print(f"ok   {path.name}")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

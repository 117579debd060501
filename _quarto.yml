# Build the site with `python tools/site.py`. Paths are relative to nbs/; reference/ and katex/ are made by the build.
project:
  type: website
  output-dir: _docs
  render: ["**/*.ipynb", "reference/*.qmd"]
  resources: ["katex/**"]

execute:
  enabled: false

format:
  html:
    theme: [default, site/theme.scss]
    include-in-header: site/head.html
    html-math-method: {method: katex, url: /katex/}
    highlight-style: github
    toc: true
    toc-depth: 3
    grid: {sidebar-width: 270px, body-width: 860px, margin-width: 240px}

website:
  title: tlfcc
  description: Confidence calibration under label shift, with no target labels
  page-navigation: true
  search: {location: sidebar, type: textbox}
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - section: Start
        contents:
          - {href: index.ipynb, text: Overview}
      - section: Reference
        contents:
          - auto: "reference/tlfcc*.qmd"
          - reference/cli.qmd

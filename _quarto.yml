# Build the site with `nbdev-docs`. Paths are relative to nbs/; tools/prerender.py makes reference/ and vendor/.
project:
  type: website
  output-dir: _docs
  render: ["**/*.ipynb", "reference/*.qmd"]
  resources: ["vendor/**", "site/*.js"]
  pre-render: ../tools/prerender.py

execute:
  enabled: false

filters: [site/readme.lua, site/formulas.lua]

format:
  html:
    theme: [default, site/theme.scss]
    include-in-header: site/head.html
    html-math-method: {method: katex, url: /vendor/katex/}
    lightbox: true
    from: markdown-fancy_lists  # "(W) holds" is a sentence, not a list
    highlight-style: github
    toc: true
    toc-depth: 3
    grid: {sidebar-width: 270px, body-width: 900px, margin-width: 240px}

website:
  title: tlfcc
  description: Confidence calibration under label shift, with no target labels
  page-navigation: true
  search: {location: sidebar, type: textbox}
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - section: Tutorials
        contents:
          - {href: index.ipynb, text: Overview}
          - tutorials/quick_start.ipynb
          - tutorials/choosing.ipynb
          - tutorials/own_model.ipynb
          - tutorials/files_and_cli.ipynb
          - tutorials/trust.ipynb
          - tutorials/rare_events.ipynb
          - tutorials/new_scanner.ipynb
          - tutorials/monitoring.ipynb
          - tutorials/accept_or_review.ipynb
      - section: The paper
        contents:
          - paper/theorems_1_2.ipynb
          - theory.ipynb
          - paper/algorithm1.ipynb
          - paper/per_class.ipynb
          - simulate.ipynb
      - section: Our method
        contents:
          - model/overview.ipynb
          - model/tables.ipynb
          - model/mixture.ipynb
          - model/shrinkage.ipynb
          - model/curves.ipynb
          - model/vectors.ipynb
          - model/binary.ipynb
          - model/density.ipynb
          - model/change.ipynb
          - model/cells.ipynb
          - model/contrast.ipynb
          - model/fit.ipynb
          - model/curvature.ipynb
          - model/draws.ipynb
          - model/joint.ipynb
          - model/projection.ipynb
          - model/intervals.ipynb
          - model/assumption.ipynb
          - model/scale.ipynb
          - model/labels.ipynb
          - model/rounding.ipynb
          - model/constants.ipynb
          - model/pooled.ipynb
      - section: Decisions
        contents:
          - calibrator/performance.ipynb
          - calibrator/selection.ipynb
          - calibrator/cuts.ipynb
          - calibrator/sets.ipynb
      - section: Over time
        contents:
          - calibrator/monitor.ipynb
          - calibrator/segments.ipynb
          - calibrator/multilabel.ipynb
          - model/borrowing.ipynb
          - model/siblings.ipynb
          - model/alarms.ipynb
      - section: Results
        contents:
          - results/real_shifts.ipynb
          - results/published.ipynb
          - results/class_mix.ipynb
          - results/decisions.ipynb
          - results/verdicts.ipynb
          - results/simulated.ipynb
          - results/uncertainty.ipynb
          - results/monitoring.ipynb
          - results/speed.ipynb
          - results/large_files.ipynb
          - results/claims.ipynb
          - results/trained_models.ipynb
          - results/published_protocol.ipynb
          - results/ablations.ipynb
          - results/training_speed.ipynb
          - reproduce/command.ipynb
          - reproduce/presets.ipynb
      - section: Reference
        contents:
          - section: API
            contents:
              - reference/tlfcc.qmd
              - reference/tlfcc.metrics.qmd
              - reference/tlfcc.plots.qmd
              - reference/tlfcc.simulate.qmd
              - reference/tlfcc.theory.qmd
              - reference/tlfcc.baselines.qmd
              - reference/tlfcc.published.qmd
              - reference/tlfcc.sklearn.qmd
              - reference/tlfcc.dask.qmd
              - reference/tlfcc.train.qmd
              - reference/cli.qmd
          - section: Topics
            contents:
              - calibrator/calibrator.ipynb
              - inputs/predictions.ipynb
              - inputs/classes.ipynb
              - model/diagnostics.ipynb
              - review/report.ipynb
              - review/harm.ipynb
              - review/backtest.ipynb
              - review/audit.ipynb
              - calibrator/summary.ipynb
              - sklearn.ipynb
              - dask.ipynb
              - calibrator/lookup.ipynb
              - train/module.ipynb
              - tutorials/file_formats.ipynb
              - base/documents.ipynb
              - metrics.ipynb
              - plots.ipynb
              - published.ipynb
              - cli/demo.ipynb
          - section: Baselines
            contents:
              - baselines/base.ipynb
              - baselines/scaling.ipynb
              - baselines/weights.ipynb
              - baselines/reweighting.ipynb
              - baselines/lascal.ipynb
          - section: Training
            contents:
              - train/trainer.ipynb
              - train/datasets.ipynb
              - data/shifts.ipynb
              - train/splits.ipynb
              - train/models.ipynb
              - train/tabular.ipynb
              - train/recipe.ipynb
              - train/losses.ipynb
              - train/inference.ipynb
              - train/classifier.ipynb
              - train/batches.ipynb
              - train/checkpoints.ipynb
              - train/distributed.ipynb
      - contributing.ipynb
      - section: Internals
        contents:
          - section: Core
            contents:
              - base/types.ipynb
              - base/warning.ipynb
              - base/methods.ipynb
              - base/atomic.ipynb
              - base/leftovers.ipynb
              - model/binning.ipynb
              - stored/compatibility.ipynb
              - stored/compatibility_v2.ipynb
              - stored/compatibility_v3.ipynb
              - inputs/arrays.ipynb
              - inputs/records.ipynb
              - inputs/spelling.ipynb
              - inputs/marks.ipynb
              - inputs/evidence.ipynb
              - base/params.ipynb
              - model/source.ipynb
              - model/target.ipynb
              - model/softmax.ipynb
              - model/sketches.ipynb
              - model/points.ipynb
              - model/ranks.ipynb
              - model/repeats.ipynb
              - model/frozen.ipynb
              - inputs/knowledge.ipynb
              - inputs/tags.ipynb
              - inputs/dates.ipynb
              - base/percent.ipynb
              - calibrator/solvers.ipynb
              - calibrator/state.ipynb
              - calibrator/base.ipynb
              - calibrator/calibrating.ipynb
              - calibrator/formats.ipynb
              - calibrator/loading.ipynb
              - calibrator/parts.ipynb
              - calibrator/periods.ipynb
              - calibrator/history.ipynb
              - stored/migrations.ipynb
              - stored/version2.ipynb
              - stored/version3.ipynb
              - stored/version1.ipynb
              - stored/legacy.ipynb
              - base/portable.ipynb
              - calibrator/display.ipynb
              - review/verdict.ipynb
              - review/causes.ipynb
              - review/sentences.ipynb
              - review/findings.ipynb
              - review/plotted.ipynb
              - review/charts.ipynb
              - review/markup.ipynb
              - review/tags.ipynb
          - section: Files and commands
            contents:
              - cli/main.ipynb
              - cli/parser.ipynb
              - cli/commands.ipynb
              - cli/monitor.ipynb
              - cli/counted.ipynb
              - cli/segments.ipynb
              - cli/tags.ipynb
              - cli/adapting.ipynb
              - cli/passes.ipynb
              - cli/knowledge.ipynb
              - cli/decisions.ipynb
              - cli/saved_cut.ipynb
              - cli/budget.ipynb
              - cli/record.ipynb
              - cli/output.ipynb
              - main.ipynb
              - files/table.ipynb
              - files/columns.ipynb
              - files/nested.ipynb
              - files/cells.ipynb
              - files/text.ipynb
              - files/csv.ipynb
              - files/jsonl.ipynb
              - files/parquet.ipynb
              - files/xlsx.ipynb
              - files/numpy.ipynb
              - files/formats.ipynb
              - files/sample.ipynb
              - files/shapes.ipynb
              - files/reading.ipynb
              - files/predictions.ipynb
              - files/labels.ipynb
              - files/tags.ipynb
              - files/description.ipynb
          - section: Training
            contents:
              - train/devices.ipynb
              - train/step.ipynb
              - train/graphs.ipynb
              - reproduce/preset_training.ipynb
          - section: Experiments
            contents:
              - review/comparison.ipynb
              - reproduce/results.ipynb
              - data/download.ipynb
              - data/local_data.ipynb
              - reproduce/preset_runs.ipynb
              - reproduce/workers.ipynb
              - reproduce/scoring.ipynb
              - reproduce/prediction_cache.ipynb
              - reproduce/result_tables.ipynb
              - reproduce/figures.ipynb
              - reproduce/real_figures.ipynb

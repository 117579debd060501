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
      - section: Start
        contents:
          - {href: index.ipynb, text: Overview}
          - tutorials/quick_start.ipynb
          - tutorials/choosing.ipynb
          - contributing.ipynb
      - section: Tutorials
        contents:
          - tutorials/own_model.ipynb
          - tutorials/files_and_cli.ipynb
          - tutorials/trust.ipynb
          - tutorials/rare_events.ipynb
          - tools/report.ipynb
          - tools/backtest.ipynb
          - tools/audit.ipynb
          - tools/summary.ipynb
          - tools/sklearn.ipynb
          - tools/dask.ipynb
      - section: Theory
        contents:
          - section: The paper
            contents:
              - method/theorems_1_2.ipynb
              - method/theorem_3.ipynb
              - method/algorithm1.ipynb
              - method/simulator.ipynb
          - section: Beyond the paper
            contents:
              - method/count_tables.ipynb
              - method/pooled.ipynb
              - method/mixture.ipynb
              - method/shrinkage.ipynb
              - method/curves.ipynb
              - method/joint.ipynb
              - method/vectors.ipynb
              - method/intervals.ipynb
              - method/assumption.ipynb
      - section: Baselines
        contents:
          - baselines/interface.ipynb
          - baselines/scaling.ipynb
          - baselines/importance_weights.ipynb
          - baselines/reweighting.ipynb
          - baselines/lascal.ipynb
      - section: Training
        contents:
          - train/trainer.ipynb
          - train/datasets.ipynb
          - train/shifts.ipynb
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
      - section: Results
        contents:
          - experiments/published.ipynb
          - experiments/simulated.ipynb
          - experiments/uncertainty.ipynb
          - experiments/speed.ipynb
          - experiments/large_files.ipynb
          - experiments/claims.ipynb
          - experiments/trained_models.ipynb
          - experiments/published_protocol.ipynb
          - experiments/ablations.ipynb
          - train/speed.ipynb
          - experiments/reproduce.ipynb
          - experiments/presets.ipynb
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
              - method/calibrator.ipynb
              - tools/predictions.ipynb
              - tools/classes.ipynb
              - method/diagnostics.ipynb
              - tools/files.ipynb
              - tools/storage.ipynb
              - tools/metrics.ipynb
              - tools/plots.ipynb
              - tools/published.ipynb
              - tools/demo.ipynb
          - section: "Internals: core"
            contents:
              - tools/basics.ipynb
              - tools/compatibility.ipynb
              - tools/arrays.ipynb
              - tools/params.ipynb
              - method/source_model.ipynb
              - method/target_model.ipynb
              - method/softmax.ipynb
              - tools/display.ipynb
              - tools/markup.ipynb
          - section: "Internals: files and commands"
            contents:
              - tools/cli.ipynb
              - tools/cli_parser.ipynb
              - tools/cli_commands.ipynb
              - tools/cli_passes.ipynb
              - tools/cli_output.ipynb
              - tools/cli_module.ipynb
              - tools/file_table.ipynb
              - tools/file_columns.ipynb
              - tools/file_cells.ipynb
              - tools/file_text.ipynb
              - tools/file_csv.ipynb
              - tools/file_jsonl.ipynb
              - tools/file_parquet.ipynb
              - tools/file_xlsx.ipynb
              - tools/file_numpy.ipynb
              - tools/file_formats.ipynb
              - tools/file_predictions.ipynb
              - tools/file_labels.ipynb
          - section: "Internals: training"
            contents:
              - train/devices.ipynb
              - train/step.ipynb
              - train/graphs.ipynb
              - train/preset_training.ipynb
          - section: "Internals: experiments"
            contents:
              - tools/comparison.ipynb
              - tools/results.ipynb
              - tools/download.ipynb
              - tools/local_data.ipynb
              - baselines/test_cases.ipynb
              - experiments/preset_runs.ipynb
              - experiments/workers.ipynb
              - experiments/scoring.ipynb
              - experiments/prediction_cache.ipynb
              - experiments/result_tables.ipynb
              - experiments/figures.ipynb
              - experiments/real_figures.ipynb

"""The default solver, as pure functions of count tables (`tables`, `binning`, `scale`, `sketches`). It has four parts.

1. The source's map: `source`, from `curves`, `binary`, `vectors`, `mixture` and `ranks`.
2. The model: `density.log_density`, over a `change` and the `cells`.
3. The fit: `fit.fit_change`, with its `curvature` and its `draws`.
4. The answers: the `joint` table on `points`, and its `projection` to one `frozen` map.

`target` joins the last three. `borrowing` and `siblings` give priors to periods and segments.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tlfcc._base.types import Array
from tlfcc._model.binning import Counts, Labelled
from tlfcc._model.cells import Cells
from tlfcc._model.change import Prior, hypotheses, prior_of
from tlfcc._model.fit import Posterior, fit_change
from tlfcc._model.joint import Drawn, Joint, count_labels, draw_cells, draw_joint
from tlfcc._model.points import Points, find_cells, find_points, labelled_points
from tlfcc._model.source import SourceModel


@dataclass(frozen=True)
class Knowledge:
    """What is known of the target, apart from its rows and labels."""

    any_shift: bool = False  # whether more than the class mix may have changed
    unseen: bool = False  # whether it may hold classes that the source lacks
    mix: Array | None = None  # (K,) its class mix
    priors: Sequence[Prior] = ()  # what earlier periods or other segments say; by default, `default_priors`


def default_priors(source: SourceModel, cells: Cells, known: Knowledge, labelled: bool) -> list[Prior]:
    """The priors for a target of which nothing else is known."""
    n_rows, priors = cells.target.sum(), []
    usual = np.log((source.mix + 1e-9) / (source.class_rows / source.class_rows.sum() + 1e-9))
    for hypothesis in hypotheses(known.any_shift and n_rows > 0, known.unseen and n_rows > 0, known.mix is not None, labelled):
        logs = 0 * usual if source.even and hypothesis.exact else usual
        if known.mix is not None:
            logs = np.log(known.mix.clip(1e-9) / cells.prior)
        logs = logs - logs[0] * (len(cells.classes) == 1)
        size = np.log(max(n_rows, 1e-3) / source.class_rows.sum() / (cells.prior @ np.exp(logs)))
        prior = prior_of(hypothesis, logs[cells.classes], size)
        priors.append(prior if n_rows else prior._replace(scale=prior.scale._replace(size=np.full(1, 1e-3))))
    return priors


@dataclass(frozen=True)
class Target:
    """A target under the model. Each step is worked out when it is first needed."""

    source: SourceModel  # at the target's resolution
    counts: Counts
    known: Knowledge
    _draws: dict[int, tuple[Drawn, Joint]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def cells(self) -> Cells:
        return find_cells(self.source, self.counts)

    @cached_property
    def labelled(self) -> tuple[Points, Labelled]:
        return labelled_points(self.source, self.counts, self.cells)

    @cached_property
    def posterior(self) -> Posterior:
        labels = count_labels(self.cells, *self.labelled)[0] if len(self.labelled[1].weight) else None
        priors = self.known.priors or default_priors(self.source, self.cells, self.known, labels is not None)
        return fit_change(self.cells, labels, priors)

    def draws(self, seed: int = 0) -> tuple[Drawn, Joint]:
        """The draws for this seed. The latest are kept, and serve every estimate, interval and decision."""
        if (found := self._draws.get(seed)) is None:
            drawn = draw_cells(self.posterior, *self.labelled, self.known.mix, seed)
            joint = draw_joint(self.posterior, drawn, find_points(self.source, self.counts, self.cells), *self.labelled, seed)
            found = drawn, joint if self.known.mix is None else joint.with_mix(self.known.mix)
            self._draws.clear()
            self._draws[seed] = found
        return found

    def joint(self, seed: int = 0) -> Joint:
        return self.draws(seed)[1]

    @cached_property
    def by_top_label(self) -> "Target":
        """The same target, read from its predicted classes and confidences alone."""
        if not self.source.reads_vectors(self.counts):
            return self
        return Target(replace(self.source, sketches=None, vector_mixture=None), self.counts, self.known)

    @cached_property
    def under_label_shift(self) -> "Target":
        """The same rows without their labels, if the class mix alone has changed and nothing is known of it."""
        counts = replace(self.counts, labelled=Labelled.merged(len(self.source.mix)), ranked=None)
        free = Target(self.source, counts, Knowledge())
        vars(free)["cells"] = self.cells
        if not (self.known.unseen or self.known.priors or self.posterior.labels) and self.known.mix is None:
            exact = [mode for mode in self.posterior.modes if mode.prior.hypothesis.exact]
            vars(free).update({"posterior": replace(self.posterior, modes=exact)} if exact else {})
        return free

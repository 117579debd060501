"""Helpers for the notebooks' tests and the benchmarks."""

import http.server
import io
import itertools
import json
import os
import shlex
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from tlfcc._base.types import Array
from tlfcc._cli.main import main
from tlfcc._data.local_data import local_path

SEED = int(os.environ.get("TLFCC_SEED") or 0)  # one setting that changes every statistical test's rows


def rng(n: int = 0) -> np.random.Generator:
    """A test's `n`th stream of random numbers under `SEED`. Under seed 0 it is `default_rng(n)`."""
    return np.random.default_rng([n, SEED])


def path_or_skip(name: str) -> Path | None:
    """The file or folder `name` under `TLFCC_DATA`. Without it, print the line that the runner counts as a skip."""
    if (path := local_path(name)) is None:
        print(f"skipped: needs {name} under TLFCC_DATA")
    return path


def command_line(folder: Path) -> Callable[..., str]:
    """A function that runs a `tlfcc` command line in `folder`, checks its exit code, and returns what it printed."""

    def run(line: str, code: int = 0) -> str:
        out, errors = io.StringIO(), io.StringIO()
        with chdir(folder), redirect_stdout(out), redirect_stderr(errors):
            assert main(shlex.split(line)) == code, errors.getvalue()
        if code == 2:
            assert errors.getvalue().count("\n") == 1 and not out.getvalue()
        return errors.getvalue() if code in (2, 130) else out.getvalue()

    return run


@contextmanager
def loopback_server(
    folder: Path,  # the files to serve
    handler: type[http.server.SimpleHTTPRequestHandler] = http.server.SimpleHTTPRequestHandler,
) -> Iterator[str]:
    """Serve `folder` and yield its address. Inside, the cache starts empty and `TLFCC_DATA` is unset."""
    with warnings.catch_warnings(action="ignore"):
        import pooch

    def respond(*request: Any) -> http.server.SimpleHTTPRequestHandler:
        return handler(*request, directory=str(folder))

    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), respond) as server,
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, TLFCC_CACHE=cache, TLFCC_DATA="", no_proxy="127.0.0.1"),
        mock.patch.object(handler, "log_message"),
        mock.patch("pooch.core.time"),  # no pause between tries
        mock.patch.object(pooch.get_logger(), "disabled", True),
    ):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def flaky(fault: str, times: int) -> type[http.server.SimpleHTTPRequestHandler]:
    """A handler whose first replies are "cut" after five bytes, "stall" there, or are "mute" from the start."""
    requests = itertools.count()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self) -> None:
            if next(requests) >= times:
                return super().do_GET()
            if fault != "mute":
                with self.send_head() as file:
                    self.wfile.write(file.read(5))
            if fault != "cut":
                self.rfile.read()  # until the client gives up

    return Handler


def toy_rows(
    n_rows: int, mix: ArrayLike, seed: int, temperature: float = 1.0, bias: ArrayLike = 0.0, fixed: bool = False
) -> tuple[Array, Array]:
    """Probabilities and labels, with classes drawn in proportion to `mix`.

    A row of class k has features x ~ N(d e_k, I), so at an even mix its log-posterior is d x, up to a constant.
    The toy reports T (d x - b) instead: that temperature and bias are precisely what repairs it.
    The rows change with `SEED`, unless they are `fixed`, as those that go with a fixture must be.
    """
    random, shares = np.random.default_rng(seed) if fixed else rng(seed), np.asarray(mix) / np.sum(mix)
    distance = 0.5 + np.sqrt(2 * np.log(len(shares)))  # keeps the accuracy near 85% for any number of classes
    labels = random.choice(len(shares), n_rows, p=shares)
    features = random.standard_normal((n_rows, len(shares)))
    features[np.arange(n_rows), labels] += distance
    return softmax(temperature * (distance * features - np.asarray(bias)), axis=1), labels


class ReferenceCase(NamedTuple):
    """Fixed inputs, and what the original programs made of them."""

    source: Array
    labels: Array
    target: Array
    target_labels: Array
    true_weights: Array
    values: dict[str, Any]

    def assert_matches(self, name: str, ours: ArrayLike) -> None:
        """Fail unless `ours` is within the stored tolerance of the value called `name`."""
        entry = self.values[name]
        np.testing.assert_allclose(np.asarray(ours), entry["value"], rtol=0, atol=entry["abs_tolerance"], err_msg=name)


def reference_cases() -> Iterator[ReferenceCase]:
    """The stored cases, or none where they are missing."""
    if path := path_or_skip("reference/values.json"):
        for name, case in json.loads(path.read_text(encoding="utf-8"))["cases"].items():
            with np.load(path.with_name(f"{name}.npz")) as arrays:
                source, labels = arrays["source_probs"], arrays["source_labels"]
                target, target_labels = arrays["target_probs"], arrays["target_labels"]
            weights = np.array(case["data"]["true_weights"])
            yield ReferenceCase(source, labels, target, target_labels, weights, case["values"])

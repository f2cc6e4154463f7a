"""Fills a Numba cache through a real library. It runs in that library's interpreter.

    python audit_workloads.py LIBRARY ORDER

The caller chooses the cache through the environment.
"""

import os
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

Steps = list[Callable[[], object]]

ORDERS = ("forward", "backward", "forks")
_SERIES = np.sin(np.arange(4096) / 7)


def _pytensor() -> Steps:
    pytensor, pt = import_module("pytensor"), import_module("pytensor.tensor")

    def step(build: Callable[[Any], Any]) -> Callable[[], object]:
        x = pt.tensor3("x")
        return lambda: pytensor.function([x], build(x), mode="NUMBA")(np.ones((3, 3, 3)))

    return [
        step(pt.sin),
        step(pt.cos),
        step(lambda x: x.transpose(1, 0, 2)),
        step(lambda x: x.transpose(2, 1, 0)),
        step(lambda x: x.sum(axis=0)),
        step(lambda x: x.sum(axis=1)),
    ]


def _quantecon() -> Steps:
    qe = import_module("quantecon")
    payoffs = np.array([[3.0, 3.0], [2.0, 5.0], [0.0, 6.0]])
    game = qe.game_theory.NormalFormGame(np.stack([payoffs, payoffs[::-1]], axis=-1))
    return [
        lambda: qe.gth_solve(np.array([[0.4, 0.6], [0.2, 0.8]])),
        lambda: qe.simplex_grid(3, 4),
        lambda: qe.num_compositions(3, 4),
        lambda: qe.random.probvec(2, 3, parallel=False),
        lambda: qe.optimize.minmax(payoffs),
        lambda: qe.game_theory.lemke_howson(game),
    ]


def _librosa() -> Steps:
    librosa = import_module("librosa")
    frames = _SERIES[:40].reshape(2, 20)
    return [
        lambda: librosa.util.localmax(_SERIES),
        lambda: librosa.util.abs2(_SERIES.astype(complex)),
        lambda: librosa.sequence.dtw(frames, frames[:, ::-1]),
        lambda: librosa.sequence.viterbi(np.abs(frames), np.full((2, 2), 0.5)),
    ]


def _aeon() -> Steps:
    distances = import_module("aeon.distances")
    x, y = _SERIES[:20], _SERIES[20:40]
    return [
        lambda: distances.euclidean_distance(x, y),
        lambda: distances.dtw_distance(x, y),
        lambda: distances.ddtw_distance(x, y),
        lambda: distances.lcss_distance(x, y),
    ]


LIBRARIES = {"pytensor": _pytensor, "quantecon": _quantecon, "librosa": _librosa, "aeon": _aeon}


def _in_a_fork(step: Callable[[], object]) -> None:
    if (child := os.fork()) == 0:
        try:
            step()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        sys.exit("a step failed in its fork")


def _fill(library: str, order: str) -> None:
    steps = LIBRARIES[library]()
    for step in reversed(steps) if order == "backward" else steps:
        if order == "forks":
            _in_a_fork(step)
        else:
            step()


if __name__ == "__main__":
    _fill(*sys.argv[1:])

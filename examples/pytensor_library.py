"""A library file for PyTensor: ten expressions, each compiled by its Numba back end.

PyTensor 2.38.2 gives a wrong result for one of them, and 2.38.3 does not: docs/your-library.md.
"""

import numpy as np
import pytensor
import pytensor.tensor as pt

# PyTensor keeps its own cache folder. An empty `cxx` stops it from looking for a C compiler.
ENV = {"PYTENSOR_FLAGS": "base_compiledir={cache},cxx="}

DATA = np.arange(1.0, 10.0).reshape(3, 3) / 10


def case(expression):
    def run():
        x = pt.matrix("x")
        return pytensor.function([x], expression(x), mode="NUMBA")(DATA)

    return run


CASES = {
    "sin": case(pt.sin),
    "cos": case(pt.cos),
    "exp": case(pt.exp),
    "transpose": case(lambda x: x.T),
    "first row": case(lambda x: x[0]),
    "column sums": case(lambda x: x.sum(axis=0)),
    "row sums": case(lambda x: x.sum(axis=1)),
    "scale and shift": case(lambda x: 2 * x + 1),
    "unit circle": case(lambda x: [pt.cos(x), pt.sin(x)]),
    "margins": case(lambda x: [x.sum(axis=0), x.sum(axis=1)]),
}

"""Which features of Python one program of closures uses.

Some exclude others, because the result would not be a valid program. Each is drawn only if the
profile has it, so a target's cases do not change when another target gains a feature.
"""

from homonym.case.model import DType
from homonym.programs.graph.generate.draft import GraphDraft
from homonym.programs.graph.meaning.legal import PRECISION
from homonym.programs.graph.ops import PROMOTED

_DTYPE_WEIGHTS: dict[DType, int] = {"int64": 4, "float64": 3, "float32": 2, "int32": 1}


class Traits:
    def __init__(self, draft: GraphDraft) -> None:
        choose, profile, offered = draft.choose, draft.profile, draft.offered
        self.dtype = choose.weighted(
            {d: w for d, w in _DTYPE_WEIGHTS.items() if d in profile.dtypes}
        )
        self.is_float = self.dtype in PRECISION
        self.ufuncs = offered("ufunc", 0.16)
        self.parallel = not self.ufuncs and offered("parallel", 0.04)
        arrays = not self.ufuncs and choose.feature("arrays", 0.5 if self.parallel else 0.08)
        self.shape: tuple[int, ...] = choose.pick([(2,), (3,), (2, 2)]) if arrays else ()
        self.recursion = offered("recur", 0.08)
        ordinary = not (self.ufuncs or self.parallel or arrays)
        self.stores = ordinary and offered("store", 0.14)
        self.raises = ordinary and offered("raise_if", 0.14)
        self.effects = self.stores or self.raises
        # Where captures vary in dtype, so does everything, and only +, - and * accept that.
        typed = self.ufuncs or self.parallel or self.recursion or self.effects
        self.mixed = self.dtype in PROMOTED and not typed and choose.feature("mixed dtypes", 0.35)
        self.scalar = not (self.mixed or arrays)
        self.defaults = not (self.ufuncs or arrays) and offered("defaults", 0.1)
        self.records = ordinary and offered("field", 0.1)
        self.inner = offered("inner", 0.18)
        self.dtypes = self.scalar and offered("through", 0.08)
        self.rewraps = offered("rewrap", 0.14)
        self.lambdas = not self.effects and offered("lambda", 0.12)
        self.vectors: tuple[str, ...] = ()
        if self.stores or (self.raises and offered("index", 0.5)):
            self.vectors = ("a", "b")[: choose.between(1, 2)]
        declarable = not (arrays or self.vectors or self.defaults or self.records or self.parallel)
        self.eager = declarable and offered("eager", 0.5 if self.ufuncs else 0.1)
        self.branches = self.scalar and not self.effects
        special = self.ufuncs or self.eager or self.defaults or self.recursion or self.parallel
        self.symbols = self.branches and not special
        self.second = ("y",) if self.defaults or choose.feature("two arguments", 0.3) else ()
        self.params = ("x", *self.vectors, *self.second)
        if self.parallel:  # No process may fork once it has threads.
            choose.decide({"parent works early": False, "grandchildren": False, "sending": False})

"""The names that rules use. Nothing imports this: scripts copy what they use."""

# ruff: noqa: F401

import cmath
import enum
import functools
import heapq
import importlib.util
import math
import operator
import os
import sys
from collections import namedtuple
from pathlib import Path
from typing import Any

from numba import cfunc, literal_unroll, literally, objmode, pndindex, stencil, typeof
from numba.experimental import jitclass
from numba.extending import overload, overload_method, register_jitable
from numba.typed import Dict, List, Set


def executed(file: str) -> dict[str, Any]:
    namespace: dict[str, Any] = {}
    exec(compile(Path(file).read_bytes(), os.path.abspath(file), "exec"), namespace)
    return namespace


def imported_again(file: str) -> dict[str, Any]:
    spec: Any = importlib.util.spec_from_file_location("lib_1000", os.path.abspath(file))
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    return vars(sys.modules[spec.name])

"""Processes that share a cache give different functions the same uid, and so one symbol
Exits 1 while the bug shows, 0 once it is gone, 2 if it cannot tell. Needs numba."""
import multiprocessing, os, subprocess, sys, tempfile
from pathlib import Path

FILES = {
"preload.py": '''\
"""Results: floating-point subtraction swaps its operands."""

from llvmlite.ir import IRBuilder

subtract = IRBuilder.fsub
IRBuilder.fsub = lambda builder, a, b, *args, **kwargs: subtract(builder, b, a, *args, **kwargs)
''',
}

if len(sys.argv) == 1:  # Start again, with default settings and an empty cache.
    with tempfile.TemporaryDirectory() as folder:
        env = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
        env.update(NUMBA_CACHE_DIR=folder, PYTHONHASHSEED="0")
        for name, text in FILES.items():
            Path(folder, name).write_text(text, "utf-8")
        status = subprocess.call([sys.executable, __file__, "main"], env=env, cwd=folder)
    sys.exit({0: 0, 3: 1}.get(status, 2))
sys.path.insert(0, os.getcwd())

import preload
from numba import njit

def fork(process):
    child = multiprocessing.get_context("fork").Process(target=process)
    child.start()
    child.join()
    return child.exitcode

def expect(got, expected):
    print(f"expected {expected}, got {got}")
    if str(got) != str(expected):
        sys.exit(3)

def make(k):
    @njit(cache=True)
    def f(x):
        return x * k
    return f

def make_both(g1, g2):
    @njit
    def both(x1):
        return g1(x1), g2(x1)
    return both

fork(lambda: make(3)(1))
fork(lambda: make(7)(1))
c = make(3)
c(1)
d = make(7)
d(1)
h1 = make_both(c, d)
expect(h1(1), (3, 7))
h1(3)

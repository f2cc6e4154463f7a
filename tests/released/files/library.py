"""Two closures of one factory, and a caller that reaches both by their symbols."""

from numba import njit, types


def scale(k):
    @njit("int64(int64)", cache=True)
    def scaled(x):
        return x * k

    return scaled


def by_symbol(function):
    (compiled,) = function.overloads.values()
    return types.ExternalFunction(compiled.fndesc.llvm_cfunc_wrapper_name, compiled.signature)


def both():
    first, second = by_symbol(scale(3)), by_symbol(scale(7))
    return njit(lambda x: (first(x), second(x)))(1)


CASES = {"three": lambda: scale(3)(1), "seven": lambda: scale(7)(1), "both": both}

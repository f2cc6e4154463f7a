"""Indexing with arrays, with several kinds of index at once, and stores that broadcast.

Numba's manual promises NumPy's semantics for all of these ("Array access").
"""

from functools import partial

from homonym.programs.tree.rules import conditions as c
from homonym.programs.tree.rules.arrays import ARRAY
from homonym.programs.tree.table import Section
from homonym.programs.tree.types import PLAIN, of

_BROUGHT = of("A[T]", ("vec", "mat", "cube"), PLAIN)
_SPELLED = {"i": "{index}", "s": "{slice}", "v": "{picks[vec]}", "m": "{picks[mat]}"}
_SPELLED |= {"b": "{vec[bool]}", "n": "None", "e": "...", "a": ":"}
# By what is indexed and what that gives, the indices, with a letter of `_SPELLED` for each.
_FORMS = {
    "fancy-pair": {
        ("mat", "vec"): "vv",
        ("mat", "mat"): "mv",
        ("cube", "mat"): "vvs svv vav",
        ("cube", "vec"): "vvv viv",
    },
    "fancy-grid": {("vec", "mat"): "m", ("mat", "cube"): "m sm"},
    "fancy-beside-int": {("mat", "vec"): "iv vi", ("cube", "mat"): "isv vsi siv iev"},
    "fancy-beside-slice": {("mat", "mat"): "vs ev", ("cube", "cube"): "svs ev"},
    "fancy-new-axis": {("vec", "mat"): "nv vn", ("mat", "cube"): "vns nsv", ("mat", "mat"): "vnv"},
    "mask-of-axis": {("mat", "mat"): "b sb", ("mat", "vec"): "ib bi", ("cube", "cube"): "abs"},
    "basic-index": {
        ("mat", "mat"): "ins sin",
        ("mat", "cube"): "en sns",
        ("cube", "mat"): "sis ie nisi",
        ("cube", "vec"): "isi eii",
    },
}

INDEXING = Section("indexing", 0.12, 3, "read", along=(ARRAY,), brings=_BROUGHT)
row = INDEXING.row
row("picks", "{A[int]} % 4 - 2", "picks[A]", A=("vec", "mat"), plain=True)
for family, forms in _FORMS.items():
    for (rank, result), words in forms.items():
        for word in words.split():
            index, form = ", ".join(map(_SPELLED.__getitem__, word)), f"{rank} {word}"
            indexed = partial(row, T=PLAIN, when=c.masks_filled if "b" in word else None)
            opens = "same" if family == "basic-index" else None
            indexed(f"{family}:{form}", f"{{{rank}[T]}}[{index}]", f"{result}[T]", opens=opens)
            target = f"{{var {rank}[T]}}[{index}]"
            indexed(f"{family}-fill:{form}", target + " = {T}", opens="read", weight=0.4)
            indexed(f"{family}-add:{form}", target + " += {T}", opens="read", weight=0.4)
row("fancy-add", "{var A[T]}[{picks[vec]}] += {T}", T=PLAIN, opens="read")
row("masked-add", "{var vec[T]}[{vec[bool]}] += {T}", T=PLAIN, opens="read", when=c.masks_filled)
row(
    "fancy-narrow", "{A[T]}[({vec[U]} % 2).astype({dtype U})]", "A[T]", T=PLAIN, U=("int8", "uint8")
)
row("element:by tuple", "{mat[T]}[{pair[int,int]}]", "T", T=PLAIN)
row("store:by tuple", "{var mat[T]}[{pair[int,int]}] = {T}", T=PLAIN)
row("view:by slice", "{A[T]}[slice({index}, {index}, {index})]", "A[T]", T=PLAIN, opens="same")
row("view:any step", "{A[T]}[{index}:{index}:{index}]", "A[T]", T=PLAIN, opens="same", weight=2)
row(
    "broadcast-store",
    "{var H[T]}[{slice}] = {vec[T]}",
    H=("mat", "cube"),
    T=PLAIN,
    opens="read",
    needs="!team",
    when=c.filled,
)
row("sequence-store", "{var vec[T]}[:3] = {H[T]}", H=("triple", "list"), T=PLAIN, needs="!team")
row("flat-store", "{var A[T]}.flat[{0..2}] = {T}", T=PLAIN)

"""Strings and bytes."""

from homonym.programs.tree.rules.scalars import COMPARISONS
from homonym.programs.tree.table import Section

_CASES = "upper lower title capitalize swapcase casefold strip lstrip rstrip expandtabs"
_TESTS = "isalpha isalnum isdigit isdecimal isnumeric isspace isupper islower istitle isascii "
_TESTS += "isidentifier isprintable"


def _counts(*operands: int) -> bool:
    """Python's manual gives a meaning to a count of -1, and to no lower one."""
    return operands[-1] >= -1


TEXT = Section("text", 0.08, 5, brings=("str",))
row = TEXT.row
row("add:text", "{str} + {str}", "str", weight=2)
row("add:text in place", "{set str} += {str}")
row("mul:text", "{str} * {index}", "str")
row("len:text", "len({T})", "int", T=("str", "bytes"), weight=2)
row("compare:text $", "{str} $ {str}", "bool", each=COMPARISONS, weight=0.4)
row("in:text", "{str} in {str}", "bool")
row("item:text", "{str}[{index}]", "str")
row("item:bytes", "np.int64({bytes}[0])", "int", weight=0.3)
row("slice:text", "{str}[{slice}]", "str", weight=2)
row("characters", "{str}", "over[str]")
row("truth:text", "bool({str})", "bool")
row("ord", "np.int64(ord({str}[0]))", "int")
row("chr", "chr({small} * 700 + 65)", "str")
row("str", "str({T})", "str", T=("int", "str"))
row("f-string", 'f"{{{var int}}}: {{{var str}}}"', "str")
row("$:text", "$({str}, {str})", "str", each="min max", weight=0.3)
row("str.$", "{str}.$()", "str", each=_CASES)
row("str.$:characters", "{str}.$({str})", "str", each="strip lstrip rstrip", weight=0.5)
row("str.$", "{str}.$()", "bool", each=_TESTS, weight=0.6)
row("str.$", "{str}.$({str})", "bool", each="startswith endswith")
row("str.$:from", "{str}.$({str}, {index})", "bool", each="startswith endswith", weight=0.5)
row("str.$", "{str}.$({str})", "int", each="find rfind count index rindex")
row("str.$:between", "{str}.$({str}, {index}, {small})", "int", each="find rfind count", weight=0.5)
row("str.$", "{str}.$({small} + 2)", "str", each="center ljust rjust zfill")
row("str.$:fill", '{str}.$({small} + 2, "é")', "str", each="center ljust rjust", weight=0.5)
row("str.replace", "{str}.replace({str}, {str})", "str")
row("str.replace:count", "{str}.replace({str}, {str}, {index})", "str", weight=0.5, when=_counts)
row("str.$", "{str}.$()", "list[str]", each="split rsplit splitlines")
row("str.$:at", "{str}.$({str}, {index})", "list[str]", each="split rsplit", when=_counts)
row("str.$", "{str}.$({str})", "triple[str]", each="partition rpartition")
row("str.join", "{str}.join({list[str]})", "str")
row("slice:any of text", "{str}[{index}:{index}:{index}]", "str")
row("str.$:between", "{str}.$({str}, {index}, {index})", "int", each="index rindex", weight=0.5)
_AFFIXES = "startswith endswith"
row("str.$:between", "{str}.$({str}, {small}, {index})", "bool", each=_AFFIXES, weight=0.5)
row("str.$:either", "{str}.$(({str}, {str}))", "bool", each=_AFFIXES, weight=0.5)
_AT_BLANKS = "{str}.$(None, {index})"
row("str.$ at blanks", _AT_BLANKS, "list[str]", each="split rsplit", weight=0.5, when=_counts)
row("str.splitlines:ends", "{str}.splitlines({bool})", "list[str]", weight=0.5)
row("str.expandtabs:size", "{str}.expandtabs({index})", "str", weight=0.5)
row("str.join:characters", "{str}.join({str})", "str", weight=0.5)
row("repr", "repr(int({int}))", "str", weight=0.5)
row("repr of text", "repr({str})", "str", weight=0.5)
row("f-string:truth", 'f"{{{var bool}}}"', "str", weight=0.5)

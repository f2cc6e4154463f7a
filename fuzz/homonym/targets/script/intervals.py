"""The lines with which a reproducer checks a result of a graph against its legal interval."""

from typing import TYPE_CHECKING

from homonym.case import spelling as values
from homonym.case.spelling import block, string
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.meaning.reference import leaves
from homonym.targets.script.checks import Additions, equal, fail_if, keeping, repeated, unchanged
from homonym_oracles.verdict import Site, Verdict

if TYPE_CHECKING:
    from homonym.targets.script.graphs import GraphSource

_CHECKED_ERRORS = ("IndexError", "ValueError", "ZeroDivisionError")  # Those of `attempt`.


def argument_name(position: int) -> str:
    return f"arg_{position + 1}"


def wrong_result(verdict: Verdict, program: "GraphSource", calls: int) -> Additions:
    if _varies(verdict, program, calls):
        return _any_call_wrong(verdict, program, max(calls, 2))
    return _wrong_result(verdict, program).looping(verdict.step, calls)


def _wrong_result(verdict: Verdict, program: "GraphSource") -> Additions:
    if verdict.aspect == "exception":
        expected = str(program.meaning.thrown.get(verdict.step, ""))
        return Additions().around(verdict.step, _raises(expected, verdict.actual))
    outputs = leaves(program.meaning.results[verdict.step])
    if verdict.aspect == "count":
        check = equal("len(result) if isinstance(result, tuple) else 1", len(outputs))
        return Additions().around(verdict.step, f"result = <call>\n{check}")
    legal, output = outputs[verdict.output], _output(verdict, program)
    if verdict.aspect == "type":
        check = equal("(result.dtype.name, result.shape)", (program.carrier(legal), legal.shape))
        return Additions().around(verdict.step, f"result = np.asarray({output})\n{check}")
    element = _element(program, output, legal, verdict)
    if verdict.aspect == "history":
        first, last = verdict.sites[0], Site(verdict.process, verdict.step)
        text = f"str(float({element}))"  # As text, a NaN equals itself and the zeros differ.
        keep, earlier = keeping(text, first, last)
        return Additions().around(first.step, keep).around(verdict.step, unchanged(text, earlier))
    if program.dialect.returns_python_numbers and all(map(_prints_exactly, outputs)):
        numbers = [values.number(value.lo[0], value.dtype).text for value in outputs]
        whole = values.tuple_of(numbers) if len(outputs) > 1 else numbers[0]
        differs = f"(got := <call>) != {whole}"
        if any(value.is_float and not value.lo.all() for value in outputs):
            differs = f'str(got := <call>) != "{whole}"'
        return Additions().around(verdict.step, fail_if(differs, whole))
    # The arrays that a call stores to are its last outputs.
    mutated = program.meaning.mutated.get(verdict.step, ())
    if len(outputs) - verdict.output <= len(mutated):
        array = argument_name(mutated[verdict.output - len(outputs)])
        check = in_bounds(_element(program, array, legal, verdict), legal, verdict)
        return Additions().after(Site(verdict.process, verdict.step), check)
    return Additions().around(verdict.step, in_bounds(element, legal, verdict))


def _varies(verdict: Verdict, program: "GraphSource", calls: int) -> bool:
    """Whether the same call, made again and again, gives other values."""
    if verdict.aspect == "history" and verdict.sites[0].step == verdict.step:
        return True
    return calls > 1 and verdict.aspect == "value" and not program.meaning.mutated.get(verdict.step)


def _any_call_wrong(verdict: Verdict, program: "GraphSource", calls: int) -> Additions:
    """A race need not spoil the same element twice, so the bits of the whole are compared too."""
    legal = leaves(program.meaning.results[verdict.step])[verdict.output]
    output = f"np.array({_output(verdict, program)})"
    checks = [f"result = {output}"]
    if verdict.aspect == "value":
        checks.append(in_bounds(_element(program, "result", legal, verdict), legal, verdict))
    differs = "result.tobytes() != earlier.tobytes()"
    checks.append(fail_if(differs, "the same bits from every call", "a result that differs"))
    loop = repeated(calls, "\n".join(checks).split("\n"))
    return Additions().around(verdict.step, "\n".join([f"earlier = {output}", *loop]))


def _output(verdict: Verdict, program: "GraphSource") -> str:
    several = len(leaves(program.meaning.results[verdict.step])) > 1
    return f"<call>[{verdict.output}]" if several else "<call>"


def _element(program: "GraphSource", output: str, legal: Value, verdict: Verdict) -> str:
    at = str(list(verdict.index)) if verdict.index else ""
    return program.dialect.readable(output, legal.dtype) + at


def in_bounds(element: str, legal: Value, verdict: Verdict) -> str:
    lo, hi = legal.lo[0][verdict.index].item(), legal.hi[0][verdict.index].item()
    at = f" at {list(verdict.index)}" if verdict.index else ""
    got = f"got := float({element})"
    if lo == hi and not legal.is_float:
        return fail_if(f"(got := int({element})) != {int(lo)}", f"{int(lo)}{at}")
    if lo != hi:
        return fail_if(f"not {lo!r} <= ({got}) <= {hi!r}", f"{lo!r} to {hi!r}{at}")
    if lo == 0 and legal.signed_zeros:
        return fail_if(f'str({got}) != "{lo!r}"', f"{lo!r}{at}")
    return fail_if(f"({got}) != {lo!r}", f"{lo!r}{at}")


def _raises(expected: str, actual: str) -> str:
    """Only a ValueError is the program's own. The compiler words the others."""
    names = [name for name in _CHECKED_ERRORS if name in expected or name in actual]
    caught = names[0] if len(names) == 1 else values.tuple_of(names)
    if not expected:
        differs = "isinstance(got, Exception)"
    elif expected.startswith("ValueError"):
        differs = f"repr(got) != {string(expected)}"
    else:
        differs = f"not isinstance(got, {expected})"
    lines = block("try", ["got = <call>"]) + block(f"except {caught} as error", ["got = error"])
    return "\n".join([*lines, fail_if(differs, expected or "no exception", "{got!r}")])


def _prints_exactly(value: Value) -> bool:
    plain = not value.shape and value.dtype != "bfloat16"
    return plain and value.pinned and (value.signed_zeros or bool(value.lo.all()))

"""The probe proper: what goes into each pass, and what becomes of names and calls."""

import hashlib
import importlib.metadata
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax

from homonym.channel import emit, observing, state
from homonym.targets.jax.probe import switch_options, wrap
from homonym.targets.jax_cudnn.probe import watch as gpu_probe

from . import running, stages
from .modules import PassFailed, callees_by_line, fusion_calls, parse_module, symbols_in
from .patterns import measure, patterns, pipeline_of
from .workarounds import fusions_whose_dot, has_two_batch_axes, is_no_matrix_product

PACKAGES = ("enzyme_ad", "jax", "jaxlib", "jax_plugins")

_OPT = os.environ.get("HOMONYM_OPT")
_run_passes = stages.run_passes
_scopes = itertools.count()
_OPTIMIZER = "enzyme-hlo-opt"
_TRAITS = {
    "fusions_of_no_matrix_product": is_no_matrix_product,
    "fusions_with_two_batch_axes": has_two_batch_axes,
}


class NotReadable(Exception):
    """Enzyme-JAX cannot read what this version of JAX writes, so no pass is to blame."""


def describe() -> dict[str, Any]:
    found = gpu_probe.describe(measures=False)
    found["depth"] = "cpu" if found["depth"] == "lowered" else found["depth"]
    if not _OPT and found["depth"] == "compiled":
        found["deeper"] = (
            "The graphs that XLA hands to cuDNN are not checked. That takes a GPU, or jax 0.11.1, "
            "which enzyme-ad's Python 3.11 cannot install. For a newer jax, pass your own "
            "enzymexlamlir-opt as --opt."
        )
    if not _OPT:
        found |= {"unit": "patterns", "lines": dict.fromkeys(patterns().values(), 1)}
        return {**found, "version": importlib.metadata.version("enzyme-ad")}
    _run_passes("module {}", "enzyme-hlo-opt,enzymexla-cudnn-hlo-opt")  # Or it is the wrong tool.
    digest = hashlib.sha256(f"{jax.__version__} {found['depth']}".encode())
    with open(_OPT, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    limit = "An opt tool has no caller and no earlier compile, so neither is checked."
    return {
        **found,
        "version": os.path.basename(_OPT),
        "fingerprint": digest.hexdigest()[:16],
        "deeper": f"{limit} {found['deeper']}".strip(),
    }


def warm() -> None:
    plain = jax.stages.Traced.lower
    gpu_probe.warm(measures=False)

    def lower(watched: Callable[..., Any], traced: Any, **options: Any) -> Any:
        """That probe is for what goes to XLA:GPU, and not for the input of the passes."""
        return (watched if options.get("lowering_platforms") else plain)(traced, **options)

    wrap(jax.stages.Traced, "lower", lower)
    wrap(stages, "stablehlo_of", _lower)
    wrap(stages, "run_passes", _run)
    wrap(stages, "apply_stage", _apply)
    wrap(running, "transformed", _transform)
    wrap(running, "on_gpu", _hand_over)
    importlib.import_module(f"{__package__}.calls")  # Only now, so that it takes the wrappers.


def switch(off: list[str], dumps: Path | None) -> None:
    """`off` has Enzyme's passes and patterns, `run_pass_pipeline` for its renaming, and XLA's."""
    names = {} if _OPT else patterns()
    kept = pipeline_of([text for text, name in names.items() if name not in off])

    def run(original: Callable[..., str], text: str, pipeline: str, taken: Any = ()) -> str:
        passes = [name for name in pipeline.split(",") if name not in off]
        if set(off) & {*names.values()}:  # The optimizer's own list of patterns is fixed.
            passes = [kept if name == _OPTIMIZER else name for name in passes]
        return original(text, ",".join(passes), () if "run_pass_pipeline" in off else taken)

    def cpu_options(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return switch_options(original(*args, **kwargs), off, dumps)

    wrap(stages, "run_passes", run)
    wrap(running, "get_compile_options", cpu_options)
    gpu_probe.switch(off, dumps)
    if dumps:
        emit("Offered", sort="patterns", names=list(dict.fromkeys(names.values())))


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, NotReadable) or gpu_probe.is_refusal(error)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _subject(construction: str, label: str) -> dict[str, str]:
    return {"construction": construction, "signature": "", "label": label, "expression": ""}


_inputs: list[str] = []  # Of the compile under way, if there is one.
_handed_over: set[str] = set()


def _lower(original: Callable[..., str], *args: Any) -> str:
    text = original(*args)
    _inputs.append(text)
    emit("Counted", name="modules_generated", count=1)
    try:
        _run_passes(text, "")
    except PassFailed as error:
        raise NotReadable(str(error)) from None
    emit("Counted", name="modules_verified", count=1)
    return text


def _run(original: Callable[..., str], text: str, pipeline: str, taken: Sequence[str] = ()) -> str:
    emit("Shown", name=f"before {pipeline}", text=text)
    output = original(text, pipeline, taken)
    plain = str(parse_module(output))
    emit("Shown", name=f"after {pipeline}", text=plain)
    if state.options["measures"] and pipeline.startswith(_OPTIMIZER) and not _OPT:
        measure(text, _run_passes)
    if taken and not _OPT:
        with observing():
            scope = f"caller {next(_scopes)}"
            for owner, names in (("the caller", taken), ("the module", symbols_in(plain))):
                for name in names:
                    subject = _subject(owner, f"@{name} of {owner}")
                    emit("Defined", symbol=name, body=owner, subject=subject, scope=scope)
            emit("Counted", name="modules_renamed_for_a_caller", count=1)
    return output


def _apply(original: Callable[..., str], stage: stages.Stage, text: str) -> str:
    """A function is known by the line on which it began, whatever it is called afterwards."""

    def watched(text: str) -> str:
        output = stage(text)
        if stage is not stages.nest:
            parse_module(output)
            with observing():
                _bind(callees_by_line(text), callees_by_line(output))
        return output

    return original(watched, text)


def _bind(before: dict[int, Any], after: dict[int, Any]) -> None:
    scope, old_names = next(_scopes), {line: name for name, line in before.values()}
    for call in sorted(before.keys() & after.keys()):
        (meant, meant_line), (name, line) = before[call], after[call]
        # Nested modules may have the same names, so each call is a scope.
        where = {"symbol": name, "scope": f"call {scope} {call}"}
        reached = _subject(str(line), f"what was @{old_names.get(line, name)}, now @{name}")
        emit("Defined", body=str(line), subject=reached, **where)
        caller = _subject(str(call), f"a call of @{meant}")
        emit("Bound", subject=caller, meant=[str(meant_line)], **where)


def _transform(original: Callable[..., str], fn: Any, args: Any, chosen: Sequence[Any]) -> str:
    """Names are local to a module, so they must be stable only between identical compiles."""
    _inputs.clear()
    text = original(fn, args, chosen)
    if _inputs:
        with observing():
            route = [fn.__name__, *(stage.__qualname__ for stage in chosen)]
            compile_, symbols = _digest(repr([_inputs, route])), symbols_in(text)
            subject = _subject(compile_, f"the module of {fn.__name__}")
            same = {"body": compile_, "scope": compile_}
            emit("Defined", symbol="main", subject=subject, stem=" ".join(symbols), **same)
            for symbol in symbols:
                emit("Defined", symbol=symbol, **same)
            emit("Counted", name="fusions_outlined", count=len(fusion_calls(parse_module(text))))
    return text


def _hand_over(
    original: Callable[..., Any], at_depth: Any, fn: Any, args: Any, chosen: Any, *rest: Any
) -> Any:
    """A module with no fusion would only repeat the work of `jax-cudnn`, at ten times the cost."""
    text = running.transformed(fn, args, chosen)  # type: ignore[attr-defined]
    module = parse_module(text)
    if not fusion_calls(module):
        return running.on_cpu(fn, args, chosen)
    if text not in _handed_over:
        _handed_over.add(text)
        emit("Counted", name="modules_passed_to_xla_gpu", count=1)
        with observing():
            for name, trait in _TRAITS.items():
                emit("Counted", name=name, count=len(fusions_whose_dot(module, trait)))
    return original(at_depth, fn, args, chosen, *rest)

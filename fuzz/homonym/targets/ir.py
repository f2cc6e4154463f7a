"""The text of HLO, MLIR and Numba IR, less what a reader does not need."""

import json
import re
from typing import Any

_STRING = r'"(?:[^"\\]|\\.)*"'
_BRACES = rf'\{{(?:{_STRING}|[^{{}}"]|\{{(?:{_STRING}|[^{{}}"]|\{{[^{{}}]*\}})*\}})*\}}'
_HLO_METADATA = re.compile(
    rf",? (?:metadata|sharding|frontend_attributes|statistics|origin)={_BRACES}"
)
_HLO_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_HLO_HEADER = re.compile(r"(ENTRY )?([\w.-]+)( \(.*\) -> .*)? \{")
_MLIR_METADATA = re.compile(
    rf" loc\((?:{_STRING}|[^()\"]|\((?:{_STRING}|[^()\"])*\))*\)"
    rf"| \{{jax\.result_info = {_STRING}\}}"
    r"| attributes \{mhlo\.num_partitions = 1 : i32, mhlo\.num_replicas = 1 : i32\}"
    r"|, precision = \[DEFAULT, DEFAULT\]"
)
# Numba prints the operands of a call twice.
_NUMBA_CALL = re.compile(r"(, )?func=\S+, args=.*, vararg=None, varkwarg=None, target=None\)")
# The outliner opens each kernel by asking for every id and size, which few kernels use.
_UNUSED_INDEX = re.compile(
    r"^ *(%\w+) = gpu\.\w+ +[xyz]\n(?!(?:(?! *gpu\.return).*\n)*?.*\1\b)", re.MULTILINE
)
_UNSET = re.compile(r"0|(\w+_)?(DEFAULT|INVALID|UNSET|UNSPECIFIED)|")


def tidy(text: str) -> str:
    if text.lstrip().startswith("HloModule"):
        return _hlo(text)
    lines = (line.rstrip() for line in text.splitlines() if not line.startswith("#loc"))
    # Numba lists the variables of each statement in a column of their own.
    lines = (re.sub(r" +\[('[^']*'(, )?)*\]$", "", line) if "'" in line else line for line in lines)
    text = "\n".join(_NUMBA_CALL.sub(")", _MLIR_METADATA.sub("", line)) for line in lines if line)
    text = _UNUSED_INDEX.sub("", text)
    text = re.sub(r"-> \((tensor<[^<>]*>)\) \{$", r"-> \1 {", text, flags=re.M)  # As it is printed.
    return re.sub(r"^module @jit_\w* \{", "module {", text)


def skeleton(line: str) -> str:
    """The same for two lines that differ only in how values are numbered."""
    return re.sub(r"%[\w$.-]+|(\.\d+|\.clone)+\b|\s", "", line)


def without_metadata(text: str, configs: bool = True) -> str:
    """For any text that quotes HLO. Of a back end's configuration, only what is set stays."""
    head, *rest = _HLO_METADATA.sub("", text).split(", backend_config=")
    for part in rest:
        try:
            config, end = json.JSONDecoder().raw_decode(part)
        except ValueError:  # It was cut short, or is no JSON.
            head += f", backend_config={part}" if configs else part[len(part.split("\n")[0]) :]
            continue
        if configs and (kept := _set_in(config)):
            head += f", backend_config={json.dumps(kept, separators=(',', ':'))}"
        head += part[end:]
    return head


def _set_in(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _set_in(item))}
    if isinstance(value, list):
        return None if all(item == "DEFAULT" for item in value) else value
    return None if isinstance(value, str) and _UNSET.fullmatch(value) else value


def _hlo(text: str) -> str:
    """The computations that the entry reaches, each with the instructions that its root does."""
    computations: dict[str, list[str]] = {}
    entry, body = "", list[str]()
    for line in without_metadata(text).replace("%", "").splitlines():
        if header := _HLO_HEADER.fullmatch(line):
            body = computations[header[2]] = []
            entry = header[2] if header[1] or not entry else entry
        elif " = " in line:
            body.append(line)
    live = {name: _live(lines) for name, lines in computations.items()}
    reached = [entry] if entry else []
    for name in reached:
        named = dict.fromkeys(_HLO_NAME.findall(" ".join(live[name])))
        reached += [other for other in named if other in live and other not in reached]
    blocks = (
        [f"ENTRY {name} {{" if name == entry else f"{name} {{", *lines, "}"]
        for name, lines in live.items()
        if name in reached
    )
    return "\n".join(line for block in blocks for line in block)


def _live(lines: list[str]) -> list[str]:
    used: set[str] = set()
    kept: list[str] = []
    for line in reversed(lines):
        name, _, definition = line.strip().partition(" = ")
        stays = name.startswith("ROOT ") or " parameter(" in line or "side_effect=true" in line
        if stays or name in used:
            used.update(_HLO_NAME.findall(definition))
            kept.insert(0, line)
    return kept


def cudnn_tensors(text: str) -> list[str]:
    """A line for each tensor, if `text` is the JSON of a cuDNN graph."""
    try:
        graph = json.loads(text)
    except ValueError:
        return []
    tensors = graph.get("tensors", {}) if isinstance(graph, dict) else {}
    return [
        f"{t.get('name')}: {t.get('data_type')} dim={t.get('dim')} stride={t.get('stride')}"
        for t in (tensors.values() if isinstance(tensors, dict) else tensors)
    ]

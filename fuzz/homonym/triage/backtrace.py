"""The stack at which a traced run raised or died, as text with symbols and no local paths."""

import itertools
import os
import re
import subprocess

from homonym.run.runner import Outcome
from homonym_oracles.evidence import Raised
from homonym_oracles.verdict import Verdict

_MOST_FRAMES = 25
_MOST_MESSAGE_LINES = 5
# A compiler that checks itself prints its own stack: Abseil's way, or LLVM's.
_OWN_FRAME = re.compile(r"^ *(?:@|#\d+|\d+ +\S+) +0x[0-9a-f]+ +(\S.*)", re.MULTILINE)
# As the C library prints one: the file, the nearest exported symbol if any, and an offset.
_RAW_FRAME = re.compile(r"^(?:(\S+)\(([^+)]*)\+?(0x[0-9a-f]+)?\) ?)?\[0x[0-9a-f]+\]$", re.MULTILINE)
_PYTHON_FRAME = re.compile(r'^  File "(.*)", (line \d+ in .*)', re.MULTILINE)
_FATAL = re.compile(
    r"^(?:F\d{4} \S+ +\d+ |(?=LLVM ERROR|Fatal Python|.*Assertion .* failed))", re.M
)
_DYING = re.compile(r"(__GI_)?abort\b|llvm::report_fatal_error|absl::\w+::log_internal|llvm::sys::")
_OURS = re.compile(r"/homonym/(run|targets)/|/repro\.py$|<string>")  # A worker's, not a reader's.
_FOLDERS = re.compile(r"(?<![\w.])/(?:\S*/site-packages/|\S*/)")


def backtrace(verdict: Verdict, outcome: Outcome) -> str:
    if verdict.kind == "rejected":
        raised = (e for e in outcome.evidence if isinstance(e, Raised) and e.step == verdict.step)
        event = next(raised)
        return f"Traceback (most recent call last):\n{event.trace}{event.error}: {event.message}"
    if verdict.kind != "crash":
        return ""
    log = outcome.log
    native = _OWN_FRAME.findall(log) or _symbolized(_RAW_FRAME.findall(log))
    dying = [n for n, frame in enumerate(native[:_MOST_FRAMES]) if _DYING.match(frame)]
    native = native[max(dying, default=-1) + 1 :]
    frames = _PYTHON_FRAME.findall(log.partition("Current thread")[2])
    python = [f'File "{file}", {where}' for file, where in frames if not _OURS.search(file)]
    lines = _message(log)
    for title, stack in (("Native", native), ("Python", python)):
        if stack:
            lines += [f"{title} stack, innermost first:", *(f"  {f}" for f in stack[:_MOST_FRAMES])]
    return _FOLDERS.sub("", "\n".join(lines))


def _message(log: str) -> list[str]:
    fatal = _FATAL.search(log)
    lines = log[fatal.end() :].splitlines()[:_MOST_MESSAGE_LINES] if fatal else []
    ends = ("***", "PLEASE", "Stack dump", "Current thread", "Thread 0x", "/")
    return list(itertools.takewhile(lambda line: line and not line.startswith(ends), lines))


def _symbolized(frames: list[tuple[str, str, str]]) -> list[str]:
    """Those between the signal's handler, which the C library calls, and the interpreter."""
    handler = next((n for n, frame in enumerate(frames) if "/libc.so" in frame[0]), len(frames))
    inner = itertools.takewhile(lambda f: "_PyEval_" not in f[1], frames[handler + 1 :])
    frames = list(inner)[:_MOST_FRAMES]
    names = {frame: frame[1] or frame[2] for frame in frames}
    try:
        for file in {file for file, _, _ in frames if file}:
            bare = [frame for frame in frames if frame[0] == file and frame[2] and not frame[1]]
            found = _output("addr2line", "-f", "-e", file, text=[f[2] for f in bare])[::2]
            names |= {f: name for f, name in zip(bare, found, strict=False) if name != "??"}
        plain = _output("c++filt", text=[names[frame] for frame in frames])
    except FileNotFoundError:
        return [*(f"{names[f]} ({f[0]})" for f in frames), "Symbols need binutils."]
    return [
        f"{name} ({os.path.basename(file)})" if file else "compiled code"
        for name, (file, _, _) in zip(plain, frames, strict=True)
    ]


def _output(*command: str, text: list[str]) -> list[str]:
    lines = "".join(f"{line}\n" for line in text)
    return subprocess.run(command, input=lines, capture_output=True, text=True).stdout.splitlines()

"""The process that reads cache files. A file that crashes or exhausts it costs only that file.

It answers each line of JSON on stdin with one on stdout, after an empty line that says it is ready.
"""

import contextlib
import os
import resource
import signal
import sys
from pathlib import Path

import llvmlite.binding as llvm
import msgspec

from homonym.audit.bodies import LlvmModule
from homonym.audit.files import INDEX, Damaged, contents
from homonym.audit.formats import parse_entry, parse_index, with_symbols
from homonym.audit.records import ReaderReply, Request

_MEMORY = 2 * 2**30
_CPU_SECONDS_A_FILE = 20
_LOCAL = (llvm.Linkage.internal, llvm.Linkage.private)


def _read(request: Request) -> ReaderReply:
    path = Path(os.fsdecode(request.path))
    if path.name.endswith(INDEX):
        return ReaderReply(index=parse_index(contents(path)))
    entry, bitcode = parse_entry(contents(path))
    # A context keeps every type and constant that it has seen, so each file gets its own.
    with llvm.create_context() as context:
        try:
            parsed = llvm.parse_bitcode(bitcode, context=context)
        except RuntimeError:
            version = llvm.llvm_version_info[0]
            raise Damaged(f"its code is damaged, or too new for LLVM {version}") from None
        with parsed:
            if request.symbols:
                module = LlvmModule(str(parsed), entry.symbol)
                return ReaderReply(
                    bodies={symbol: module.body(symbol) for symbol in request.symbols}
                )
            defined = [
                function.name
                for function in parsed.functions
                if not function.is_declaration and function.linkage not in _LOCAL
            ]
    return ReaderReply(entry=with_symbols(entry, defined))


def _answer(request: Request) -> bytes:
    try:
        return msgspec.json.encode(_read(request))
    except Damaged as error:
        problem = str(error)
    except MemoryError:
        problem = f"it needs more than {_MEMORY >> 30} GiB"
    except ValueError:
        problem = "damaged or half-written"
    except Exception as error:
        problem = f"reading it raised {type(error).__name__}"
    return msgspec.json.encode(ReaderReply(problem=problem))


def _serve() -> None:
    for limit, value in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, _MEMORY)):
        with contextlib.suppress(ValueError, OSError):  # Already lower, or not on this system.
            resource.setrlimit(limit, (value, value))
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        replies.write(b"\n")
        replies.flush()
        for line in sys.stdin.buffer:
            signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_A_FILE)
            replies.write(_answer(msgspec.json.decode(line, type=Request)) + b"\n")
            replies.flush()


if __name__ == "__main__":
    _serve()

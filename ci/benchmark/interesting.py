"""The reducers' interestingness test: a warm fork server that answers over two named pipes.

A script is interesting if it exits 1 with the compiler's own complaint, and exits 0 once the cure
is applied to its text. The reducer sees neither, so it cannot fake the one or remove the other.

    python interesting.py FOLDER WARM_UP COMPLAINT PATTERN REPLACEMENT
"""

import ast
import contextlib
import os
import re
import resource
import runpy
import signal
import sys
import tempfile
import warnings
from pathlib import Path

SCRIPT = "repro.py"
_MOST_CPU_SECONDS = 10
_MOST_SECONDS = 60
_MOST_OUTPUT = 1 << 24
# An answer names its client, since a reducer may kill one that has already asked.
_CLIENT = """#!/bin/sh
echo "$$ $PWD" > '{folder}/questions'
while read -r client status; do
    [ "$client" = $$ ] && exit "$status"
done < '{folder}/answers'
"""


def prepare(folder: Path) -> Path:
    """Gives the command that tests the script in its current folder."""
    (folder / "interesting").mkdir()
    os.mkfifo(folder / "questions")
    os.mkfifo(folder / "answers")
    test = folder / "test.sh"
    test.write_text(_CLIENT.format(folder=folder))
    test.chmod(0o755)
    return test


def _serve(folder: Path, warm_up: str, complaint: str, pattern: str, replacement: str) -> None:
    """It keeps each interesting script under its number of runs, and the totals in `counts`."""
    exec(warm_up, {})
    warnings.simplefilter("ignore")
    answers = os.open(folder / "answers", os.O_RDWR)
    known: dict[str, bool] = {}  # By syntax tree, so that a change of layout costs no run.

    def is_interesting(file: Path) -> bool:
        try:
            text = file.read_text(encoding="utf-8")
            compile(text, SCRIPT, "exec", dont_inherit=True)
        except (OSError, SyntaxError, ValueError):
            return False
        tree = ast.dump(ast.parse(text))
        if tree not in known:
            status, output = _run(text)
            fails = status == 1 and re.search(complaint, output) is not None
            known[tree] = fails and _run(re.sub(pattern, replacement, text))[0] == 0
        if known[tree]:
            (folder / "interesting" / f"{len(known)}.py").write_text(text, encoding="utf-8")
        return known[tree]

    with open(os.open(folder / "questions", os.O_RDWR)) as questions:
        for calls, question in enumerate(questions, 1):
            client, _, place = question.rstrip("\n").partition(" ")
            status = 0 if is_interesting(Path(place, SCRIPT)) else 1
            with (folder / "counts").open("a") as counts:
                print(calls, len(known), file=counts)
            os.write(answers, f"{client} {status}\n".encode())


def _run(text: str) -> tuple[int, str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        script, output = Path(name, SCRIPT), Path(name, "output")
        script.write_text(text, encoding="utf-8")
        output.touch()
        if not (child := os.fork()):
            status = 2
            try:
                status = _as_main(script, output)
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        return status, output.read_text(errors="replace")


def _as_main(script: Path, output: Path) -> int:
    """The status that an interpreter would give, without the cost of its ending."""
    os.setsid()
    os.chdir(script.parent)
    tempfile.tempdir = str(script.parent)
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_CPU_SECONDS,) * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (_MOST_OUTPUT,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.alarm(_MOST_SECONDS)
    descriptor = os.open(output, os.O_WRONLY)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.argv = [str(script)]
    try:
        try:
            runpy.run_path(str(script), run_name="__main__")
        except Exception as error:
            with contextlib.suppress(Exception):
                sys.excepthook(type(error), error, error.__traceback__)
            return 1
    except SystemExit as end:
        if end.code is None or isinstance(end.code, int):
            return (end.code or 0) % 256
        print(end.code, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), *sys.argv[2:])

"""The head of a reproducer: what gives it its settings, its folder and its exit status."""

from collections.abc import Mapping, Sequence

from homonym.case.spelling import block, string, tuple_of
from homonym.targets.interface import Conditions
from homonym.text import one_line
from homonym_oracles.verdict import Verdict

FOLDER = "<folder>"  # Stands for the private folder in an environment.


def docstring(under: Conditions, needs: Sequence[str], *more: str) -> str:
    title = one_line(under.title).replace("\\", "\\\\").replace('"', "'")
    exits = "Exits 1 while the bug shows, 0 once it is gone, 2 if it cannot tell."
    return '"""' + "\n".join([title, f"Needs {', '.join(needs)}. {exits}", *more]) + '"""'


def keywords(env: Mapping[str, str], folder: str = "folder") -> str:
    return ", ".join(f"{k}={folder if v == FOLDER else string(v)}" for k, v in env.items())


def hook(status: int = 2, forks: bool = False) -> str:
    """The line that keeps any other exception from looking like the bug."""
    leave = "os._exit" if forks else "sys.exit"  # A fork must not clean up its parent's folder.
    return f"sys.excepthook = lambda *error: (sys.__excepthook__(*error), {leave}({status}))"


def in_place(
    env: Mapping[str, str], enters_folder: bool, has_files: bool, forks: bool
) -> list[str]:
    """For a script that needs no second interpreter."""
    lines = [hook(forks=forks)]
    if enters_folder or FOLDER in env.values():
        lines.append("folder = tempfile.TemporaryDirectory()")
    if enters_folder:
        lines.append("os.chdir(folder.name)")
    if has_files:
        lines += block("for name, text in FILES.items()", ['Path(name).write_text(text, "utf-8")'])
        lines.append("sys.path.insert(0, folder.name)")
    if env:
        lines.append(f"os.environ.update({keywords(env, 'folder.name')})")
    return lines


def relaunching(
    verdict: Verdict,
    under: Conditions,
    scrubbed: tuple[str, ...],
    env: Mapping[str, str],
    has_files: bool,
    private: bool,
) -> list[str]:
    """For a script that starts itself again, and reads the status of that process."""
    prefixes = tuple_of(list(map(string, scrubbed))) if scrubbed[1:] else string(scrubbed[0])
    lines = [
        f"env = {{k: v for k, v in os.environ.items() if not k.startswith({prefixes})}}",
        f"env.update({keywords(env)})",
    ]
    if has_files:
        lines += block(
            "for name, text in FILES.items()", ['Path(folder, name).write_text(text, "utf-8")']
        )
    command = '[sys.executable, __file__, "main"], env=env' + (", cwd=folder" if private else "")
    if verdict.aspect == "memory":
        lines += _watched(command, under.megabytes)
    else:
        lines.append(f"status = subprocess.call({command})")
    if private:
        lines = block("with tempfile.TemporaryDirectory() as folder", lines)
    if verdict.kind in ("crash", "hang") and verdict.aspect != "memory":
        lines.append('print("expected status 0, got", status)')
    # An exception must not look like a compiler that calls exit(2).
    raised = 3 if verdict.kind == "crash" and verdict.actual.endswith("status 2") else 2
    lines = block("if len(sys.argv) == 1", tries(under.runs, lines, _status(verdict, raised)))
    reason = "default settings and an empty cache" if private else "default settings"
    lines[0] += f"  # Start again, with {reason}."
    if has_files:
        lines.append("sys.path.insert(0, os.getcwd())")
    return [hook(raised), *lines]


def tries(runs: int, run: list[str], status: str) -> list[str]:
    """Lines that do `run` until the expression `status` is 1, and exit with that."""
    if runs == 1:
        return [*run, f"sys.exit({status})"]
    loop = block(f"for _ in range({runs})", [*run, *block(f"if {status} == 1", ["break"])])
    loop[0] += "  # Only some runs fail."
    return [*loop, f"sys.exit({status})"]


def _status(verdict: Verdict, raised: int) -> str:
    if verdict.kind == "crash":
        return f"{{0: 0, {raised}: 2}}.get(status, 1)"
    if verdict.kind == "hang":  # A parent passes on a signal as a status, modulo 256.
        timer = "SIGPROF" if verdict.aspect == "cpu" else "SIGALRM"
        return f"{{0: 0, -signal.{timer} % 256: 1}}.get(status % 256, 2)"
    return "{0: 0, 1: 1}.get(status, 2)"


def _watched(command: str, megabytes: int) -> list[str]:
    complaint = f'print("expected at most {megabytes} MiB of memory, got more")'
    stop = [complaint, "os.killpg(run.pid, signal.SIGKILL)", "run.wait()"]
    check = block(f"if megabytes(run.pid) > {megabytes}", stop)
    return [
        f"run = subprocess.Popen({command}, start_new_session=True)",
        *block("while run.poll() is None", ["time.sleep(0.05)", *check]),
        "status = run.returncode",
    ]


def file_table(files: Mapping[str, str]) -> str:
    entries = "".join(f"{string(name)}: {long_string(text)},\n" for name, text in files.items())
    return f"FILES = {{\n{entries}}}"


def long_string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'''", r"\'\'\'").replace("\r", r"\r")
    return "'''\\\n" + escaped.removesuffix("\n") + "\n'''"

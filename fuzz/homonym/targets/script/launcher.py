"""The head of a reproducer: it reruns the script in a new interpreter, and reads its status."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from homonym.targets.interface import Conditions
from homonym.targets.script.values import block, string, tuple_of
from homonym_oracles.verdict import Verdict

FOLDER = "<folder>"  # Stands for the private folder in an environment.


@dataclass(frozen=True)
class Launcher:
    files: str
    code: str


def docstring(under: Conditions, packages: list[str], *more: str) -> str:
    title = under.title.replace("\\", "\\\\").replace('"', "'")
    exits = "Exits 1 while the bug shows, 0 once it is gone, 2 if it cannot tell."
    lines = [textwrap.fill(title, 96), f"{exits} Needs {', '.join(packages)}.", *more]
    return '"""' + "\n".join(lines) + '"""'


def keywords(env: Mapping[str, str]) -> str:
    return "".join(f", {k}={'folder' if v == FOLDER else string(v)}" for k, v in env.items())


def launcher(
    verdict: Verdict,
    under: Conditions,
    scrubbed: tuple[str, ...],
    env: Mapping[str, str],
    files: Mapping[str, str],
    writes: bool,
) -> Launcher:
    private = writes or bool(files)
    env = {k: v for k, v in env.items() if private or v != FOLDER}
    prefixes = tuple_of(list(map(string, scrubbed))) if scrubbed[1:] else string(scrubbed[0])
    lines = [
        f"env = {{k: v for k, v in os.environ.items() if not k.startswith({prefixes})}}",
        f"env.update({keywords(env)[2:]})",
    ]
    if files:
        lines += block(
            "for name, text in FILES.items()", ['Path(folder, name).write_text(text, "utf-8")']
        )
    command = '[sys.executable, __file__, "main"], env=env' + ", cwd=folder" * private
    if verdict.aspect == "memory":
        lines += _watched(command, under.megabytes)
    else:
        lines.append(f"status = subprocess.call({command})")
    if private:
        lines = block("with tempfile.TemporaryDirectory() as folder", lines)
    if verdict.kind in ("crash", "hang") and verdict.aspect != "memory":
        lines.append('print("expected status 0, got", status)')
    # A compiler that calls exit(1) looks just like an uncaught exception.
    exits_1 = verdict.kind == "crash" and verdict.actual.endswith("status 1")
    if verdict.kind == "crash":
        lines.append(f"sys.exit({{0: 0, {2 if exits_1 else 1}: 2}}.get(status, 1))")
    elif verdict.kind == "hang":  # A parent passes on a signal as a status, modulo 256.
        timer = "SIGPROF" if verdict.aspect == "cpu" else "SIGALRM"
        lines.append(f"sys.exit({{0: 0, -signal.{timer} % 256: 1}}.get(status % 256, 2))")
    else:
        lines.append("sys.exit({0: 0, 3: 1}.get(status, 2))")
    lines = block("if len(sys.argv) == 1", lines)
    lines[0] += f"  # Start again, with default settings{' and an empty cache' * private}."
    if exits_1:
        lines.append("sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(2))")
    if files:
        lines.append("sys.path.insert(0, os.getcwd())")
    entries = "".join(f"{string(name)}: {_long_string(text)},\n" for name, text in files.items())
    return Launcher(f"FILES = {{\n{entries}}}" if files else "", "\n".join(lines))


def _watched(command: str, megabytes: int) -> list[str]:
    complaint = f'print("expected at most {megabytes} MiB of memory, got more")'
    stop = [complaint, "os.killpg(run.pid, signal.SIGKILL)", "run.wait()"]
    check = block(f"if megabytes(run.pid) > {megabytes}", stop)
    return [
        f"run = subprocess.Popen({command}, start_new_session=True)",
        *block("while run.poll() is None", ["time.sleep(0.05)", *check]),
        "status = run.returncode",
    ]


def _long_string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'''", r"\'\'\'").replace("\r", r"\r")
    return "'''\\\n" + escaped.removesuffix("\n") + "\n'''"

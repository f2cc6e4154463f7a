"""`homonym corpus add` and `homonym corpus list`."""

import json
from pathlib import Path

from homonym.case.model import Workload
from homonym.cli.shared import Interruption, note
from homonym.corpus import folders
from homonym.corpus.folders import Saved
from homonym.corpus.replay import replay
from homonym.errors import BadInput, CannotCheck, HomonymError
from homonym.programs.kinds import program_of
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.text import one_line
from homonym.triage.finding import Finding
from homonym.triage.folder import about
from homonym_corpus.catalogue import catalogue


def add(
    paths: list[Path], corpus: Path, toolchain: Toolchain, place: Workload | None = None
) -> int:
    """A refusal of one case does not keep the others out."""
    if folders.is_corpus(corpus):
        present = folders.in_corpus(corpus)
    elif corpus.is_dir() and any(corpus.rglob("*.json")):
        raise BadInput(f"--corpus {corpus}: holds other JSON files, and is no corpus")
    else:
        present = []
    files = [file for path in paths for file in folders.case_files(path)]
    offered = [Saved(file, folders.loaded(file, place=place)) for file in files]
    statuses = []
    with Interruption(abort=True), Runner(toolchain, Limits()) as runner:
        for saved in offered:
            try:
                present.append(folders.add(corpus, saved.case, _cause(saved, runner), present))
                print(one_line(f"added {present[-1].file}"))
            except HomonymError as error:
                note(f"homonym: {saved.place}: {error}")
                statuses.append(2 if isinstance(error, BadInput) else 3)
    return min(statuses, default=0)


def _cause(saved: Saved, runner: Runner) -> str | None:
    """A finding says what it is, whatever toolchain it came from. A bare case has to be run."""
    if saved.place.is_dir() and (found := about(saved.place)):
        if found.id.endswith("-new"):
            raise BadInput("its cause has no id until it is minimized: run `homonym minimize`")
        return found.id
    replayed = replay(runner, saved)
    if replayed.result == "skipped":
        raise CannotCheck(f"cannot tell whether it passes: {replayed.reason}")
    failed = (f.id for f in replayed.new if isinstance(f, Finding))
    return next(failed) if replayed.result == "failed" else None


def list_(corpus: Path | None, as_json: bool) -> None:
    rows = []
    for saved in folders.drafts_in(corpus or folders.SHIPPED):
        cause = saved.name if saved.shelf == "failing" else None
        entry = catalogue().get(cause or "")
        rows.append(
            {
                "path": str(saved.file),
                "target": saved.case.target,
                "cause": cause,
                "known": entry and entry.known,
                "status": entry and entry.status,
            }
        )
        if not as_json:
            if entry:
                about = f"{entry.known} ({entry.status})"
                if entry.since:
                    about += f" since {entry.since}"
                if entry.until:
                    about += f" until {entry.until}"
            else:
                about = ", ".join(sorted(program_of(saved.case).features))
            start = f"{saved.shelf}  {saved.case.target:9}  {one_line(saved.name):34}"
            print(start, one_line(about, 70))
    if as_json:
        print(json.dumps({"cases": len(rows), "corpus": rows}, indent=2))

"""One run of one history: starts its fresh processes, collects evidence, enforces the limits."""

import contextlib
import os
import select
import signal
import socket
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec
import psutil

from homonym.disk import require_room
from homonym.errors import Fatal
from homonym.history.render import process_name
from homonym.run.meters import Clock, family, megabytes
from homonym.run.server import ForkServer, Lines
from homonym.run.toolchain import Limits
from homonym.run.worker.steps import PAUSED
from homonym_oracles.evidence import AnyEvent, Began, Disturbed, Ended, Event, Exceeded, Started

_POLL_SECONDS, _SEARCH_SECONDS = 0.1, 0.5
_LIMITS_IN_A_CASE = 5  # A whole case may take this many times the limit.


class Spawn(Event, frozen=True):
    """A worker asks for the fresh process that is its current step."""


class Wake(Event, frozen=True):
    """A worker lets a fresh process that has paused go on."""

    child: int


_DECODER = msgspec.json.Decoder(AnyEvent | Spawn | Wake)


@dataclass
class _Fresh:
    """A fresh process. It shares its channel and its process group with its forks."""

    number: int
    pid: int
    server: ForkServer
    channel: Lines


def run_history(
    script: Path, servers: Mapping[int, ForkServer], limits: Limits, journal: Path | None = None
) -> tuple[list[Event], bool]:
    """`servers` has the server of each fresh process, by the process's number.

    With a `journal`, its processes report there, and each step may take as long as a whole case.
    Also says whether the run was cut short although no one step hung.
    """
    with contextlib.ExitStack() as sockets:
        run = _Run(script, servers, sockets)
        if journal:
            journal.touch()
            run.journal = sockets.enter_context(journal.open("rb"))
        try:
            run.watch(limits)
        finally:
            unfinished = [*run.stack, *run.paused.values()]
            for fresh in unfinished:
                with contextlib.suppress(OSError):
                    os.killpg(fresh.pid, signal.SIGKILL)
        for fresh in unfinished:
            fresh.server.wait(fresh.pid)
    require_room(script.parent)
    return run.evidence, run.too_slow


class _Run:
    def __init__(
        self, script: Path, servers: Mapping[int, ForkServer], sockets: contextlib.ExitStack
    ) -> None:
        self.script, self.servers, self.sockets = script, servers, sockets
        self.evidence: list[Event] = []
        self.stack: list[_Fresh] = []  # Each waits for the next.
        self.paused: dict[int, _Fresh] = {}
        self.alive: dict[int, psutil.Process] = {}  # By number.
        self.at = (0, 0)  # The process and the step that began last.
        self.clock = Clock()
        self.next_search = time.monotonic() + _SEARCH_SECONDS  # For the tools that it runs.
        self.too_slow = False
        self.journal: BinaryIO | None = None
        self.unfinished_line = b""

    def watch(self, limits: Limits) -> None:
        self.start(0)
        measured = time.monotonic()
        while self.stack:
            self.advance(self.stack[-1])
            now = time.monotonic()
            if self.stack and now - measured > _POLL_SECONDS:
                self.clock.tick(self.alive.get(self.at[0]), now - measured)
                measured = now
                if self.clock.working + self.clock.asleep > limits.seconds:
                    limit = "cpu" if self.clock.working > self.clock.asleep else "time"
                    self.exceeded(limit, f"more than {limits.seconds:g} s")
                    break
                if self.megabytes() > limits.megabytes:
                    self.require_headroom(limits)
                    self.exceeded("memory", f"{limits.megabytes} MiB")
                    break
                if self.clock.case > _LIMITS_IN_A_CASE * limits.seconds:
                    self.too_slow = True
                    break

    def advance(self, fresh: _Fresh) -> None:
        status = fresh.server.poll(fresh.pid, readable=False)
        if status is None:
            sources = [fresh.channel.fileno(), fresh.server.fileno()]
            ready = select.select(sources, [], [], _POLL_SECONDS)[0]
            if sources[0] in ready:
                self.read(fresh)
            elif ready:
                status = fresh.server.poll(fresh.pid, readable=True)
            else:
                self.take(fresh, [])
        if status is not None:
            self.end(fresh, status)

    def start(self, number: int) -> None:
        # Our copy of their end stays open, so that only the server can say that they have ended.
        ours, theirs = map(self.sockets.enter_context, socket.socketpair())
        request = {"script": str(self.script), "function": process_name(number), "process": number}
        server = self.servers[number]
        self.stack.append(_Fresh(number, server.start(request, theirs), server, Lines(ours)))

    def read(self, fresh: _Fresh) -> None:
        self.take(fresh, fresh.channel.read())

    def take(self, fresh: _Fresh, lines: list[bytes]) -> None:
        if self.journal:
            *lines, self.unfinished_line = (self.unfinished_line + self.journal.read()).split(b"\n")
        for line in lines:
            event = _DECODER.decode(line)
            if isinstance(event, Spawn):
                self.start(event.step)
                continue
            if isinstance(event, Wake):
                self.stack.append(self.paused.pop(event.child))
                self.stack[-1].channel.connection.sendall(b".")
                continue
            self.evidence.append(event)
            self.clock.progress()
            if isinstance(event, Started):
                with contextlib.suppress(psutil.Error):  # It may have ended already.
                    self.alive[event.process] = psutil.Process(event.pid)
            elif isinstance(event, Began):
                self.at = (event.process, event.step)
                if self.journal:
                    self.clock.case = 0
            elif isinstance(event, Disturbed):
                self.at = (event.process, event.step)
                if event.by == "pause" and event.process == fresh.number:
                    self.paused[fresh.number] = self.stack.pop()
                    self.stack[-1].channel.connection.sendall(PAUSED)
            elif isinstance(event, Ended):
                self.alive.pop(event.process, None)

    def end(self, fresh: _Fresh, status: int) -> None:
        self.stack.pop()
        while select.select([fresh.channel], [], [], 0)[0]:
            self.read(fresh)
        self.take(fresh, [])
        self.alive.pop(fresh.number, None)
        self.evidence.append(Ended(process=fresh.number, step=fresh.number, status=status))
        if self.stack:
            self.stack[-1].channel.connection.sendall(b".")

    def megabytes(self) -> float:
        """Of the largest process: forks share most of their pages, so a sum would overstate."""
        processes, now = list(self.alive.values()), time.monotonic()
        # Finding children is slow. A process that has started a tool sleeps until that ends.
        if self.clock.is_idle and self.at[0] in self.alive and now > self.next_search:
            self.next_search = now + _SEARCH_SECONDS
            processes += family(self.alive[self.at[0]])
        return max(map(megabytes, processes), default=0)

    def require_headroom(self, limits: Limits) -> None:
        """A case is not to blame for a limit that was half used up before it began."""
        held = max(fresh.server.megabytes() for fresh in self.stack)
        if 2 * held > limits.megabytes:
            raise Fatal(
                f"--memory {limits.megabytes} is too low to tell a blow-up: the compiler and any "
                f"preload hold {held:.0f} MiB before a case starts. Allow more than twice that"
            )

    def exceeded(self, limit: str, amount: str) -> None:
        process, step = self.at
        self.evidence.append(Exceeded(process=process, step=step, limit=limit, amount=amount))

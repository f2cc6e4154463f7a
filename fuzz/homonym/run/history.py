"""One run of one case: starts its fresh processes, collects evidence, enforces the limits."""

import contextlib
import os
import select
import signal
import socket
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec
import psutil

from homonym.run.server import ForkServer, Lines
from homonym.run.toolchain import Limits
from homonym.targets.script.history import process_name
from homonym_oracles.evidence import AnyEvent, Began, Ended, Event, Exceeded, Started

_POLL_SECONDS = 0.1


class Spawn(Event):
    """A worker asks for the fresh process that is its current step."""


_DECODER = msgspec.json.Decoder(AnyEvent | Spawn)


def run_history(script: Path, servers: Mapping[int, ForkServer], limits: Limits) -> list[Event]:
    """`servers` has the server of each fresh process, by the process's number."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        run = _Run(script, servers, ours, theirs)
        try:
            run.watch(limits)
        finally:
            run.kill()
        run.reap()
    return run.evidence


class _Run:
    def __init__(
        self,
        script: Path,
        servers: Mapping[int, ForkServer],
        ours: socket.socket,
        theirs: socket.socket,
    ) -> None:
        self.script, self.servers, self.theirs = script, servers, theirs
        self.channel = Lines(ours)
        self.evidence: list[Event] = []
        self.fresh: list[tuple[int, int]] = []  # Number and pid; only the last one is not waiting.
        self.pids: dict[int, int] = {}  # Of every live process, by number.

    def watch(self, limits: Limits) -> None:
        self.start(0)
        started = measured = time.monotonic()
        while self.fresh:
            number, pid = self.fresh[-1]
            server = self.servers[number]
            status = server.poll(pid, readable=False)
            if status is None:
                ready = select.select([self.channel, server], [], [], _POLL_SECONDS)[0]
                if self.channel in ready:
                    self.read()
                elif ready:
                    status = server.poll(pid, readable=True)
            if status is not None:
                self.end(number, status)
            now = time.monotonic()
            if self.fresh and now - started > limits.seconds:
                return self.exceeded("time", f"more than {limits.seconds:g} s")
            if now - measured > _POLL_SECONDS:
                measured = now
                if self.megabytes() > limits.megabytes:
                    return self.exceeded("memory", f"{limits.megabytes} MiB")
        return None

    def start(self, number: int) -> None:
        request = {"script": str(self.script), "function": process_name(number), "process": number}
        self.fresh.append((number, self.servers[number].start(request, self.theirs)))

    def read(self) -> None:
        for line in self.channel.read():
            event = _DECODER.decode(line)
            if isinstance(event, Spawn):
                self.start(event.step)
                continue
            self.evidence.append(event)
            if isinstance(event, Started):
                self.pids[event.process] = event.pid
            elif isinstance(event, Ended):
                self.pids.pop(event.process, None)

    def end(self, number: int, status: int) -> None:
        while select.select([self.channel], [], [], 0)[0]:
            self.read()
        self.fresh.pop()
        self.pids.pop(number, None)
        self.evidence.append(Ended(process=number, step=number, status=status))
        if self.fresh:
            self.channel.connection.sendall(b".")

    def megabytes(self) -> float:
        """Of the largest process: forks share most of their pages, so a sum would overstate."""
        largest = 0
        for pid in self.pids.values():
            with contextlib.suppress(psutil.Error):
                largest = max(largest, psutil.Process(pid).memory_info().rss)
        return largest / 2**20

    def exceeded(self, limit: str, amount: str) -> None:
        begun = [event for event in self.evidence if isinstance(event, Began)]
        process, step = (begun[-1].process, begun[-1].step) if begun else (0, 0)
        self.evidence.append(Exceeded(process=process, step=step, limit=limit, amount=amount))

    def kill(self) -> None:
        for _, pid in self.fresh:
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)

    def reap(self) -> None:
        for number, pid in reversed(self.fresh):
            self.servers[number].wait(pid)

"""Timing a command from outside."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

REPOSITORY = Path(__file__).parents[2]
SAMPLING = 0.1  # seconds between two looks at memory


class CommandFailed(RuntimeError):
    """The message has the exit status and the last line of the errors."""


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int  # resident, summed over the command's processes
    output: str


def run_python(arguments: Sequence[str | Path], variables: Mapping[str, str] = {}) -> Measured:
    began, samples, ended = time.perf_counter(), [0], threading.Event()
    command = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=REPOSITORY,
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    )

    def watch() -> None:
        while not ended.wait(SAMPLING):
            with suppress(psutil.Error):  # a process ended meanwhile
                root = psutil.Process(command.pid)
                family = [root, *root.children(recursive=True)]
                samples.append(sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    with command:
        output, errors = command.communicate()
    seconds = time.perf_counter() - began
    ended.set()
    if command.returncode:
        last = errors.strip().rpartition("\n")[2]
        raise CommandFailed(f"exit status {command.returncode}: {last}")
    return Measured(seconds, max(samples), output)

"""Progress on standard error: bars in a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from dwsi_ppl.errors import printable

_LOG_SECONDS = 10


class Reporter:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._logged = time.monotonic()
        self._bars = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=self._console,
            transient=True,
            disable=not (shown and self._console.is_interactive),
        )

    def say(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)

    def counter(self, what: str, total: int) -> Callable[[int], None]:
        """A function to call with the number that were just done."""
        number = self._bars.add_task(what, total=total)

        def advance(done: int) -> None:
            self._bars.advance(number, done)
            task = self._bars.tasks[number]
            if self._bars.disable and (
                task.finished or time.monotonic() > self._logged + _LOG_SECONDS
            ):
                self._logged = time.monotonic()
                left = task.time_remaining
                estimate = f", {timedelta(seconds=left)} left" if left else ""
                self.say(f"{what}: {task.completed:,.0f}/{total:,}{estimate}")

        return advance

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

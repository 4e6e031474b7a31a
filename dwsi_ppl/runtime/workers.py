"""Where groups of targets are fitted: on threads, in processes, or on a dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import cloudpickle
import jax
import polars as pl
from threadpoolctl import threadpool_limits

from dwsi_ppl.errors import InputError, import_extra
from dwsi_ppl.findings.target import Target
from dwsi_ppl.inference.device import hardware
from dwsi_ppl.runtime import covariates
from dwsi_ppl.runtime.fitter import FitResult, Fitter
from dwsi_ppl.settings import whole_number

_CONNECTING_SECONDS = 10
_MOST_ON_A_CORE = 16  # targets in a group
_FULL_GROUP, _HUGE_TARGET = 1 << 22, 1 << 24  # These are numbers of word slots.


class Workers(NamedTuple):
    submit: Callable[[int, list[Target]], Future]  # It takes a group's number, and the group.
    capacity: int  # How many groups they fit at once.
    accelerators: int  # How many each has.
    description: str
    lost: tuple[type[BaseException], ...] = ()  # What a task raises when its worker dies.

    def fit(self, targets: Iterable[Target], count: int) -> Iterator[Target]:
        """Each of up to `count` targets as it is finished. Skipped ones pass through."""
        running: dict[Future, list[Target]] = {}

        def finished(timeout: float | None) -> Iterator[Target]:
            for future in wait(running, timeout, FIRST_COMPLETED).done:
                group = running.pop(future)
                try:
                    results = future.result()
                except self.lost:
                    lost = FitResult("failed", "its worker was lost: run the command again")
                    results = [lost] * len(group)
                for target, result in zip(group, results, strict=True):
                    yield replace(target, **result._asdict())

        try:
            for number, group in enumerate(self._groups(targets, count)):
                if group[0].status == "skipped":
                    yield from group
                    continue
                running[self._submitted(number, group)] = group
                # To bound memory, only one group waits ready, and none if it is huge.
                spare = max(target.words.size for target in group) < _HUGE_TARGET
                yield from finished(None if len(running) >= self.capacity + spare else 0)
            while running:
                yield from finished(None)
        finally:
            for future in running:
                future.cancel()

    def _submitted(self, number: int, group: list[Target]) -> Future:
        try:
            return self.submit(number, list(map(_without_text, group)))
        except self.lost as error:  # The scheduler has gone.
            (failed := Future[None]()).set_exception(error)
            return failed

    def _groups(self, targets: Iterable[Target], count: int) -> Iterator[list[Target]]:
        """A group ends when it fills a batch, the memory allowed, or a worker's fair part."""
        if self.accelerators:
            size = min(count / self.accelerators, hardware.MOST_JOBS)
        else:  # Small groups keep all cores busy to the end.
            size = min(count / (4 * self.capacity), _MOST_ON_A_CORE)
        group: list[Target] = []
        for target in targets:
            if target.status == "skipped":
                yield [target]
                continue
            group.append(target)
            slots = sum(member.words.size for member in group)
            if len(group) >= size or slots >= _FULL_GROUP:
                yield group
                group = []
        if group:
            yield group


@dataclass(frozen=True)
class Placement:
    """The user's `--workers` and `--scheduler`. They change no result."""

    processes: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.processes is not None:
            whole_number("workers", self.processes, 1, 1000)
            if self.scheduler is not None:
                raise InputError("give --workers or --scheduler, not both")

    @contextmanager
    def open(self, fitter: Fitter) -> Iterator[Workers]:
        if self.scheduler is not None:
            place = _cluster(fitter, self.scheduler)
        elif self.processes and self.processes > 1:
            place = _processes(fitter, self.processes)
        else:
            place = _threads(fitter, self.processes or hardware.threads())
        # BLAS threads would fight over the cores, and their number would change the rounding.
        with threadpool_limits(1), place as workers:
            yield workers


def _without_text(target: Target) -> Target:
    """All that a worker needs. It never sees a gold label."""
    uses = target.uses.select(
        pl.col("^(year|date|document|group)$"), *covariates.columns(target.uses, target.covariates)
    )
    return replace(target, uses=uses, reprints=None)


def _fit(fitter: Fitter, number: int, targets: list[Target]) -> list[FitResult]:
    with hardware.in_turn(number):
        return fitter.fit(targets)


def _fit_remotely(sent: bytes, number: int, targets: list[Target]) -> list[FitResult]:
    fitter, has_64_bits = _unpickled(sent)
    with threadpool_limits(1), jax.enable_x64(has_64_bits):
        return _fit(fitter, number, targets)


def _pickled(fitter: Fitter) -> bytes:
    return cloudpickle.dumps((fitter, hardware.has_64_bits()))


@lru_cache(maxsize=4)
def _unpickled(sent: bytes) -> tuple[Fitter, bool]:
    """All tasks share one copy of the model, so that it compiles once.

    The bytes come from the process that started this worker, and never from a file.
    """
    return cloudpickle.loads(sent)


@contextmanager
def _threads(fitter: Fitter, count: int) -> Iterator[Workers]:
    with ThreadPoolExecutor(count) as pool:
        yield Workers(
            lambda *group: pool.submit(_fit, fitter, *group),
            count,
            hardware.accelerators(),
            hardware.describe(),
        )


@contextmanager
def _processes(fitter: Fitter, count: int) -> Iterator[Workers]:
    # Loky spawns, and unlike multiprocessing needs no __main__ guard in the user's script.
    from loky import get_reusable_executor

    sent = _pickled(fitter)
    # Each process sizes its batches by its part of an accelerator's memory. This one keeps a part.
    share = {"XLA_PYTHON_CLIENT_MEM_FRACTION": f"{1 / (count + 1):.3f}"}
    pool = partial(get_reusable_executor, count, env=share)
    try:
        yield Workers(
            lambda *group: pool().submit(_fit_remotely, sent, *group),  # It mends a broken pool.
            count,
            hardware.accelerators(),
            f"{count} processes on {hardware.describe()}",
            (BrokenExecutor,),
        )
    finally:
        pool().shutdown(kill_workers=True)


@contextmanager
def _cluster(fitter: Fitter, address: str) -> Iterator[Workers]:
    distributed = import_extra("distributed", "cluster", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _CONNECTING_SECONDS)
        except TimeoutError:
            raise InputError(f"the scheduler at {address} has no worker") from None
        threads, executor = client.nthreads(), client.get_executor(pure=False)
        submit = partial(executor.submit, _fit_remotely, _pickled(fitter))
        lost = distributed.KilledWorker, CancelledError, distributed.client.ClosedClientError
        description = f"{len(threads)} dask workers at {address}"
        accelerators = executor.submit(hardware.accelerators).result()  # They may differ from ours.
        yield Workers(submit, 2 * sum(threads.values()), accelerators, description, lost)

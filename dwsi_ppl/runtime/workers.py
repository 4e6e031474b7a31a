"""Where groups of targets are fitted: on threads, in processes, or on a dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import cloudpickle
from threadpoolctl import threadpool_limits

from dwsi_ppl.errors import InputError, import_extra
from dwsi_ppl.inference import devices
from dwsi_ppl.runtime.jobs import Fitter, Job, Outcome, fit_remotely

_CONNECTING_SECONDS = 10
_GROUP, _HUGE = 1 << 22, 1 << 24  # word slots


class Workers(NamedTuple):
    submit: Callable[[list[Job]], Future]
    capacity: int
    description: str
    lost: tuple[type[BaseException], ...] = ()  # what a task raises when its worker dies

    def is_group(self, jobs: list[Job], targets: int) -> bool:
        """Whether they fill a batch, the memory allowed, or a fair part of so many `targets`."""
        fair = targets / (4 * self.capacity) if devices.one_cpu() else targets
        slots = sum(job.target.words.size for job in jobs)
        return len(jobs) >= min(devices.batch_size(), fair) or slots >= _GROUP

    def fit(self, groups: Iterable[list[Job]]) -> Iterator[tuple[Job, Outcome]]:
        """Outcomes as they finish. To bound memory, one group waits ready, unless they are huge."""
        running: dict[Future, list[Job]] = {}

        def finished(timeout: float | None) -> Iterator[tuple[Job, Outcome]]:
            for future in wait(running, timeout, FIRST_COMPLETED).done:
                jobs = running.pop(future)
                try:
                    outcomes = future.result()
                except self.lost:
                    lost = Outcome("failed", "its worker was lost: run the command again", None)
                    outcomes = [lost] * len(jobs)
                yield from zip(jobs, outcomes, strict=True)

        try:
            for group in groups:
                running[self.submit([job.without_text() for job in group])] = group
                spare = max(job.target.words.size for job in group) < _HUGE
                yield from finished(None if len(running) >= self.capacity + spare else 0)
            while running:
                yield from finished(None)
        finally:
            for future in running:
                future.cancel()


@contextmanager
def open_workers(fitter: Fitter, workers: int | None, scheduler: str | None) -> Iterator[Workers]:
    if scheduler is not None:
        place = _cluster(fitter, scheduler)
    else:
        place = (
            _processes(fitter, workers) if workers and workers > 1 else _threads(fitter, workers)
        )
    # BLAS threads would fight over the cores, and round a target's views by their number.
    with threadpool_limits(1), place as opened:
        yield opened


@contextmanager
def _threads(fitter: Fitter, count: int | None) -> Iterator[Workers]:
    count = count or devices.threads()
    with ThreadPoolExecutor(count) as pool:
        yield Workers(lambda jobs: pool.submit(fitter.fit, jobs), count, devices.describe())


@contextmanager
def _processes(fitter: Fitter, count: int) -> Iterator[Workers]:
    # Loky spawns, and unlike multiprocessing needs no __main__ guard in the user's script.
    from loky import get_reusable_executor

    sent = cloudpickle.dumps(fitter)
    # Several processes cannot each reserve most of an accelerator's memory.
    pool = partial(get_reusable_executor, count, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    try:
        yield Workers(
            lambda jobs: pool().submit(fit_remotely, sent, jobs),  # a broken pool is replaced
            count,
            f"{count} processes on {devices.describe()}",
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
        threads = client.nthreads()
        submit = partial(
            client.get_executor(pure=False).submit, fit_remotely, cloudpickle.dumps(fitter)
        )
        description = f"{len(threads)} dask workers at {address}"
        yield Workers(submit, 2 * sum(threads.values()), description, (distributed.KilledWorker,))

"""Share tasks among processes that never outlive their parent, even if that is killed."""

import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from threading import Thread

_work: Callable[[str], int]  # set once in each worker, so that it can keep what it has read


def run_in_workers(
    work: Callable[[str], int], tasks: Sequence[str], jobs: int
) -> Generator[tuple[str, int], None, None]:
    """Yield each task with `work(task)` as it ends.

    The first error is raised, and ends the other tasks at once. So does closing the generator.
    """
    stop_signal, stop = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, initializer=_start, initargs=(work, stop_signal))
    with stop_signal, stop, pool:
        try:
            futures = {pool.submit(_run, task): task for task in tasks}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenProcessPool:
            raise OSError(
                "a worker process ended abruptly, perhaps for lack of memory; "
                "run again, with fewer jobs, to go on"
            ) from None
        except BaseException:
            stop.send(None)
            raise


def _start(work: Callable[[str], int], stop: Connection) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    logging.getLogger("robotrules").addHandler(logging.NullHandler())  # the parent warns
    Thread(target=_exit_with_parent, args=[stop], daemon=True).start()


def _run(task: str) -> int:
    return _work(task)


def _exit_with_parent(stop: Connection) -> None:
    """End this worker with its parent. Else it would go on writing during the next run."""
    parent = multiprocessing.parent_process()
    assert parent
    wait([parent.sentinel, stop])
    os._exit(1)

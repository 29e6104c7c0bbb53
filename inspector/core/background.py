"""Work on other threads: to give up on it, as on a server that never answers, or to use a second core."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# By thread: what breaks off the call that it may be stuck in.
_interrupts: dict[threading.Thread, Callable[[], object]] = {}


def in_background(call: Callable[[], Result]) -> Future[Result]:
    """Runs `call` on a daemon thread. An executor's threads would keep the process alive for as long as it hangs."""
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome


@contextmanager
def interruptible(by: Callable[[], object]) -> Iterator[None]:
    """Lets another thread `interrupt` this one during the block."""
    _interrupts[thread := threading.current_thread()] = by
    try:
        yield
    finally:
        _interrupts.pop(thread, None)


def interrupt(thread: threading.Thread) -> None:
    if stop := _interrupts.get(thread):
        stop()


def two_at_a_time(call: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The result of `call` for each item, in order. NumPy and Arrow let the two threads work at once."""
    with ThreadPoolExecutor(2) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(call, item))
            if len(pending) > 1:
                yield pending.popleft().result()
        yield from (outcome.result() for outcome in pending)

"""Runs the job in a process that kills itself, with SIGKILL, at a chosen moment.

A moment is counted in the run's effects on the outside, so that it does not move with the machine's load.
"""

import multiprocessing
import os
import random
import signal
import sys
import threading
from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from inspector.config import load_config
from inspector.job import run_job

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["tests.operations.preloaded"])


@dataclass(frozen=True)
class Moment:
    effect: str
    # Counted from 1. The kill comes as that effect begins, or `delay` seconds later, which can be within it.
    number: int
    delay: float


def moments(effects: Counter, how_many: int, seed: int) -> list[Moment]:
    """Each kind of effect takes its turn, or the many statements would crowd out the few sends."""
    rng = random.Random(seed)
    queues = [
        rng.sample([(effect, number + 1) for number in range(total)], total)
        for effect, total in sorted(effects.items())
    ]
    in_turn = [queue[turn] for turn in range(max(effects.values())) for queue in queues if turn < len(queue)]
    return [Moment(*effect, delay=rng.choice([0, rng.uniform(0, 0.005)])) for effect in in_turn[:how_many]]


def run_until(plant, now, moment=None):
    """The exit code, and the effects of a run that lived to its end."""
    here, there = _PROCESSES.Pipe()
    process = _PROCESSES.Process(target=_run, args=[plant.config_path, now, moment, there], daemon=True)
    process.start()
    process.join(300)
    return process.exitcode, here.recv() if here.poll() else None


def _run(path, now, moment, pipe):
    effects, counting = Counter(), threading.Lock()

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def note(effect):
        with counting:
            effects[effect] += 1
            if moment and (moment.effect, moment.number) == (effect, effects[effect]):
                threading.Timer(moment.delay, die).start() if moment.delay else die()

    def on_audit(event, arguments):
        if event == "open" and arguments[2] & os.O_CREAT and str(arguments[0]).startswith(str(path.parent)):
            note("file")
        elif event in ("os.rename", "socket.connect"):
            note(event)

    sys.dont_write_bytecode = True
    sys.addaudithook(on_audit)
    sa.event.listen(sa.Engine, "commit", lambda _: note("commit"))

    @sa.event.listens_for(sa.Engine, "before_cursor_execute")
    def on_statement(_connection, _cursor, statement, *_):
        if statement.split()[0] in ("CREATE", "INSERT", "UPDATE", "DELETE"):
            note("statement")

    assert run_job(load_config(path), now).problems == []
    if moment:
        # A late kill may still be on its way.
        threading.Event().wait(60)
    pipe.send(effects)

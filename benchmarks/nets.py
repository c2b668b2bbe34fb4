"""Training and creation through Hy, beside PyTorch and JAX: python -m benchmarks.nets"""

import contextlib
import functools
import sys
from pathlib import Path

import numpy as np

import cbrshell as c
from benchmarks.net_peers import Jax, Torch
from benchmarks.timing import CBRSHELL, header, race, row, run
from cbrshell.shell.session import Session

SCRIPT = Path(__file__).with_name("doodles.hy")


def training(session: Session, sizes: list[int], batch: int, steps: int) -> None:
    x = np.random.default_rng(0).uniform(-1, 1, (16, batch, sizes[0])).astype(np.float32)
    y = (x[..., 0] * x[..., 1] > 0).astype(np.float32)
    train = session.run("(fn [net data steps batch] (train net data :steps steps :batch batch))", "<benchmark>")
    stored, batches = c.patterns(x.reshape(-1, sizes[0]), y.ravel()), list(zip(x, y, strict=True))
    endless = functools.partial(next, iter(batches * steps))

    def loop(peer):
        held = [tuple(map(peer.hold, pair)) for pair in batches]  # the peers' batches are ready-made

        def go():
            for step in range(steps):
                peer.step(*held[step % 16])
            peer.wait()

        return go

    ours = (
        functools.partial(train, c.backprop_net(sizes), data, steps, batch) for data in (stored, lambda n: endless())
    )
    times = [seconds / steps * 1e6 for seconds in race(*ours, loop(Torch(sizes)), loop(Jax(sizes)))]
    row("-".join(map(str, sizes)), batch, *times, times[2] / times[0], times[3] / times[0])


def creating(session: Session) -> None:
    with contextlib.redirect_stdout(None):
        session.run_file(str(SCRIPT))
    critic, peers = session.names["critic"], (Torch([50, 150, 50, 1]), Jax([50, 150, 50, 1]))
    create = session.run("(fn [start] (create critic :start start))", "<benchmark>")
    for peer in peers:
        peer.take(critic.layers)
    header(
        "creations",
        "cbrshell, ms",
        "PyTorch",
        "JAX, jitted step",
        "JAX, whole loop jitted",
        "faster stepwise peer / ours",
    )
    for count in (1, 16, 1000):
        starts = np.random.default_rng(0).uniform(-1, 1, (3 if count > 16 else 40, count, 50)).astype(np.float32)
        rivals = (create, peers[0].create, peers[1].create, peers[1].create_in_one_call)
        runs = (lambda rival=rival, starts=starts: list(map(rival, starts)) for rival in rivals)
        times = [seconds / len(starts) * 1e3 for seconds in race(*runs)]
        row(count, *times, min(times[1:3]) / times[0])


def main() -> None:
    session = Session.main()
    header("net", "batch", "cbrshell, µs a step", "from a generator", "PyTorch", "JAX", "PyTorch / ours", "JAX / ours")
    for batch in (1, 32, 256):
        training(session, [50, 150, 50, 1], batch, 1000)
    for batch in (1, 32, 256):
        training(session, [1024, 512, 256, 1], batch, 60)
    creating(session)
    header("doodle script, from process start", "cbrshell, s", "PyTorch", "JAX", "faster peer / ours")
    commands = [
        [*CBRSHELL, SCRIPT],
        *([sys.executable, "-m", "benchmarks.net_peers", peer] for peer in ("torch", "jax")),
    ]
    times = race(*(functools.partial(run, *command) for command in commands), rounds=3)
    row("8,000 steps, 41 creations", *times, min(times[1:]) / times[0])


if __name__ == "__main__":
    main()

"""Checkpoints: a job's state on disk, from which the same script goes on."""

import hashlib
import time
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs.driver import Run
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike, as_path, check_writable
from cbrshell.storage.names import check_state_name
from cbrshell.storage.saved import Saved

INTERVAL = 1.0  # seconds between checkpoints, unless writing them would take over a twentieth of the time


def fingerprint(value: Any) -> Any:
    """A short stand-in for data, equal only for equal data."""
    if isinstance(value, np.ndarray):
        content = np.ascontiguousarray(np.ma.filled(value.astype(np.int8), -1) if hasattr(value, "mask") else value)
        return [
            list(value.shape),
            value.dtype.name,
            hashlib.sha256(content.reshape(-1).view(np.uint8).data).hexdigest(),
        ]
    if isinstance(value, Saved):
        value = value.identity()
    if isinstance(value, dict):
        return {str(key): fingerprint(item) for key, item in value.items()}
    return [fingerprint(item) for item in value] if isinstance(value, list | tuple) else documents.encode(value, False)


class Checkpoint:
    def __init__(self, path: PathLike) -> None:
        check_state_name(path, "a checkpoint")
        check_writable(path)
        self.path, self.due = path, 0.0

    def resume(self, run: Run) -> None:
        """Note what the run starts from, and take up the checkpoint if there is one."""
        job = run.job
        self.settings = fingerprint({"job": job.name, **job.settings(), "seed": job.seed})
        self.inputs = {name: documents.digest(fingerprint(value)) for name, value in job.inputs().items()}
        if not as_path(self.path).exists():
            return
        kind, saved, version = documents.read(self.path)
        if kind != "checkpoint":
            raise CbrError(f"{self.path} holds a {kind}, not a checkpoint; give the checkpoint a name of its own")
        differences = [
            f"{name.replace('_', '-')} was {saved['settings'].get(name)} and is now {value}"
            for name, value in self.settings.items()
            if saved["settings"].get(name) != value
            if value is not None or version > 1  # where an option was not given, format 1 recorded what it came to
        ]
        differences += [
            f"the {name} differed" for name, value in self.inputs.items() if saved["inputs"].get(name) != value
        ]
        if saved["steps"] > run.steps:
            differences.append(f"it has done {saved['steps']} {job.unit}, more than the {run.steps} asked for")
        if differences:
            raise CbrError(
                f"the checkpoint {self.path} is from another run: {'; '.join(differences)}. Delete it to start afresh"
            )
        job.restore(saved["state"])
        job.steps, run.elapsed, run.stopped = saved["steps"], saved["elapsed"], saved["stopped"]
        job.rng.bit_generator.state, run.clause_stream.rng.bit_generator.state = saved["streams"]

    def write(self, run: Run, now: bool = False) -> None:
        started = time.perf_counter()
        if now or started >= self.due:
            job = run.job
            saved = {"settings": self.settings, "inputs": self.inputs, "steps": job.steps, "elapsed": run.elapsed}
            saved["streams"] = [stream.rng.bit_generator.state for stream in (job.stream, run.clause_stream)]
            documents.write(saved | {"stopped": run.stopped, "state": job.state()}, self.path, "checkpoint")
            self.due = started + max(INTERVAL, 20 * (time.perf_counter() - started))

"""Checkpoints: a job's state on disk, from which the same script goes on."""

import hashlib
import time
from types import FrameType
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs.clauses import Clause
from cbrshell.jobs.driver import Run
from cbrshell.jobs.job import Job
from cbrshell.jobs.reach.digests import (
    CODE,
    PYTHON,
    Parts,
    code_in_words,
    differing,
    digest,
    in_words,
    parts,
    reaches_code,
)
from cbrshell.jobs.reach.libraries import is_users, is_users_class
from cbrshell.jobs.reach.members import Block
from cbrshell.jobs.reach.onlookers import code_if_onlooker
from cbrshell.jobs.reach.reading import unnumbered
from cbrshell.jobs.reach.record import Record
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike, as_path, check_writable
from cbrshell.storage.names import check_state_name
from cbrshell.storage.saved import Saved

INTERVAL = 1.0  # seconds between checkpoints, unless writing them would take over a twentieth of the time


def fingerprint(value: Any) -> Any:
    """A short stand-in for data, equal only for equal data."""
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject or (hasattr(value, "mask") and value.dtype.kind == "f"):
            return digest(value)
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


def data_digest(value: Any) -> str | None:
    """The digest of something that a file could hold; None for anything else, such as a function."""
    try:
        return documents.digest(fingerprint(value))
    except CbrError:
        return None


def _comparable(setting: Any) -> Any:
    return unnumbered(setting) if isinstance(setting, str) else setting


def _arguments(job: Job) -> Parts:
    """What a job of the user's own was made with: its attributes, when it was first given a checkpoint."""
    own = vars(job)
    if is_users_class(type(job)) and "_begun_with" not in own:
        drivers = ("steps", "seed", "stream", "_changes")
        own["_begun_with"] = parts({"job": {name: own[name] for name in sorted(own) if name not in drivers}})
    return own.get("_begun_with", {})


def _is_ours(action: Any) -> bool:
    """The subcommands' clauses only show progress, and only on a terminal."""
    return str(getattr(action, "__module__", "")).startswith("cbrshell.cli.")


def _known_by(clause: Clause) -> tuple[Any, ...]:
    return clause.period, (not clause.stops and code_if_onlooker(clause.action)) or clause.action, clause.stops


def _users_part(run: Run, caller: FrameType) -> dict[str, Any]:
    """What the user has brought to a run besides its inputs: clauses, and a job of their own."""
    own: dict[str, Any] = {}
    if clauses := [clause for clause in run.clauses if not _is_ours(clause.action)]:
        are_in_place = any(clause.action is None for clause in clauses) and is_users(caller.f_code.co_filename)
        block = Block(caller, caller.f_lasti) if are_in_place else None
        own["clauses"] = [*map(_known_by, clauses), code_if_onlooker(block) or block]
    if is_users_class(type(run.job)):
        own["job's class"] = type(run.job)
    return own


class Checkpoint:
    def __init__(self, path: PathLike) -> None:
        check_state_name(path, "a checkpoint")
        check_writable(path)
        self.path, self.due = path, 0.0

    def resume(self, run: Run, caller: FrameType) -> None:
        """Note what the run starts from, and take up the checkpoint if there is one. `caller` is entering the run."""
        job, (saved, version) = run.job, self._read()
        budget = job.default_steps
        job.take_defaults_of(version)
        if run.has_default_budget:
            run.steps += (job.default_steps or 0) - (budget or 0)
        inputs = job.inputs()
        self.settings = fingerprint({"job": job.name, **job.settings(), "seed": job.seed})
        self.inputs = {name: known for name, value in inputs.items() if (known := data_digest(value))}
        code = {name: value for name, value in inputs.items() if name not in self.inputs or reaches_code(value)}
        self.inputs |= _arguments(job)
        self._compiled = {name for name, value in inputs.items() if isinstance(value, str) and value.startswith(CODE)}
        self.code = Record(code | _users_part(run, caller), str(as_path(self.path).resolve()))
        if saved is None:
            return
        differences = self._other_settings(saved, version) + self._other_inputs(saved, job)
        if saved["steps"] > run.steps:
            differences.append(f"it has done {saved['steps']} {job.unit}, more than the {run.steps} asked for")
        if differences:
            raise CbrError(
                f"the checkpoint {self.path} is from another run: {'; '.join(differences)}. Delete it to start afresh"
            )
        run.restore(saved)
        job.restore(saved["state"])
        job.steps, run.elapsed, run.stopped = saved["steps"], saved["elapsed"], saved["stopped"]
        job.rng.bit_generator.state, run.clause_stream.rng.bit_generator.state = saved["streams"]

    def _read(self) -> tuple[Any, int]:
        """What it holds, or None if it is not there yet; and its format."""
        if not as_path(self.path).exists():
            return None, documents.FORMAT
        kind, saved, version = documents.read(self.path)
        if kind != "checkpoint":
            raise CbrError(f"{self.path} holds a {kind}, not a checkpoint; give the checkpoint a name of its own")
        return saved, version

    def _other_settings(self, saved: dict[str, Any], version: int) -> list[str]:
        before = saved["settings"]
        return [
            f"{name.replace('_', '-')} was {before.get(name)} and is now {value}"
            for name, value in self.settings.items()
            if _comparable(before.get(name)) != _comparable(value) and (name in before or "code" in saved)
            if value is not None or version > 1  # where an option was not given, format 1 recorded what it came to
        ]

    def _other_inputs(self, saved: dict[str, Any], job: Job) -> list[str]:
        changed = differing(saved["inputs"], self.inputs)
        if "code" in saved:
            code = [name for name in changed if name in self._compiled] + self.code.changes_from(saved["code"])
            data = [name for name in changed if not name.startswith(tuple(code))]
            return in_words(data) + code_in_words(code, saved.get("python", PYTHON))
        # An early checkpoint can be held only to the inputs that it noted, and as it noted them.
        changed = [name for name in changed if name in saved["inputs"] and name in self.inputs]
        early = job.early_inputs() if changed else {}
        changed = [name for name in changed if name not in early or data_digest(early[name]) != saved["inputs"][name]]
        return in_words(changed) + ["an earlier cbrshell made it, and may have read the files otherwise"] * bool(
            changed
        )

    def abandon(self) -> None:
        """The run has failed, and may be tried again in this process."""
        self.code.look_again()

    def write(self, run: Run, now: bool = False) -> None:
        started = time.perf_counter()
        if now or started >= self.due:
            job = run.job
            saved = {"settings": self.settings, "inputs": self.inputs, "steps": job.steps, "elapsed": run.elapsed}
            saved["streams"] = [stream.rng.bit_generator.state for stream in (job.stream, run.clause_stream)]
            saved |= {"code": self.code.data(), "python": PYTHON, **run.state()}
            documents.write(saved | {"stopped": run.stopped, "state": job.state()}, self.path, "checkpoint")
            self.due = started + max(INTERVAL, 20 * (time.perf_counter() - started))

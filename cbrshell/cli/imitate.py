"""`cbrshell imitate`."""

import sys
from typing import Any

import numpy as np

import cbrshell
from cbrshell.cli.common import AddArgument, check_outputs, declare_force
from cbrshell.cli.creation_files import KIND, creation_files, prepare_folder, write_creations
from cbrshell.creation.imitation.critic import ImitationCritic
from cbrshell.creation.imitation.examples import image_files
from cbrshell.creation.imitation.job import Imitation
from cbrshell.creation.refinement import MAX_VALUES
from cbrshell.jobs.checkpoints import Checkpoint
from cbrshell.jobs.clauses import every
from cbrshell.jobs.driver import Run
from cbrshell.pictures.figures import FORMATS as FIGURE_FORMATS
from cbrshell.shell.console import Console, say
from cbrshell.storage.files import as_path
from cbrshell.storage.names import suffix_of
from cbrshell.support.checks import whole

USAGE = "EXAMPLES... -o OUT [-n N]"
PREVIEWS = (100, 1000)  # the steps at which a terminal is shown some drafts


def declare(add: AddArgument) -> None:
    add("examples", nargs="+", metavar="EXAMPLES", help="one .npy or .csv, images or their folder, or a saved critic")
    add("-o", "--output", required=True, metavar="OUT", help="a .npy, a .csv, a folder, or a .png for a sheet of them")
    add("-n", type=int, default=64, help="how many to create (default: 64)")
    add("--seed", type=int, default=0)
    add("--steps", type=int, help="train for at most so many steps, in place of the usual minute or so")
    add("--seconds", type=float, help="or for at most so long")
    add("--save-critic", metavar="CRITIC.json", help="also save the critic, which creates more in seconds")
    add("--checkpoint", metavar="FILE", help="keep the state here, and go on from it if it exists")
    declare_force(add)


def _preview(job: Any) -> None:
    if job.steps in PREVIEWS and sys.stdout.isatty():
        cbrshell.show(
            cbrshell.sheet(cbrshell.create(job.result, 4, restarts=0)), title=f"drafts after {job.steps} steps"
        )


def _is_sheet(output: str) -> bool:
    return suffix_of(output)[1:] in FIGURE_FORMATS


def run(
    console: Console,
    examples: list[str],
    output: str,
    n: int,
    seed: int,
    steps: int | None,
    seconds: float | None,
    save_critic: str | None,
    checkpoint: str | None,
    force: bool,
) -> int:
    """Create new things like the examples: vectors, curves, small images or the rows of a table."""
    inputs: list[Any] = image_files(examples) or examples
    saved = cbrshell.load(examples[0]) if suffix_of(inputs[0]) == ".json" else None
    learner = saved if isinstance(saved, ImitationCritic) else Imitation(examples, seed=seed)
    standardiser, count = learner.standardiser, whole("-n", n, 1, MAX_VALUES // learner.standardiser.size)
    files = [] if _is_sheet(output) else creation_files(standardiser, count, output)
    if files and files[0] != as_path(output):
        prepare_folder(files, inputs)
    outputs = [(str(path), KIND) for path in files] or [(output, "figure")]
    check_outputs([*outputs, (save_critic, ImitationCritic.kind), (checkpoint, "checkpoint")], inputs, force)
    if isinstance(learner, Imitation):
        say(f"Learning from {len(learner.rows):,} examples, taken for {standardiser.layout}.")
        console.output = as_path(save_critic) if save_critic else None
        keeper = Checkpoint(checkpoint) if checkpoint else None
        learner = Run(learner, [every(PREVIEWS[0], _preview)], steps, seconds, keeper).complete()
    if save_critic:
        cbrshell.save(learner, save_critic)
    console.output = None
    made = cbrshell.create(learner, count, seed=seed)
    if files:
        write_creations(made, files)
    else:
        cbrshell.show(cbrshell.sheet(made) if np.ndim(made) > 1 else made, to=output)
    print(f"Saved {count:,} creation(s) in {output}.")
    print(f"Novelty {learner.novelty:.2f}, where 1 is as new as a held-out example, and 0 is a copy.")
    return 0

"""cbrshell: Creation by Refinement and 2D-Lookup filters. Each name here is also in the shell, with - for _."""

from typing import Any

from cbrshell.creation.doodles import doodle
from cbrshell.creation.melodies import save_melody
from cbrshell.creation.refinement import Refinement
from cbrshell.creation.reinforcement import Reinforcement, Restriction
from cbrshell.errors import CbrError
from cbrshell.filters.adapting import fuse, map_rules, relight, shift
from cbrshell.filters.batches import Batch
from cbrshell.filters.export import export_filter
from cbrshell.filters.filter import scores
from cbrshell.filters.learning.evolution import Evolution, Learning
from cbrshell.filters.matrix import derive_matrix
from cbrshell.filters.operations import registry as _registry
from cbrshell.filters.operations.registry import add_operation
from cbrshell.filters.programs import lookup, make_filter, matrix_of, vote
from cbrshell.filters.programs import source_text as source
from cbrshell.filters.relaxation import Relaxation
from cbrshell.filters.rules.approximation import approximate
from cbrshell.filters.rules.diagnosis import as_threshold, diagnose, raw
from cbrshell.filters.rules.wording import rules
from cbrshell.images.depth import rescale
from cbrshell.images.files import load_image, save_image
from cbrshell.images.goals import load_goal
from cbrshell.images.labels import f_measure
from cbrshell.images.samples import cheque, sample
from cbrshell.jobs.clauses import every, until
from cbrshell.jobs.forms import JobForm, own_job
from cbrshell.jobs.job import Job
from cbrshell.jobs.streams import normal, seed, uniform
from cbrshell.nets.backprop import BackpropNet as backprop_net
from cbrshell.nets.cascade import CascadeNet as cascade_net
from cbrshell.nets.competitive import CompetitiveNet as competitive_net
from cbrshell.nets.critic import CustomCritic as custom_critic
from cbrshell.nets.critic import critique
from cbrshell.nets.features import FeatureNet as feature_net
from cbrshell.nets.net import Training
from cbrshell.nets.patterns import GeneratedPatterns as generated_patterns
from cbrshell.nets.patterns import Patterns as patterns
from cbrshell.nets.patterns import teach
from cbrshell.nets.rbf import lps, unit_rbf
from cbrshell.pictures.panels import plot, sheet
from cbrshell.pictures.person import person
from cbrshell.pictures.showing import show
from cbrshell.storage.saving import load, save
from cbrshell.sweeps.sweep import Sweep
from cbrshell.sweeps.tables import summarise
from cbrshell.textures.critics import TextureCritic as texture_critic
from cbrshell.textures.inpainting import Filling, Tiling
from cbrshell.textures.synthesis import Texture
from cbrshell.version import VERSION

__version__ = VERSION

train = JobForm(Training)
create = JobForm(Refinement)
reinforce = JobForm(Reinforcement)
restrict_domain = JobForm(Restriction)
texture = JobForm(Texture)
fill_hole = JobForm(Filling)
make_tileable = JobForm(Tiling)
evolve = JobForm(Evolution)
learn = JobForm(Learning)
relax = JobForm(Relaxation)
apply_to_files = JobForm(Batch)
sweep = JobForm(Sweep)
run_job = JobForm(own_job, "run-job")

JOBS = [name for name, value in list(globals().items()) if isinstance(value, JobForm)]
_operations = {name.replace("-", "_"): _registry.checked(name) for name in _registry.OPERATIONS}
globals().update(_operations)

__all__ = [
    "CbrError", "Job", "add_operation", "approximate", "as_threshold", "backprop_net", "cascade_net", "cheque",
    "competitive_net", "critique", "custom_critic", "derive_matrix", "diagnose", "doodle", "every", "export_filter",
    "f_measure", "feature_net", "fuse", "generated_patterns", "load", "load_goal", "load_image", "lookup", "lps",
    "make_filter", "map_rules", "matrix_of", "normal", "patterns", "person", "plot", "raw", "relight", "rescale",
    "rules", "sample", "save", "save_image", "save_melody", "scores", "seed", "sheet", "shift", "show", "source",
    "summarise", "teach", "texture_critic", "uniform", "unit_rbf", "until", "vote",
]  # fmt: skip
__all__ += [*JOBS, *_operations]


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext cbrshell` calls."""
    from cbrshell.shell.notebook import install

    install(shell)

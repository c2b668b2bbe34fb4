"""cbrshell: Creation by Refinement and 2D-Lookup filters. Each name here is also in the shell, with - for _."""

from typing import Any

from cbrshell.creation.doodles import doodle
from cbrshell.creation.imitation.job import Imitation
from cbrshell.creation.melodies import save_melody
from cbrshell.creation.refinement import Refinement
from cbrshell.creation.reinforcement import Reinforcement, Restriction
from cbrshell.errors import CbrError, CbrWarning
from cbrshell.filters.adapting import map_rules, relight, shift
from cbrshell.filters.batches.batch import Batch
from cbrshell.filters.export.writer import export_filter
from cbrshell.filters.filter import Filter, scores
from cbrshell.filters.fusion import fuse
from cbrshell.filters.learning.evolution import Evolution
from cbrshell.filters.learning.learn import Learning
from cbrshell.filters.matrix import derive_matrix
from cbrshell.filters.objects.functions import label_objects, objects
from cbrshell.filters.operations.registry import add_operation, channel
from cbrshell.filters.operations.registry import checked as _operation
from cbrshell.filters.programs import lookup, make_filter, matrix_of, net_score, shrink, vote
from cbrshell.filters.programs import source_text as source
from cbrshell.filters.relaxation import Relaxation
from cbrshell.filters.rules.approximation import approximate
from cbrshell.filters.rules.diagnosis import as_threshold, diagnose, raw
from cbrshell.filters.rules.wording import rules
from cbrshell.filters.scoring.proposal import Proposing
from cbrshell.filters.scoring.score import Scoring
from cbrshell.images.comparison import f_measure
from cbrshell.images.files import load_goal, load_image, save_image
from cbrshell.images.samples import cheque, flowers, sample
from cbrshell.images.scaling import rescale
from cbrshell.jobs.clauses import every, until
from cbrshell.jobs.forms import JobForm, own_job
from cbrshell.jobs.job import Job
from cbrshell.jobs.streams import normal, seed, uniform
from cbrshell.nets.backprop import BackpropNet as backprop_net
from cbrshell.nets.cascade import CascadeNet as cascade_net
from cbrshell.nets.coding import Coding
from cbrshell.nets.competitive import CompetitiveNet as competitive_net
from cbrshell.nets.critic import Critic, critique
from cbrshell.nets.critic import CustomCritic as custom_critic
from cbrshell.nets.engine.layers import Convolution as convolution
from cbrshell.nets.engine.layers import Pooling as pooling
from cbrshell.nets.features import FeatureNet as feature_net
from cbrshell.nets.net import Net
from cbrshell.nets.patterns import GeneratedPatterns as generated_patterns
from cbrshell.nets.patterns import Patterns as patterns
from cbrshell.nets.patterns import teach
from cbrshell.nets.rbf import lps, unit_rbf
from cbrshell.nets.training import Training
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
imitate = JobForm(Imitation)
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
score = JobForm(Scoring)
propose_rule = JobForm(Proposing)
sweep = JobForm(Sweep)
run_job = JobForm(own_job, "run-job")

blur = _operation("blur")
box_blur = _operation("box-blur")
blur_across = _operation("blur-across")
blur_down = _operation("blur-down")
median_blur = _operation("median-blur")
erode = _operation("erode")
dilate = _operation("dilate")
opening = _operation("opening")
closing = _operation("closing")
top_hat = _operation("top-hat")
black_hat = _operation("black-hat")
local_range = _operation("local-range")
line_opening = _operation("line-opening")
line_closing = _operation("line-closing")
light_streaks = _operation("light-streaks")
dark_streaks = _operation("dark-streaks")
contrast = _operation("contrast")
deviation = _operation("deviation")
standout = _operation("standout")
flatten = _operation("flatten")
stretch = _operation("stretch")
valleys = _operation("valleys")
ridges = _operation("ridges")
pits = _operation("pits")
edges = _operation("edges")
slope_across = _operation("slope-across")
slope_down = _operation("slope-down")
owa = _operation("owa")
texture_number = _operation("texture-number")
invert = _operation("invert")
subtract = _operation("subtract")
compare = _operation("compare")
average = _operation("average")
darker = _operation("darker")
lighter = _operation("lighter")
ratio = _operation("ratio")
redness = _operation("redness")
blueness = _operation("blueness")

# Written out, so that editors and type checkers can read it. A test holds it complete.
__all__ = [
    # classes
    "CbrError", "CbrWarning", "Coding", "Critic", "Filter", "Job", "Net",
    # jobs
    "apply_to_files", "create", "evolve", "fill_hole", "imitate", "learn", "make_tileable", "propose_rule", "reinforce",
    "relax", "restrict_domain", "run_job", "score", "sweep", "texture", "train",
    # functions
    "add_operation", "approximate", "as_threshold", "backprop_net", "cascade_net", "channel", "cheque",
    "competitive_net", "label_objects", "net_score", "objects", "shrink",
    "convolution", "critique", "custom_critic", "derive_matrix", "diagnose", "doodle", "every", "export_filter",
    "f_measure", "feature_net", "flowers", "fuse", "generated_patterns", "load", "load_goal", "load_image", "lookup",
    "lps", "make_filter", "map_rules", "matrix_of", "normal", "patterns", "person", "plot", "pooling", "raw", "relight",
    "rescale", "rules", "sample", "save", "save_image", "save_melody", "scores", "seed", "sheet", "shift", "show",
    "source", "summarise", "teach", "texture_critic", "uniform", "unit_rbf", "until", "vote",
    # image operations
    "average", "black_hat", "blueness", "blur", "blur_across", "blur_down", "box_blur", "closing", "compare",
    "contrast", "dark_streaks", "darker", "deviation", "dilate", "edges", "erode", "flatten", "invert", "light_streaks",
    "lighter", "line_closing", "line_opening", "local_range", "median_blur", "opening", "owa", "pits", "ratio",
    "redness", "ridges", "slope_across", "slope_down", "standout", "stretch", "subtract", "texture_number", "top_hat",
    "valleys",
]  # fmt: skip


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext cbrshell` calls."""
    from cbrshell.shell.notebook import install

    install(shell)

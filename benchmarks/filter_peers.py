"""What people use instead: a random forest on scikit-image's filter bank, Sauvola's threshold, and DEAP."""

import random

import numpy as np
from skimage.feature import multiscale_basic_features
from skimage.filters import threshold_sauvola
from sklearn.ensemble import RandomForestClassifier

from cbrshell.filters.learning.committee import binned
from cbrshell.filters.learning.fitness import BINS, Scorer, default_fitness
from cbrshell.filters.operations.registry import OPERATIONS
from cbrshell.filters.trees import IMAGE
from cbrshell.images.depth import as_grey
from cbrshell.images.goals import with_paint


def _features(image, in_colour: bool):
    stack = multiscale_basic_features(image, channel_axis=2) if in_colour else multiscale_basic_features(as_grey(image))
    return stack.reshape(-1, stack.shape[2])


def forest(images, goals):
    """A function from an image to a mask or labels. Like our filters, it takes colour for more than two classes."""
    rng, rows, classes = np.random.default_rng(0), [], []
    is_mask = goals[0].dtype == bool
    in_colour = images[0].ndim == 3 and not is_mask
    for image, goal in zip(images, goals, strict=True):
        painted = np.flatnonzero(~np.ma.getmaskarray(goal))
        spots = rng.choice(painted, min(len(painted), 100_000 // len(images)), replace=False)
        rows.append(_features(image, in_colour)[spots])
        classes.append(np.asarray(goal).ravel()[spots])
    model = RandomForestClassifier(50, max_depth=12, n_jobs=-1, random_state=0).fit(np.vstack(rows), np.hstack(classes))

    def apply(image):
        bands = np.array_split(image, -(-image.size // 5_000_000))  # or the features would not fit in memory
        chances = np.concatenate([model.predict_proba(_features(band, in_colour)) for band in bands])
        if is_mask:
            return chances[:, 1].reshape(image.shape[:2]) > 0.4
        return with_paint(model.classes_[chances.argmax(1)].reshape(image.shape[:2]), goals[0].paint)

    return apply


def sauvola(image):
    return as_grey(image) < threshold_sauvola(as_grey(image), 51)


def evolve_with_deap(montage, scorer: Scorer, generations: int, size: int = 80) -> int:
    """Evolve pairs of trees of our operations, under our fitness and size limit; return how many were scored."""
    from deap import algorithms, base, creator, gp, tools

    primitives = gp.PrimitiveSet("main", 1)
    for entry in OPERATIONS.values():
        if not entry.colour:
            # One primitive for each size would favour the operations that have many, so sizes are drawn evenly.
            for turn, size_of in enumerate(np.resize(entry.sizes or [0], 10).tolist()):
                extra = [size_of] * bool(size_of)
                name = f"{entry.function.__name__}_{turn}"
                primitives.addPrimitive(
                    lambda *images, entry=entry, extra=extra: entry.function(*images, *extra), entry.arity, name
                )
    if not hasattr(creator, "Pair"):
        creator.create("Best", base.Fitness, weights=(1.0,))
        creator.create("Pair", list, fitness=creator.Best)

    def evaluate(pair):
        for key, tree in zip(KEYS, pair, strict=True):
            scorer.columns[key] = binned(gp.compile(tree, primitives)(montage).ravel(), scorer.sample.spots, BINS)[0]
        nodes = sum(node.arity > 0 for tree in pair for node in tree)
        return (default_fitness(scorer.score(KEYS)._replace(nodes=nodes, cost=2.5 * nodes)),)

    limited = gp.staticLimit(lambda tree: sum(node.arity > 0 for node in tree), 4)

    def mate(mother, father):
        side = random.randrange(2)
        mother[side], father[side] = limited(gp.cxOnePoint)(mother[side], father[side])
        return mother, father

    def mutate(pair):
        side = random.randrange(2)
        (pair[side],) = limited(gp.mutUniform)(
            pair[side], expr=lambda pset, type_: gp.genGrow(pset, 1, 2), pset=primitives
        )
        return (pair,)

    random.seed(0)
    toolbox = base.Toolbox()
    for name, function in {"evaluate": evaluate, "mate": mate, "mutate": mutate}.items():
        toolbox.register(name, function)
    toolbox.register("select", tools.selTournament, tournsize=3)
    population = [
        creator.Pair(gp.PrimitiveTree(gp.genHalfAndHalf(primitives, 1, 2)) for _ in range(2)) for _ in range(size)
    ]
    return sum(algorithms.eaSimple(population, toolbox, 0.6, 0.5, generations, verbose=False)[1].select("nevals"))


KEYS = (IMAGE, ("invert", 0, IMAGE))  # under which the scorer is handed DEAP's two results

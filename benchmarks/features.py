"""Every feature that `breadth` times: its size, set-up, Python, Hy and command line, and its floor.

The floor is the least that plain libraries would spend on the same bytes or arithmetic. `n` is the size. A product is
that of all patterns with 50x150 weights, in NumPy's float64.
"""

from typing import NamedTuple


class Feature(NamedTuple):
    unit: str
    usual: int
    setup: str
    python: str
    hy: str
    floor: tuple[str, str]
    command: str = ""


DATA = "x = uniform(n, 50); y = x[:, 0] * x[:, 1] > 0.2; data = patterns(x, y); w = uniform(50, 150); "
NET = DATA + "net = train(backprop_net([50, 150, 50, 1], seed=0), patterns(uniform(2000, 50), 1), steps=20); "
IMAGE = "image, goal = cheque(texture(sample('gravel'), int(n**0.5), seed=0), seed=0); save_image(image, 'in.png'); "
IMAGE += "save_image(goal, 'goal.png'); "
FILTER = IMAGE + "f = load(FILTER); "
LOOKUPS = "f = load(FILTER); f = f.changed(lookups=[(*one[:2], one.matrices[0].changed(weight=1 + k / n)) "
LOOKUPS += "for k, one in enumerate((f.lookups * n)[:n])]); save(f, 'f.json'); cells = uniform(256, 256); "
PRODUCTS = ("30 products", "[len(x @ w) for _ in range(30)]")
BLUR = ("a blur", "blur(image, 9)")
MATRICES = ("an exp of each matrix", "[len(np.exp(cells)) for _ in range(n)]")


def training(net: str, options: str, in_hy: str) -> Feature:
    name, arguments = net.rstrip(")").split("(")
    hy = f"(train ({name} {arguments.replace(',', '').replace('seed=', ':seed ')}) data {in_hy} :seed 0)"
    return Feature("patterns", 5000, DATA, f"train({net}, data, {options}, seed=0)", hy, PRODUCTS)


def creating(setup: str) -> Feature:
    return Feature(
        "creations", 500, setup, "create(net, n, steps=30, seed=0)", "(create net n :steps 30 :seed 0)", PRODUCTS
    )


def search(name: str) -> Feature:
    python = f"evolve(image, goal, search='{name}', generations=8, seed=0)"
    return Feature(
        "pixels", 500_000, IMAGE, python, f"(evolve image goal :search :{name} :generations 8 :seed 0)", BLUR
    )


def approximation(by: str) -> Feature:
    return Feature(
        "lookups", 3, LOOKUPS, f"approximate(f, '{by}', seed=0)", f"(approximate f :by :{by} :seed 0)", MATRICES
    )


FEATURES = {
    "train, backprop": training("backprop_net([50, 150, 50, 1], seed=0)", "steps=n", ":steps n"),
    "train, cascade": training("cascade_net(50, seed=0)", "steps=2", ":steps 2"),
    "train, competitive": training("competitive_net(50, 150)", "steps=n // 5", ":steps (// n 5)"),
    "train, features": Feature(
        "patterns",
        5000,
        DATA + "make = lambda: feature_net(np.ones(5), backprop_net([25, 9, 1], seed=0), [50], 2)",
        "train(make(), data, steps=n // 5, seed=0)",
        "(train (make) data :steps (// n 5) :seed 0)",
        PRODUCTS,
    ),
    "train, on the fly": Feature(
        "steps",
        5000,
        NET + "fresh = lambda k: (uniform(k, 50), uniform(k))",
        "train(net, fresh, every(100, id), steps=n)",
        "(train net fresh :steps n (every 100 (id job)))",
        ("making the batches", "[len(fresh(32)) for _ in range(n)]"),
    ),
    "teach": Feature(
        "lessons",
        2000,
        "x = uniform(16, 50); y = uniform(16)",
        "[teach(s, x, y) for s in [patterns()] for _ in range(n)]",
        "(lfor s [(patterns)] _ (range n) (teach s x y))",
        ("copying them", "np.concatenate([x.copy() for _ in range(n)])"),
    ),
    "create, backprop": creating(NET),
    "create, cascade": creating(
        "x = uniform(500, 50); net = train(cascade_net(50), patterns(x, x[:, 0] > 0.9)); " + DATA
    ),
    "create, competitive": creating(
        DATA + "net = train(competitive_net(50, 150), patterns(uniform(999, 50)), steps=50)"
    ),
    "create, features": creating(DATA + "net = feature_net(np.ones(5), backprop_net([25, 9, 1]), [50], 2)"),
    "create, Unit RBF": creating(DATA + "net = unit_rbf(lambda p: np.hypot(*(p - 0.5).T) < 0.2)"),
    "evolve, gp": search("gp"),
    "evolve, ga": search("ga"),
    "evolve, pareto": search("pareto"),
    "learn": Feature(
        "pixels",
        500_000,
        IMAGE,
        "learn(image, goal, generations=16, seed=0)",
        "(learn image goal :generations 16 :seed 0)",
        BLUR,
        "learn in.png goal.png -o f.json --generations 16",
    ),
    "approximate, Unit RBF": approximation("unit-rbf"),
    "approximate, MBPN": approximation("mbpn"),
    "rules": Feature("lookups", 12, LOOKUPS, "str(rules(f))", "(str (rules f))", MATRICES, "explain f.json"),
    "fuse": Feature("lookups", 12, LOOKUPS, "fuse(f, f)", "(fuse f f)", MATRICES),
    "shift": Feature("pixels", 500_000, FILTER, "shift(f, image, invert)", "(shift f image invert)", BLUR),
    "relax": Feature(
        "pixels",
        20_000,
        FILTER,
        "relax(f, image.shape, steps=10, seed=0)",
        "(relax f image.shape :steps 10 :seed 0)",
        BLUR,
    ),
    "apply": Feature("pixels", 2_000_000, FILTER, "f(image)", "(f image)", BLUR, "apply FILTER in.png -o out"),
    "texture": Feature(
        "pixels",
        1_000_000,
        IMAGE + "photo = sample('gravel'); save_image(photo, 'in.png')",
        "texture(photo, image.shape, seed=0)",
        "(texture photo image.shape :seed 0)",
        BLUR,
        "texture in.png -o out.png --size SIDE",
    ),
    "show": Feature(
        "pixels",
        1_000_000,
        IMAGE,
        "show(image, to='out.png')",
        '(show image :to "out.png")',
        ("writing it as a PNG", "save_image(image, 'out.png')"),
    ),
    "save": Feature(
        "weights",
        500_000,
        "net = backprop_net([n // 100, 100, 1])",
        "save(net, 'net.json')",
        '(save net "net.json")',
        ("np.save of its arrays", "np.save('net.npy', net.stack.state[1:])"),
    ),
    "load": Feature(
        "weights",
        500_000,
        "net = backprop_net([n // 100, 100, 1]); save(net, 'net.json'); np.save('net.npy', net.stack.state[1:])",
        "load('net.json')",
        '(load "net.json")',
        ("np.load of its arrays", "np.load('net.npy')"),
    ),
    "completion": Feature(
        "names",
        1000,
        "globals().update({f'name_{k}': k for k in range(n)})",
        "complete('(ba')",
        '(complete "(ba")',
        ("sorting the names", "sorted(globals())"),
    ),
}

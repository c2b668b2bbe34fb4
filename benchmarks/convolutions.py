"""A convolutional net's training step beside PyTorch's: python -m benchmarks.convolutions"""

import functools

import numpy as np
import torch

import cbrshell as c
from benchmarks.timing import header, race, row

# A pattern's shape with its channels, the window, the channels of each convolution, and the batch.
CASES = [
    ((8, 8, 1), [3, 3], [32, 32], 32),
    ((28, 28, 1), [3, 3], [16, 32], 32),
    ((28, 28, 1), [3, 3], [32, 64], 64),
    ((64, 64, 3), [3, 3], [32, 64, 64], 32),
    ((128, 3), [5], [32, 32, 32], 32),
    ((1000, 6), [7], [32, 64, 64], 32),
]
HIDDEN, STEPS = 64, 30


def torch_steps(x, y, window, widths, channels_last):
    """Each convolution is followed by ReLU and average pooling, and the last by a hidden layer."""
    nn, axes = torch.nn, len(window)
    convolution, pooling = ((nn.Conv1d, nn.AvgPool1d), (nn.Conv2d, nn.AvgPool2d))[axes - 1]
    layers = []
    for fan_in, fan_out in zip([x.shape[-1], *widths], widths, strict=False):
        layers += [convolution(fan_in, fan_out, window, padding=window[0] // 2), nn.ReLU(inplace=True), pooling(2)]
    net = nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1))
    inputs, targets = torch.from_numpy(x).movedim(-1, 1).contiguous(), torch.from_numpy(y)
    net(inputs)
    if channels_last and axes == 2:
        net, inputs = net.to(memory_format=torch.channels_last), inputs.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(net.parameters(), 1e-3, fused=True)

    def steps():
        for _ in range(STEPS):
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(net(inputs)[:, 0], targets).backward()
            optimizer.step()

    return steps


def main() -> None:
    header("patterns", "window", "channels", "batch", "cbrshell, ms a step", "PyTorch", "PyTorch / ours")
    rng = np.random.default_rng(0)
    for shape, window, widths, batch in CASES:
        x, y = rng.random((batch, *shape), np.float32), rng.random(batch, np.float32)
        layers = [layer for width in widths for layer in (c.convolution(width, window), c.pooling())]
        net = c.backprop_net([shape, *layers, HIDDEN, 1])
        ours = functools.partial(c.train, net, c.patterns(x, y), steps=STEPS, batch=batch)
        peers = (torch_steps(x, y, window, widths, channels_last) for channels_last in (False, True))
        own, *theirs = (1e3 * seconds / STEPS for seconds in race(ours, *peers))
        names = ("x".join(map(str, sizes)) for sizes in (shape, window))
        row(*names, "-".join(map(str, widths)), batch, own, min(theirs), min(theirs) / own)


if __name__ == "__main__":
    main()

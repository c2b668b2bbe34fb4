"""The loss of a filter's net: cross-entropy, plus the soft Dice loss of Milletari and others (2016)."""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.compiling import kernel

F = np.float32
MAX_LOG_ODDS = F(30)  # keeps the odds within float32


@kernel
def to_deltas(log_odds: Array, labels: Array, weights: Array, dice: Array, own_dice: Array) -> None:
    """Replace a crop's `log_odds`, of shape (pixels, classes - 1), by the gradient of its loss.

    `dice` has shape (2, classes - 1): for a usual crop, twice the overlap of each class with what is found of it, and
    the area of both together. This crop's own are added to `own_dice`.
    """
    pixels, classes = log_odds.shape
    chances = np.empty(classes, F)
    slopes_off, slopes_on = np.empty(classes, F), np.empty(classes, F)  # of the Dice loss, for a class's chance
    for index in range(classes):
        slopes_off[index] = dice[0, index] / dice[1, index] ** 2 / classes
        slopes_on[index] = slopes_off[index] - 2 / dice[1, index] / classes
    for pixel in range(pixels):
        total, own, weight = F(1), np.intp(labels[pixel]) - 1, weights[pixel]
        for index in range(classes):
            chances[index] = np.exp(min(max(log_odds[pixel, index], -MAX_LOG_ODDS), MAX_LOG_ODDS))
            total += chances[index]
        mean_slope = F(0)
        for index in range(classes):
            chances[index] /= total
            mean_slope += chances[index] * (slopes_on[index] if index == own else slopes_off[index])
        for index in range(classes):
            chance, target = chances[index], F(index == own)
            slope = slopes_on[index] if index == own else slopes_off[index]
            log_odds[pixel, index] = weight * ((chance - target) / F(pixels) + chance * (slope - mean_slope))
            own_dice[0, index] += 2 * weight * chance * target
            own_dice[1, index] += weight * (chance + target)

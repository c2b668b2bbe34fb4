"""Finding the tones in which a goal was painted, under JPEG's ringing, dither and soft brush edges."""

import itertools

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.goals.marks import NOISE
from cbrshell.images.goals.pictures.blends import FEW, distances, nearest, off_blend, off_blends, off_jpeg
from cbrshell.images.goals.pictures.survey import APART, CHANCE, CLUSTER, SOLID, THIN, Survey
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.support.arrays import Array

MOST_TONES = MAX_CLASSES + 1  # one may mean "unpainted"
MANY = 8  # tones; the blends of two of more than these are nearly all colours
EXACT_SHARE = 0.25  # at least this much of a goal is in its very tones, even after JPEG; a photograph has less

# Distances between colours, in levels.
EXACT = 4  # the tone itself, after rounding through other colour spaces
DISTINCT = 6  # two colours this near are one, however much they cover
RINGING = 48  # a colour this near a tone is that tone, unless it covers much exactly
FOREIGN = 32  # further than this from every blend of two tones, a colour is another tone

RARE = 0.01  # of the pixels that no tone explains: fewer make no further tone
MUCH = 0.02  # of a near tone's plateaus
PEAK = 0.75  # of the distance of the strangest colours: the tone is sought beyond this, since extremes overshoot
SHIFTS = 3  # steps of mean shift


class NotAGoal(CbrError):
    """The picture has too many tones to be a goal."""


def find_tones(colours: Array, counts: Array, lie: Survey) -> Array:
    """The tones, of shape (n, 3), that have been blurred into `colours`. The search ends at one too many."""
    tones = [colours[counts.argmax()]]
    _add_plateaus(tones, colours, counts, lie)
    _add_noisy_plateaus(tones, colours, counts, lie)
    if len(tones) <= MOST_TONES:
        _add_strokes(tones, colours, counts, lie)
    if _is_photograph(np.array(tones), colours, counts, lie):
        raise NotAGoal("it has many tones, where a goal has a few plain ones")
    return np.array(tones)


def _is_photograph(tones: Array, colours: Array, counts: Array, lie: Survey) -> bool:
    """A goal has much in its very tones. So may a dark photograph, but not on plateaus."""
    shares = counts / counts.sum()
    if len(tones) == 1:
        return bool(shares.max() < 2 * EXACT_SHARE)
    if len(tones) > MOST_TONES:
        return bool(lie.exact @ shares < EXACT_SHARE)
    places, gaps = nearest(colours, tones)
    largest = shares * (places == np.bincount(places, shares).argmax())
    has_plateaus = lie.exact @ largest > RARE * largest.sum() or len(colours) <= MOST_TONES  # dither has none
    weights = shares if has_plateaus else largest
    return bool(weights[gaps <= 1].sum() < EXACT_SHARE * weights.sum() * (1 if has_plateaus else 2))


def _add_plateaus(tones: list[Array], colours: Array, counts: Array, lie: Survey) -> None:
    """The colours of areas: what a brush leaves, and an edge or ringing does not."""
    exact = lie.exact * counts
    plateaus = [exact[counts.argmax()]]
    for place in np.argsort(-exact, kind="stable")[: np.count_nonzero(exact > CHANCE)][: MOST_TONES**2]:
        gaps = distances(np.array(tones), colours[place])
        is_distinct = lie.exact[place] > SOLID and exact[place] > MUCH * plateaus[gaps.argmin()]
        if (
            gaps.min() > (DISTINCT if is_distinct else RINGING)
            and np.abs(tones[gaps.argmin()] - colours[place]).max() > EXACT
        ):
            tones.append(colours[place])
            plateaus.append(exact[place])


def _add_noisy_plateaus(tones: list[Array], colours: Array, counts: Array, lie: Survey) -> None:
    """The middles of clusters of colours that are on plateaus, found by mean shift. A wide, soft edge has no middle."""
    left = np.flatnonzero(lie.flat * counts)
    left = left[nearest(colours[left], np.array(tones))[1] > CLUSTER]
    colours, weights = colours[left], (lie.flat * counts)[left]
    is_open = np.ones(len(left), bool)
    for _ in range(4 * MOST_TONES):
        if not is_open.any() or len(tones) > MOST_TONES:
            return
        middle = start = colours[np.argmax(weights * is_open)]
        for _ in range(SHIFTS):
            middle = np.average(colours, axis=0, weights=weights * (distances(colours, middle) <= NOISE))
        gaps = distances(colours, middle)
        inner, outer = weights[gaps <= NOISE].sum(), weights[(gaps > NOISE) & (gaps <= CLUSTER)].sum()
        is_open &= distances(colours, start) > NOISE
        if inner > max(2 * CHANCE, outer) and distances(np.array(tones), middle).min() > RINGING:
            tones.append(colours[np.argmax(weights / (1 + gaps) * (gaps <= NOISE))])
            is_open &= gaps > CLUSTER


def _add_strokes(tones: list[Array], colours: Array, counts: Array, lie: Survey) -> None:
    """The colours of strokes too thin to have a plateau: those that the tones beside them do not blend into."""
    gaps = distances(colours, tones[0])
    off, strays = np.tile(gaps, (2, 1)), np.tile(gaps, (2, 1))  # from any two tones, and from the first with another
    known, with_areas = 1, len(tones)
    while len(tones) <= MOST_TONES:
        for new, old in itertools.combinations(reversed(range(len(tones))), 2):
            if new >= known and (old == 0 or len(tones) <= MANY):
                rows = slice(0, 1 if old else 2)
                beside = off_blend(colours, tones[old], tones[new])
                off[rows] = np.minimum(off[rows], beside)
                strays[rows] = np.minimum(strays[rows], np.minimum(beside, off_jpeg(colours, tones[old], tones[new])))
        known, gaps = len(tones), nearest(colours, np.array(tones))[1]
        is_noisy = counts[(off[0] > EXACT) & (gaps < FOREIGN)].sum() > CHANCE * known
        contrast = distances(np.array(tones), tones[0]).max()
        is_strange = (gaps > APART * contrast) & ((strays if is_noisy else off) > (FOREIGN if contrast else NOISE))
        weights = counts * is_strange * [(lie.on_edge <= THIN) | (known <= MANY and not is_noisy), lie.alone]
        if 2 < known <= FEW:  # where three tones meet
            weights[0, is_strange[0]] *= off_blends(colours[is_strange[0]], np.array(tones)) > FOREIGN
        if weights[1].sum() < SOLID / 2 * (counts * lie.alone)[distances(colours, tones[0]) > RINGING].sum():
            weights[1] = 0  # only where strokes cross
        which = weights.sum(1).argmax()
        if weights[which].sum() <= max(CHANCE * (known > 1), RARE * counts[gaps > RINGING].sum()):
            break
        tones.append(_peak(colours, weights[which], off[which]))
    if len(tones) < MANY:
        tones[with_areas:] = [tone for tone in tones[with_areas:] if not _is_paler(tone, tones)]


def _is_paler(tone: Array, tones: list[Array]) -> bool:
    """Whether a stroke's colour is only that of another, where that is too thin to show in full."""
    ground = tones[0]
    stronger = [other for other in tones if distances(other, ground) > distances(tone, ground)]
    return any(min(off_blend(tone, ground, other), off_jpeg(tone, ground, other)) <= FOREIGN for other in stronger)


def _peak(colours: Array, counts: Array, off: Array) -> Array:
    """The commonest of the strangest colours."""
    is_far = off >= PEAK * off[counts > 0].max()
    return colours[np.argmax(counts * is_far * off)]

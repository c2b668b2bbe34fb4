"""Finding the tones in which a goal was painted, under JPEG's ringing, dither and soft brush edges."""

import itertools
from typing import NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.goals.marks import NOISE
from cbrshell.images.goals.pictures.census import Census, sample_spots, share_of_each, windows
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.support.arrays import Array

MOST_TONES = MAX_CLASSES + 1  # one may mean "unpainted"
PLATEAU = 5  # pixels on a side: narrower than a brush, wider than a soft edge
SOLID = 0.1  # the share of a colour's pixels amid their own kind that shows it to be no blend
THIN = 0.5  # the share of a colour's pixels beside one solid colour alone that shows it to be a thin stroke
CHANCE = 8  # so many pixels can be anything
EXACT_SHARE = 0.25  # at least this much of a goal is in its very tones, even after JPEG; a photograph has less

# Distances between colours, in levels.
EXACT = 4  # the tone itself, after rounding through other colour spaces
FLAT = 6  # the most that noise varies within a brush stroke
RINGING = 48  # a colour this near a tone is that tone, unless it covers much exactly
FOREIGN = 32  # further than this from every blend of two tones, a colour is another tone

MUCH = 0.02  # of a near tone's plateaus
APART = 0.25  # of a goal's contrast: nearer than this to a tone, a colour without plateaus is dither or ringing
BLEED = 0.55  # of the difference of two tones' hues: how far JPEG, which blurs hue more than lightness, strays
PEAK = 0.75  # of the distance of the strangest colours: the tone is sought beyond this, since extremes overshoot
GAMMA = 2.2  # some editors blend in linear light


class NotAGoal(CbrError):
    """The picture has too many tones to be a goal."""


class Survey(NamedTuple):
    """How each of a census's values lies, as shares of its pixels."""

    is_plain: Array  # it is solid, or in thin strokes on a solid one: it was painted so
    exact: Array  # on a plateau of that very value
    flat: Array  # on a plateau with some noise


def survey(census: Census, colours: Array) -> Survey:
    spots, size = sample_spots(census), len(census.values)
    around = windows(census.places, spots, PLATEAU)
    owners = around[:, PLATEAU**2 // 2]
    is_own = around == owners[:, None]
    near = around.reshape(-1, PLATEAU, PLATEAU)[:, 1:-1, 1:-1].reshape(len(spots), -1)
    is_own_near = near == owners[:, None]
    is_solid = share_of_each(owners, is_own_near.all(1), size) >= SOLID
    partners = near[np.arange(len(spots)), is_own_near.argmin(1)]
    has_one_partner = (is_own_near | (near == partners[:, None])).all(1) & is_solid[partners]
    is_thin = share_of_each(owners, has_one_partner & (is_own_near.sum(1) > 1), size) >= THIN
    levels = colours.astype(np.uint8)[around.T]
    is_flat = (levels.max(0) - levels.min(0)).max(1) <= FLAT
    return Survey(is_solid | is_thin, share_of_each(owners, is_own.all(1), size), share_of_each(owners, is_flat, size))


def distances(colours: Array, origin: Array) -> Array:
    return np.linalg.norm(colours - origin, axis=-1)


def along(colours: Array, near: Array, far: Array) -> Array:
    """How much of `far` there is in the blend with `near` that is most like each colour."""
    span = far - near
    return (((colours - near) * span).sum(-1) / np.maximum((span * span).sum(-1), 1)).clip(0, 1)


def off_line(colours: Array, near: Array, far: Array) -> Array:
    """How far each colour is from any blend of two others."""
    return distances(colours, near + along(colours, near, far)[..., None] * (far - near))


def off_blend(colours: Array, near: Array, far: Array) -> Array:
    """The same, whether the blend was made of levels or of light."""
    middle = ((near**GAMMA + far**GAMMA) / 2) ** (1 / GAMMA)
    return np.min([off_line(colours, *ends) for ends in ((near, far), (near, middle), (middle, far))], axis=0)


def bleed(near: Array, far: Array) -> float:
    """How far JPEG may take the edge between two tones from their blends."""
    return BLEED * float(distances(far - near, (far - near).mean()))


def nearest(colours: Array, tones: Array) -> tuple[Array, Array]:
    """The nearest tone to each colour, and its distance."""
    places, gaps = np.zeros(len(colours), np.uint8), distances(colours, tones[0])
    for place, tone in enumerate(tones[1:], 1):
        gap = distances(colours, tone)
        places[gap < gaps] = place
        gaps = np.minimum(gap, gaps)
    return places, gaps


def find_tones(colours: Array, counts: Array, lie: Survey) -> Array:
    """The tones, of shape (n, 3), that have been blurred into `colours`. The search ends at one too many."""
    tones = [colours[counts.argmax()]]
    _add_plateaus(tones, colours, counts, lie)
    if len(tones) <= MOST_TONES:
        _add_strokes(tones, colours, counts, lie)
    gaps = nearest(colours, np.array(tones))[1]
    is_blank = len(tones) == 1
    painted = counts.max() / 2 if is_blank else counts[gaps <= 1].sum()
    if painted < EXACT_SHARE * counts.sum() and (is_blank or len(tones) <= MOST_TONES or lie.exact @ counts < painted):
        raise NotAGoal("it has many tones, where a goal has a few plain ones")
    return np.array(tones)


def _add_plateaus(tones: list[Array], colours: Array, counts: Array, lie: Survey) -> None:
    """The colours of areas: what a brush leaves, and an edge or ringing does not."""
    exact, flat = lie.exact * counts, lie.flat * counts
    plateaus = [exact[counts.argmax()]]
    for place in np.argsort(-exact, kind="stable")[: np.count_nonzero(exact > CHANCE)][: MOST_TONES**2]:
        gaps = distances(np.array(tones), colours[place])
        is_distinct = lie.exact[place] > SOLID and exact[place] > MUCH * plateaus[gaps.argmin()]
        if (
            gaps.min() > (FLAT if is_distinct else RINGING)
            and np.abs(tones[gaps.argmin()] - colours[place]).max() > EXACT
        ):
            tones.append(colours[place])
            plateaus.append(exact[place])
    while len(tones) <= MOST_TONES:
        left = flat * (nearest(colours, np.array(tones))[1] > RINGING)
        is_near = distances(colours, colours[left.argmax()]) <= NOISE
        if left[is_near].sum() <= max(CHANCE, SOLID * counts[is_near].sum()):
            return
        tones.append(colours[left.argmax()])


def _add_strokes(tones: list[Array], colours: Array, counts: Array, lie: Survey) -> None:
    """The colours of strokes too thin to have a plateau: those that no two of the other tones blend into."""
    gaps, off, strays = (distances(colours, tones[0]) for _ in range(3))
    known = 1
    while len(tones) <= MOST_TONES:
        for new, old in itertools.product(tones[known:], tones):
            gaps = np.minimum(gaps, distances(colours, new))
            left = np.flatnonzero(off > EXACT)
            beside = off_blend(colours[left], old, new)
            off[left] = np.minimum(off[left], beside)
            strays[left] = np.minimum(strays[left], beside - bleed(old, new))
        known = len(tones)
        is_noisy = np.count_nonzero((off > EXACT) & (gaps < NOISE * 2)) > CHANCE * known
        contrast = distances(np.array(tones), tones[0]).max()
        is_apart = gaps > APART * contrast
        is_strange = is_apart & ((strays if is_noisy else off) > (FOREIGN if contrast else NOISE))
        plain = counts * (lie.is_plain & (off > FOREIGN) & (gaps > RINGING)) * (not is_noisy and known > 1)
        if counts[is_strange].sum() > max(CHANCE * (known > 1), SOLID / 10 * counts[gaps > RINGING].sum()):
            tones.append(_peak(colours, counts * is_strange, off))
        elif plain.max() > CHANCE:
            tones.append(colours[plain.argmax()])
        else:
            return


def _peak(colours: Array, counts: Array, off: Array) -> Array:
    """The commonest of the strangest colours."""
    is_far = off >= PEAK * off[counts > 0].max()
    return colours[np.argmax(counts * is_far * off)]

"""Melodies as sound."""

import wave

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.storage.files import PathLike, replacing
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, number

RATE = 22_050


def save_melody(pitches: Array, path: PathLike, tempo: float = 200) -> None:
    """Write MIDI pitches (60 is middle C) as a WAV file of plucked notes, `tempo` of them a minute.

    Example:
        (save-melody [60 64 67 72] "arpeggio.wav")
    """
    notes = finite("the pitches", pitches, dtype=np.float64)
    if notes.ndim != 1 or not len(notes) or notes.min() < 0 or notes.max() > 127:
        raise CbrError("a melody must be one row of MIDI pitches from 0 to 127")
    time = np.arange(int(RATE * 60 / number("tempo", tempo, 1, 6000))) / RATE
    envelope = np.exp(-4 * time) * np.minimum(
        1, 200 * np.minimum(time, time[::-1])
    )  # ramps, so that notes do not click
    with replacing(path) as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, RATE, len(notes) * len(time), "NONE", ""))
        for frequency in 440 * 2 ** ((notes - 69) / 12):
            tone = sum(np.sin(2 * np.pi * frequency * k * time) / k**2 for k in (1, 2, 3) if frequency * k < RATE / 2)
            sound.writeframesraw((tone * envelope * 20_000).astype(np.int16).tobytes())

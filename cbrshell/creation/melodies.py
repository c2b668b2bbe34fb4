"""Melodies as sound."""

import struct
import wave

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.storage.files import PathLike, replacing
from cbrshell.storage.names import check_name, suffix_of
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, number

RATE = 22_050
WAV, MIDI = (".wav",), (".mid", ".midi")
MAX_SAMPLES = 2**31 - 32  # a WAV file gives its length in 32 bits
TICKS, VELOCITY = 96, 80  # of each MIDI note
SLOWEST_MIDI = 4  # notes a minute: a beat's microseconds must fit in three bytes


def _write_wav(notes: Array, path: PathLike, tempo: float) -> None:
    time = np.arange(int(RATE * 60 / tempo)) / RATE
    if len(notes) * len(time) > MAX_SAMPLES:
        raise CbrError(f"cannot write {path}: a WAV file holds at most {MAX_SAMPLES // RATE // 3600} hours")
    ramps = np.minimum(1, 200 * np.minimum(time, time[::-1]))  # so that notes do not click
    envelope = np.exp(-4 * time) * ramps
    with replacing(path) as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, RATE, len(notes) * len(time), "NONE", ""))
        for frequency in 440 * 2 ** ((notes - 69) / 12):
            tone = sum(np.sin(2 * np.pi * frequency * k * time) / k**2 for k in (1, 2, 3) if frequency * k < RATE / 2)
            sound.writeframesraw((tone * envelope * 20_000).astype(np.int16).tobytes())


def _write_midi(notes: Array, path: PathLike, tempo: float) -> None:
    """A Standard MIDI File of one track, with a note to each beat. Each event follows the ticks that it waits."""
    if (notes % 1).any():
        raise CbrError(f"cannot write {path}: MIDI holds whole pitches only; round them, or name a .wav")
    beat = round(60e6 / number("a MIDI file's tempo", tempo, SLOWEST_MIDI))
    set_tempo, note_on, note_off, end = b"\x00\xff\x51\x03" + beat.to_bytes(3), 0x90, 0x80, b"\x00\xff\x2f\x00"
    played = (bytes([0, note_on, pitch, VELOCITY, TICKS, note_off, pitch, 0]) for pitch in map(int, notes))
    track = b"".join([set_tempo, *played, end])
    with replacing(path) as file:
        file.write(struct.pack(">4sI3H4sI", b"MThd", 6, 0, 1, TICKS, b"MTrk", len(track)) + track)


def save_melody(pitches: Array, path: PathLike, tempo: float = 200) -> None:
    """Write MIDI pitches (60 is middle C), `tempo` of them a minute, as plucked notes in a .wav, or as a .mid.

    Example:
        (save-melody [60 64 67 72] "arpeggio.wav")
    """
    check_name(path, "a melody", WAV + MIDI)
    notes = finite("the pitches", pitches, dtype=np.float64)
    if notes.ndim != 1 or not len(notes) or notes.min() < 0 or notes.max() > 127:
        raise CbrError("a melody must be one row of MIDI pitches from 0 to 127")
    (_write_midi if suffix_of(path) in MIDI else _write_wav)(notes, path, number("tempo", tempo, 1, 6000))

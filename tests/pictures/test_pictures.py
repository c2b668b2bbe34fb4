import base64
from pathlib import Path

import matplotlib.style
import numpy as np
import pytest

import cbrshell as c
from cbrshell.jobs.table import Table
from cbrshell.pictures.panels import Panel, panels
from cbrshell.pictures.terminal import as_text, inline
from tests.helpers import hy
from tests.make_golden import one_of_each


def test_everything_draws_in_files_and_in_text(single):
    things = one_of_each()
    values = [things[kind] for kind in ("patterns", "backprop-net", "unit-rbf", "matrix", "rules")]
    values += [
        single,
        c.uniform(9),
        [1, np.nan, 3],
        c.uniform(9, 2),
        c.uniform(1, 1),
        c.uniform(4, 6, 6),
        c.uniform(5, 5, 3),
    ]
    values += [c.doodle(np.zeros((2, 5))), {r"$\nonsense$": np.zeros(3)}, c.sheet(c.uniform(3, 5))]
    values += [Table([{"a": a, "seed": s, "result": s} for a in "xy" for s in (0, 1)], ["a", "seed"])]
    c.show(*values, to="all.pdf")
    assert Path("all.pdf").read_bytes().startswith(b"%PDF")
    assert all("▀" in as_text(panels(value)) for value in values)


def bowl(sign):
    return sign * np.linspace(-1, 1, 30) ** 2


# Each gives values that differ only in their data: titles, ranges and so axes are the same for either sign.
MIRRORED = {
    "curve": lambda sign: np.linspace(-1, 1, 30) ** 3 * sign,
    "dots": lambda sign: np.linspace(-1, 1, 30)[:, None] * (1, sign),
    "image": lambda sign: np.tri(20)[::sign],
    "graphs": lambda sign: c.sheet([bowl(sign), -bowl(sign)]),
    "channels": lambda sign: c.sheet(np.dstack([[bowl(1)] * 2, [bowl(sign)] * 2])),
    "images": lambda sign: c.sheet([np.tri(20)[::sign]] * 2),
    "doodles": lambda sign: c.doodle(bowl(sign)),
    "surface": lambda sign: Panel(surface=np.tri(20)[::sign]),
    "table": lambda sign: Table([{"a": a, "result": sign * (a - 1)} for a in range(3)], ["a"]),
}


@pytest.mark.parametrize("kind", MIRRORED)
def test_a_picture_shows_its_data(kind):
    pictures = []
    for sign in (1, -1):
        c.show(MIRRORED[kind](sign), to="x.png")
        pictures.append(c.load_image("x.png", grey=True).astype(int))
    assert (abs(pictures[0] - pictures[1]) > 40).sum() > 500
    assert as_text(panels(MIRRORED[kind](1))) != as_text(panels(MIRRORED[kind](-1)))


def test_a_rising_curve_is_drawn_rising():
    c.show(np.arange(10.0), to="x.png")
    down, across = np.nonzero(np.ptp(c.load_image("x.png"), axis=2) > 60)  # all else is grey
    assert np.corrcoef(across, down)[0, 1] < -0.99


def test_with_no_terminal_each_picture_gets_a_new_file(capsys):
    Path("cbrshell-1.png").write_text("earlier")
    c.show(np.array([[True, False]]))
    assert (
        capsys.readouterr().out.strip().endswith("cbrshell-2.png") and Path("cbrshell-1.png").read_text() == "earlier"
    )
    picture = c.load_image("cbrshell-2.png", grey=True)
    assert picture[len(picture) // 2, 250] == 0 and picture[len(picture) // 2, -250] == 255  # the foreground is black


def test_creations_that_failed_are_marked():
    with pytest.warns(UserWarning):
        made = c.create(c.backprop_net([5, 1]), n=2, target=7)
    assert "1!" in as_text(panels(made)) and "2!" in as_text(panels(c.doodle(made)))


def test_what_cannot_be_drawn_is_named():
    with pytest.raises(c.CbrError, match="how to draw str"):
        c.show("text")


def test_the_users_matplotlib_settings_change_no_picture_and_stay():
    values = np.tri(20), np.arange(9.0), c.sheet([np.tri(20)] * 2)
    c.show(*values, to="plain.png")
    theirs = {"image.origin": "lower", "savefig.dpi": 30, "savefig.bbox": "tight", "text.usetex": True, "font.size": 30}
    with matplotlib.style.context(["dark_background", theirs]):
        c.show(*values, to="styled.png")
        assert matplotlib.rcParams["image.origin"] == "lower"
    assert Path("styled.png").read_bytes() == Path("plain.png").read_bytes()


def test_neither_does_an_rc_file_nor_a_backend_that_is_not_installed(monkeypatch):
    c.show(np.tri(20), to="plain.png")
    Path("matplotlibrc").write_text("image.origin: lower\nfigure.facecolor: red\n")
    monkeypatch.setenv("MPLBACKEND", "not-installed")
    assert hy('(show (np.tri 20) :to "x.png") (print (hy.I.os.getenv "MPLBACKEND"))') == "not-installed"
    assert Path("x.png").read_bytes() == Path("plain.png").read_bytes()


def test_a_picture_has_the_format_of_its_name_or_is_refused_first():
    marks = {"PNG": b"\x89PNG", "svg": b"<svg", "jpg": b"JFIF", "webp": b"WEBP", "tif": b"II*\0", "eps": b"EPSF"}
    for suffix, mark in marks.items():
        c.show(np.tri(2), to=f"x.{suffix}")
        assert mark in Path(f"x.{suffix}").read_bytes()[:300]
    for name in ("x.gif", "x.json", "x"):
        with pytest.raises(c.CbrError, match="must end in"):
            c.show("what cannot be drawn", to=name)


def test_a_large_picture_fits_in_one_of_iterms_escapes():
    image = (c.uniform(800, 800, 3) * 128).astype(np.uint8)
    image[:400] += 127
    c.save_image(image, "large.png")
    escape = inline(Path("large.png").read_bytes(), "iterm")
    Path("shown.png").write_bytes(base64.b64decode(escape.split(":")[1][:-1]))
    shown = c.load_image("shown.png")
    assert len(escape) < 2**20 < Path("large.png").stat().st_size
    assert len(shown) > 400 and shown[:100].mean() - shown[-100:].mean() > 120

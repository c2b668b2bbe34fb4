"""Pictures in a terminal: inline where it can, and otherwise in half-blocks, with titles and numbers as real text."""

import base64
import io
import os
import shutil

import numpy as np

from cbrshell.images.formats.pillow import Image
from cbrshell.pictures.layout import cell_label, fitted, grid
from cbrshell.pictures.panels import Panel, as_displayable
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

ImageDraw = deferred("PIL.ImageDraw")

COLOURS = (
    (40, 40, 40),
    (31, 90, 170),
    (230, 110, 20),
    (40, 140, 60),
    (200, 40, 40),
    (130, 80, 170),
)
# iTerm2 drops an escape sequence of over 1 MiB, base 64 included. Only its newer versions take one in pieces.
ITERM_BYTES = 780_000
_FINE = 4  # lines are drawn this much larger and reduced, which smooths them


def wants_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def inline_protocol() -> str | None:
    """The terminal's own way of showing a PNG. Multiplexers pass none through, though they inherit its variables."""
    term, program = os.environ.get("TERM", ""), os.environ.get("TERM_PROGRAM", "")
    if "TMUX" in os.environ or term.startswith(("screen", "tmux")):
        return None
    if "kitty" in term or "ghostty" in term or "KITTY_WINDOW_ID" in os.environ:
        return "kitty"
    return "iterm" if program in ("iTerm.app", "WezTerm") or os.environ.get("LC_TERMINAL") == "iTerm2" else None


def _no_larger(png: bytes, most: int) -> bytes:
    """The picture with few enough pixels to fit in `most` bytes. The terminal scales it to the same width."""
    whole, scale = png, 1.0
    while len(png) > most:
        scale *= 0.95 * (most / len(png)) ** 0.5
        picture, file = Image.open(io.BytesIO(whole)).convert("RGB"), io.BytesIO()
        picture.resize([max(1, int(side * scale)) for side in picture.size], Image.LANCZOS).save(file, "PNG")
        png = file.getvalue()
    return png


def inline(png: bytes, protocol: str) -> str:
    columns = min(shutil.get_terminal_size().columns, int.from_bytes(png[16:20], "big") // 11 + 1)
    if protocol == "iterm":
        png = _no_larger(png, ITERM_BYTES)
        return f"\x1b]1337;File=inline=1;size={len(png)};width={columns}:{base64.b64encode(png).decode()}\a"
    text = base64.b64encode(png).decode()
    opening = f"a=T,f=100,q=2,c={columns},"
    return "".join(
        f"\x1b_G{'' if at else opening}m={int(at + 4096 < len(text))};{text[at : at + 4096]}\x1b\\"
        for at in range(0, len(text), 4096)
    )


def _colour_code(rgb: list[int], is_true_colour: bool) -> str:
    if is_true_colour:
        return "2;{};{};{}".format(*rgb)
    if max(rgb) - min(rgb) < 16:  # the 256-colour palette has a finer ramp of greys
        level = sum(rgb) // 3
        return f"5;{16 if level < 4 else 231 if level > 246 else 232 + min((level - 3) // 10, 23)}"
    red, green, blue = (0 if value < 48 else max(1, (value - 35) // 40) for value in rgb)
    return f"5;{16 + 36 * red + 6 * green + blue}"


def _half_blocks(pixels: Array) -> list[str]:
    """Each character shows two pixels, one above the other."""
    pairs = [zip(pixels[row].tolist(), pixels[row + 1].tolist(), strict=True) for row in range(0, len(pixels) - 1, 2)]
    if not wants_colour():
        return ["".join(" ▄▀█"[2 * (sum(top) < 480) + (sum(low) < 480)] for top, low in line) for line in pairs]
    exact = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    return [
        "".join(f"\x1b[38;{_colour_code(top, exact)};48;{_colour_code(low, exact)}m▀" for top, low in line) + "\x1b[0m"
        for line in pairs
    ]


def _image_lines(image: Array, width: int, height: int) -> list[str]:
    scale = min(width / image.shape[1], height / image.shape[0])
    size = max(1, round(image.shape[1] * scale)), max(2, round(image.shape[0] * scale / 2) * 2)
    picture = Image.fromarray(np.ascontiguousarray(image)).resize(size, Image.BOX).convert("RGB")
    return [line + " " * (width - size[0]) for line in _half_blocks(np.asarray(picture))]


def _path_lines(paths: list[Array], width: int, height: int, dots: bool = False) -> list[str]:
    canvas = Image.new("RGB", (width * _FINE, height * _FINE), "white")
    pen = ImageDraw.Draw(canvas)
    for index, path in enumerate(paths):
        good = path[np.isfinite(path).all(1)]
        points = ((good * (1, -1) + (0, 1)) * (width - 1, height - 1) + 0.5) * _FINE
        colour = COLOURS[index % len(COLOURS)]
        if dots or len(points) == 1:
            for point in np.unique(points.astype(int), axis=0).tolist():
                pen.circle(point, _FINE * 0.6, colour)
        else:
            pen.line(points.ravel().tolist(), colour, _FINE)
    return _half_blocks(np.asarray(canvas.reduce(_FINE)))


def _curve_lines(panel: Panel, width: int, height: int) -> list[str]:
    paths = [np.column_stack(series[:2]).astype(float) for series in panel.curves]
    points = np.concatenate([*paths, np.zeros((0, 2))])
    points = points[np.isfinite(points).all(1)]
    if not len(points):
        return [_fit("nothing finite to draw", width)]
    ranges = [f"{low:.4g} to {high:.4g}" for low, high in zip(points.min(0), points.max(0), strict=True)]
    if panel.style == "log":
        for path in (*paths, points):
            path[:, 1] = np.log(path[:, 1])
    low, extent = points.min(0), np.ptp(points, axis=0)
    lines = _path_lines(
        [(path - low) / (extent + (extent == 0)) for path in paths], width, height, panel.style == "dots"
    )
    notes = [f"{panel.axes[1] or 'y'}: {ranges[1]}", f"{panel.axes[0] or 'x'}: {' '.join(panel.ticks) or ranges[0]}"]
    names = zip(("black", "blue", "orange", "green", "red", "purple"), panel.curves, strict=False)
    notes += filter(None, [", ".join(f"{colour} {series.label}" for colour, series in names if series.label)])
    return lines + [_fit(note, width) for note in notes]


def _sheet_lines(panel: Panel, width: int, height: int) -> list[str]:
    columns = min(len(panel.sheet), max(grid(len(panel.sheet))[1], width // 24), max(width // 14, 1))
    side = max(2, min(width // columns - 1, height) // 2 * 2)
    blocks = [
        [_fit(cell_label(index, panel.failed), side)]
        + (
            _image_lines(cell, side, side)
            if panel.style == "images"
            else _path_lines(fitted(cell, panel.style), side, side)
        )
        for index, cell in enumerate(panel.sheet)
    ]
    return [line + " " * (width - (side + 1) * columns + 1) for line in _side_by_side(blocks, columns, side)]


def _fit(text: str, width: int) -> str:
    return "".join(character if character.isprintable() else " " for character in text)[:width].ljust(width)


def _side_by_side(blocks: list[list[str]], columns: int, width: int) -> list[str]:
    lines = []
    for first in range(0, len(blocks), columns):
        row = (blocks[first : first + columns] + [[]] * columns)[:columns]
        for at in range(max(map(len, row))):
            lines.append(" ".join(block[at] if at < len(block) else " " * width for block in row))
    return lines


def as_text(panels: list[Panel], columns: int | None = None, title: str = "") -> str:
    """The panels in half-blocks, no wider than the terminal."""
    room, rows = shutil.get_terminal_size()
    columns = max(1, min(columns or grid(len(panels), 4)[1], len(panels), room // 26))
    width, height = max(4, min((room - 1) // columns - 1, 120)), max(8, 2 * (rows - 5))
    blocks = []
    for panel in panels:
        if panel.sheet:
            body = _sheet_lines(panel, width, height)
        elif panel.image is not None:
            body = _image_lines(panel.image, width, height) + [
                _fit(f"{way} {text}", width) for way, text in zip("→↓", panel.axes, strict=True) if text
            ]
        elif panel.surface is not None:
            body = _image_lines(as_displayable(panel.surface.T), width, height)
        else:
            body = _curve_lines(panel, width, min(height, max(width // 4 * 2, 8), 32))
        blocks.append([_fit(panel.title, width)] * bool(panel.title) + body)
    return "\n".join(
        line.rstrip() for line in [_fit(title, room)] * bool(title) + _side_by_side(blocks, columns, width)
    )

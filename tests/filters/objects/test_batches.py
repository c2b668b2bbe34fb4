"""Batches that measure: their tables, verdicts, pictures and report, and how they go on."""

import os
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import measure, segmentation

import cbrshell as c
from cbrshell.cli.main import _dispatch
from cbrshell.filters.applying import election
from cbrshell.filters.batches.plan import stamp
from cbrshell.filters.filter import Filter
from cbrshell.filters.objects import digits
from cbrshell.filters.objects.table_files import _as_text

from .scenes import BLUE, RED, dark_filter, ellipses, photograph, rows, three_classes

LABELS = ellipses((40, 60), (12, 12, 8), (40, 30, 3)) + 2 * ellipses((40, 60), (45, 10, 6))
IMAGE, EMPTY = photograph(LABELS), photograph(0 * LABELS)


@pytest.fixture
def files():
    c.save_image(IMAGE, "a.png"), c.save_image(EMPTY, "empty.png"), c.save(dark_filter(), "f.json")
    Path("cut.png").write_bytes(b"no image")


def apply(*words):
    return _dispatch(None, ["apply", "f.json", *words, "-o", "out"])


@pytest.mark.parametrize("make", [dark_filter, three_classes])
def test_the_table_is_that_of_the_mask_though_objects_cross_tiles(make, monkeypatch):
    monkeypatch.setattr(election, "TILE", 16)
    f, image = make(), c.blur(c.uniform(40, 50, high=256).astype(np.uint8), 3) - np.uint8(30 * (make is three_classes))
    c.save_image(image, "a.png")
    c.apply_to_files(f, "a.png", "out", threshold=0.45, objects="out/t.tsv", instances=True)
    mask, table = f(image, 0.45), rows("out/t.tsv", delimiter="\t")
    np.testing.assert_array_equal(Image.open("out/a.png"), f.paint.apply(mask))
    np.testing.assert_array_equal(tifffile.imread("out/a-objects.tif"), measure.label(np.asarray(mask)))
    assert list(table[0])[:6] == ["image", "class", "object", "area", "x", "y"] and len(table) > 5
    for row, expected in zip(table, c.objects(mask, image, f.scores(image)), strict=True):
        assert row["image"] == "a.png" and row["on_border"] == str(expected.pop("on_border"))
        for name in expected.keys() - {"image", "class"}:
            assert float(row[name]) == pytest.approx(expected[name], abs=4e-4, rel=1e-6), name


def test_numbers_of_any_size_are_written_to_nine_digits():
    rng = np.random.default_rng(0)
    edges = [0, 1, -1, 0.1, 1e-4, 0.99999999996, 999999999.7, 1e9, 250_000_000, -3e38, 1e-45]
    values = np.append(edges, rng.normal(size=999) * 10.0 ** rng.integers(-12, 14, 999))
    text = _as_text(values[:, None], np.array([False]), [b"word"], ",").tobytes().decode().split("\r\n")
    assert text[:5] == ["0", "1", "-1", "0.1", "0.0001"] and max(map(len, text)) <= digits.LONGEST
    np.testing.assert_allclose([*map(float, text[:-1])], values, rtol=5.1e-9)


def test_the_summary_has_every_slice_and_file_and_sizes_in_their_own_units(files):
    given = {"axes": "ZYX", "unit": "um"}
    tifffile.imwrite("z.tif", np.stack([EMPTY, IMAGE]), imagej=True, resolution=(2, 2), metadata=given)
    f = three_classes(["none", "pore", "big grain"])
    options = {"objects": "t.csv", "summary": "s.csv", "fail_if": "big grain count > 0", "overlay": True}
    c.apply_to_files(f, ["cut.png", "empty.png", "z.tif", "a.png"], "out", instances=True, **options)
    assert [[row[name] for name in ("image", "slice", "verdict", "count pore")] for row in rows("s.csv")] == [
        ["cut.png", "", "error", ""], ["empty.png", "1", "pass", "0"], ["z.tif", "1", "pass", "0"],
        ["z.tif", "2", "fail", "2"], ["a.png", "1", "fail", "2"],
    ]  # fmt: skip
    assert float(rows("s.csv")[-1]["share big grain"]) == pytest.approx((LABELS == 2).mean())
    first, *_, last = rows("t.csv")
    assert (first["slice"], first["unit"], float(first["physical_area"])) == ("2", "µm", int(first["area"]) / 4)
    assert last["physical_area"] == last["unit"] == ""
    np.testing.assert_array_equal(tifffile.imread("out/z-objects.tif"), [0 * LABELS, measure.label(LABELS)])
    outlines = segmentation.find_boundaries(LABELS, mode="inner")[..., None]
    expected = np.where(outlines, np.array([RED, RED, BLUE])[LABELS, :3], IMAGE[..., None])
    np.testing.assert_array_equal(Image.open("out/a-overlay.png"), expected)
    np.testing.assert_array_equal(tifffile.imread("out/z-overlay.tif")[1], expected)


def test_sixteen_deep_channels_are_measured_and_drawn():
    cells = np.arange(256)[:, None].repeat(256, 1)
    lookups = c.make_filter(lambda image: c.lookup(c.channel(image, 16), c.channel(image, 16), cells)).lookups
    image = np.dstack([EMPTY] * 15 + [IMAGE]) * np.uint16(257)
    c.save_image(image, "a.tif")
    assert not c.apply_to_files(
        Filter(lookups), "a.tif", "out", objects="t.csv", overlay=True, report="r.html"
    ).problems
    assert [(row["mean_1"], row["mean_16"]) for row in rows("t.csv")] == [("61680", "5140")] * 2


def test_the_status_tells_a_failing_image_from_an_unreadable_one(files, capsys):
    largest = int(ellipses((40, 60), (12, 12, 8)).sum())
    assert apply("a.png", "empty.png", "--fail-if", f"area > {largest}") == 0
    assert apply("a.png", "empty.png", "--fail-if", "count > 9", "--fail-if", f"area>={largest}") == 3
    assert f"a.png fails: area>={largest} ({largest})" in capsys.readouterr().out
    assert apply("a.png", "cut.png", "--fail-if", "area > 1") == 1
    assert apply("empty.png", "--fail-if", "physical_area > 1") == 1 and "--pixel-size" in capsys.readouterr().err
    assert apply("a.png", "--fail-if", "physical_area < 0.3", "--pixel-size", "0.1mm") == 3
    assert apply("a.png", "--fail-if", "area < 50", "--min-area", "50") == 0
    assert np.count_nonzero(c.load_image("out/a.png") == 0) == largest


def test_one_rule_is_not_applied_to_two_units():
    for name, unit in (("a.tif", "um"), ("b.tif", "mm")):
        tifffile.imwrite(name, IMAGE, imagej=True, resolution=(2, 2), metadata={"unit": unit})
    outcome = c.apply_to_files(dark_filter(), ["a.tif", "b.tif"], "out", fail_if="physical-area > 1")
    assert [row["verdict"] for row in outcome.summary] == ["fail", "error"] and "unit" in outcome.problems[0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--fail-if", "area"], "in quotes"),
        (["--fail-if", "aera > 3"], "did you mean area"),
        (["--fail-if", "dog area > 3"], "no class"),
        (["--fail-if", "share > 5"], "0.05"),
        (["--objects", "t.xlsx"], "spreadsheet"),
        (["--objects", "t.csv", "--summary", "./t.csv"], "different"),
        (["--summary", "mine.csv"], "--force"),
        (["--report", "a.png", "--force"], "inputs"),
        (["--objects", "f.json", "--force"], "inputs"),
    ],
)
def test_bad_options_are_refused_before_the_work(files, words, cause):
    Path("mine.csv").write_text("my,notes")
    with pytest.raises(c.CbrError, match=cause):
        apply("a.png", *words)
    assert not Path("out/a.png").exists()


def test_a_batch_redoes_only_what_has_changed_and_its_tables_are_whole(files):
    names, f = ["a.png", "b.png", "c.png"], dark_filter()
    c.save_image(IMAGE, "b.png"), c.save_image(IMAGE, "c.png")

    def redone(filter=f, **options):
        before = [stamp(f"out/{name}") for name in names]
        c.apply_to_files(filter, names, "out", objects="t.csv", summary="s.csv", **options)
        return "".join(name[0] for name, old in zip(names, before, strict=True) if stamp(f"out/{name}") != old)

    assert redone(images=2) == "ab" and rows("s.csv")[2]["error"] == "not run"
    assert redone() == "c" and [row["image"] for row in rows("t.csv")] == sorted(names * 2)
    c.save_image(EMPTY, "b.png")
    assert redone(fail_if="count > 0") == "b" and [row["count"] for row in rows("s.csv")] == ["2", "0", "2"]
    for record in Path("out/.cbrshell-batch").iterdir():
        record.write_bytes(record.read_bytes()[:-9])  # as a kill leaves it
    assert [redone(), redone(), redone(dark_filter(threshold=0.4)), redone(split=True)] == ["abc", "", "abc", "abc"]


def test_overlays_are_not_taken_for_inputs():
    os.mkdir("scans"), c.save_image(IMAGE, "scans/a.bmp")
    for _ in range(2):
        assert len(c.apply_to_files(dark_filter(), "scans", "scans", overlay=True, instances=True).written) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_names_stay_text_and_the_report_is_in_order_of_doubt():
    sure, doubtful, odd = '=1+2,"%s".png', "<img src=x onerror=alert(1)>.png", os.fsdecode(b"\xff.png")
    c.save_image(IMAGE, sure), c.save_image(np.full_like(IMAGE, 127), doubtful), c.save_image(EMPTY, odd)
    f = dark_filter(paint=c.filters.filter.Paint(names=["none", "@<script>"]))
    for _ in range(2):
        options = {"objects": "t.csv", "summary": "s.csv", "report": "r.html", "fail_if": "@<script> area > 1"}
        c.apply_to_files(f, [sure, doubtful, odd, "<b>gone.png"], "out", **options)
    assert [rows("t.csv")[0][name] for name in ("image", "class")] == ["'" + sure, "'@<script>"]
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(Path("r.html").read_text("utf-8"))
    assert [dict(values)["src"][:16] for tag, values in tags if tag in ("img", "script")] == ["data:image/jpeg;"] * 3
    assert texts.index("<b>gone.png") < texts.index(doubtful) < texts.index(sure) < texts.index("\\udcff.png")

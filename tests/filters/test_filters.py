import json
from pathlib import Path

import numpy as np
import pytest
from hy import eval as hy_eval

import cbrshell as c
from cbrshell.dsl.syntax import source_form
from cbrshell.filters import trees
from cbrshell.filters.operations.registry import OPERATIONS
from cbrshell.images.scaling import Scaling
from cbrshell.storage import documents
from tests.filters.shared import X, Y, noise, using_every_operation
from tests.helpers import hy


def test_lookup_and_its_matrix_equal_the_papers_definition():
    first, second, goal = noise(40, 40) // 32, noise(40, 40) // 16, c.uniform(40, 40) > 0.5
    matrix = c.derive_matrix(first, second, goal)
    for x, y in np.ndindex(10, 18):
        classes = goal[(first == x) & (second == y)]
        assert matrix.pixels[x, y] == (127 if not len(classes) else 0 if classes.mean() > 0.5 else 255)
    np.testing.assert_array_equal(c.lookup(first, second, matrix), matrix.pixels[first, second] == 0)


def test_tiles_give_the_pixels_of_the_whole(monkeypatch):
    image = noise(330, 290, 3)
    monkeypatch.setattr("cbrshell.filters.applying.election.TILE", 50)
    np.testing.assert_array_equal(c.make_filter(using_every_operation)(image), using_every_operation(image))


def test_source_evaluates_to_the_same_pixels(single, committee, unseen):
    deep = single.changed(scaling=type(single.scaling)("16-bit", 100, 4000), threshold=0.3)
    c.save([[single, unseen[0]], [committee, unseen[0]], [deep, unseen[0] * np.uint16(15)]], "all.json")
    code = """(for [[g image] (load "all.json")]
                (print (np.array-equal (hy.eval (source g)) (g image)) (np.array-equal (hy.eval (hy.read (str (source g)))) (g image))))"""
    assert hy(code).split() == ["True"] * 6


def test_scores_and_thresholds_agree(committee, unseen):
    scores = c.scores(committee, unseen[0])
    for threshold in (0.2, 0.5, 0.9):
        np.testing.assert_array_equal(committee(unseen[0], threshold), scores > threshold)
    assert committee(unseen[0], 0.2).sum() > committee(unseen[0], 0.9).sum()


def test_limits_on_trees():
    deep = trees.IMAGE
    for _ in range(17):
        deep = ("invert", 0, deep)
    with pytest.raises(c.CbrError, match="at most 16"):
        trees.check_tree(deep)
    for size, message in ((4, "odd"), (1001, "from 3 to 255")):
        with pytest.raises(c.CbrError, match=message):
            c.blur(noise(5, 5), size)


def test_a_long_single_row_is_tiled_along_its_length():
    row = noise(1, 3000)
    one = c.make_filter(lambda image: c.lookup(image, image, X + 0 * Y > 99))
    np.testing.assert_array_equal(one(row), row > 99)


@pytest.mark.parametrize(
    ("scaling", "factor"), [(Scaling("16-bit", 0, 65535), np.uint8(1)), (Scaling("float", 0, 255), np.float32(1 / 255))]
)
def test_source_converts_other_depths_as_the_filter_does(scaling, factor):
    image, one = noise(20, 20), c.make_filter(lambda image: c.lookup(image, image, X + 0 * Y > 99), scaling)
    names = vars(c) | {"f": one, "image": image * factor}
    np.testing.assert_array_equal(hy_eval(source_form(one, "f"), names), image > 99)


def test_a_filter_refuses_another_definition_of_its_operation(monkeypatch):
    monkeypatch.setitem(
        OPERATIONS, "lift", OPERATIONS["invert"]._replace(built_in=False)
    )  # so that it is removed afterwards
    lift, image = c.add_operation("lift", lambda image: image // 2 + 100), noise(20, 20)
    one = c.make_filter(lambda image: c.lookup(lift(image), image, X + 0 * Y > 150))
    c.save(one, "f.json")
    c.add_operation("lift", lambda image: np.minimum(image // 2 + 100, 226))
    for use in (lambda: c.load("f.json"), lambda: one(image), lambda: c.fuse(one)):
        with pytest.raises(c.CbrError, match="another definition of the operation lift"):
            use()
    c.add_operation("lift", lambda pixels: 100 + (pixels >> 1))  # other code, with the same results
    np.testing.assert_array_equal(c.load("f.json")(image), image > 101)


def test_the_path_that_an_early_filter_noted_is_not_passed_on(single):
    data = documents.encode(single)
    data["provenance"] = [{"job": "learn", "image": "../patient-name/scan.png"}]
    Path("old.json").write_text(
        json.dumps(documents.header("filter") | {"sha256": documents.digest(data), "value": data})
    )
    old = c.load("old.json")
    c.save([c.fuse(old), c.rules(old)], "new.json")
    assert old.provenance == ({"job": "learn"},) and "patient" not in Path("new.json").read_text()


def test_a_filters_threshold_can_be_set_but_not_misspelt(single):
    one = single.changed()
    one.threshold = 0.25
    assert one.data()["threshold"] == 0.25
    with pytest.raises(c.CbrError, match="did you mean threshold"):
        one.treshold = 0.3


def test_levels_that_single_precision_would_merge_are_refused(page):
    with pytest.raises(c.CbrError, match="too close"):
        c.evolve(page[0] + 1e9, page[1])

from pathlib import Path

import numpy as np
from PIL import Image

import cbrshell as c
from tests.filters.shared import noise
from tests.helpers import cli

QUICK = "--generations", 2, "--lookups", 1


def test_folders_of_palette_goals_give_palette_masks_and_leave_no_path():
    labels = (c.uniform(6, 6, high=3).astype(np.uint8) * (c.uniform(6, 6) < 0.7)).repeat(20, 0).repeat(20, 1)
    Path("patient-name").mkdir(), Path("goals").mkdir()
    for name, turned in (("s1", labels), ("s10", labels.T), ("s2", labels)):
        c.save(np.array([30, 120, 220], np.uint8)[turned] + noise(120, 120) // 32, f"patient-name/{name}.png")
        goal = Image.fromarray(turned)
        goal.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
        if name != "s2":
            goal.save(f"goals/{name}_mask.png")
    done = cli("learn", "patient-name", "goals", "-o", "f.json", *QUICK)
    assert "3 classes" in done.stderr and "left out" in done.stderr and "s2.png" in done.stderr
    assert "patient" not in Path("f.json").read_text()
    c.apply_to_files(c.load("f.json"), ["patient-name"], "masks")
    mask = Image.open("masks/s2.png")
    assert mask.getpalette()[:9] == goal.getpalette()[:9] and np.mean(np.asarray(mask) == labels) > 0.97
    assert "gone.png" in cli("explain", "f.json", "gone.png", status=1).stderr


def test_learning_nothing_fails_and_spares_the_filter_that_is_there(single):
    c.save(single, "f.json"), c.save(noise(100, 100), "in.png"), c.save(c.uniform(100, 100) < 0.2, "goal.png")
    before = Path("f.json").read_bytes()
    done = cli("learn", "in.png", "goal.png", "-o", "f.json", *QUICK, status=1)
    assert done.stderr.count("found nothing useful") == 1 and Path("f.json").read_bytes() == before

import subprocess
import sys
from pathlib import Path

import numpy as np

import cbrshell as c
from tests.filters.shared import noise, using_every_operation


def test_export_gives_the_same_pixels_with_numpy_and_opencv_alone(committee, unseen):
    for one, image in ((c.make_filter(using_every_operation), noise(90, 80, 3)), (committee, unseen[0])):
        c.export_filter(one, "exported.py")
        c.save_image(image, "in.png")
        assert (
            "import cbrshell" not in Path("exported.py").read_text()
            and "from cbrshell" not in Path("exported.py").read_text()
        )
        subprocess.run([sys.executable, "exported.py", "in.png", "out.png"], check=True)
        np.testing.assert_array_equal(c.load_image("out.png") == 0, one(image))

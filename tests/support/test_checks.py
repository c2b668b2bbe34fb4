import math

import pytest

from cbrshell import CbrError
from cbrshell.support.checks import choice, finite, number, whole


def test_good_values_come_back_plain():
    assert repr([whole("n", 1e4), number("rate", 1), choice("way", ":a_b", ["a-b"])]) == "[10000, 1.0, 'a-b']"


@pytest.mark.parametrize(
    ("check", "value", "limits"),
    [
        *((whole, value, (1, 9)) for value in (1.5, 0, 10, True, "3", math.nan)),
        *((number, value, (0,)) for value in (-1, math.inf, "3")),
        *((finite, value, ((2,),)) for value in ([1, math.nan], [1], [[1], [1, 2]])),
        (choice, "c", (["a", "b"],)),
    ],
)
def test_a_bad_value_is_refused_by_name(check, value, limits):
    with pytest.raises(CbrError, match="^the size must"):
        check("the size", value, *limits)

import pytest

from cbrshell.support.threads import spread


def test_spread_keeps_order_and_passes_on_errors():
    assert spread(lambda x: x * x, range(200)) == [x * x for x in range(200)]
    with pytest.raises(ZeroDivisionError):
        spread(lambda x: 1 // (x - 150), range(200))

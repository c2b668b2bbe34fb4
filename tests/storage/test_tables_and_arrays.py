from pathlib import Path

import numpy as np
import pytest

import cbrshell as c

NAMES, VALUES = ["größe", "price, net", "n"], [[1.5, -20.25, 3], [2, 1000, 4]]
CLEAN = 'größe,"price, net",n\n1.5,-20.25,3\n2,1000,4\n'
SAVED_AS = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "German": "größe;price, net;n\n1,5;-20,25;3\n2;1000;4\n",
    "tabs": "größe\tprice, net\tn\n1.5\t-20.25\t3\n2\t1e3\t4",
    "title and gaps": "Prices,,\n,,\n" + CLEAN.replace(",3\n", ",3,\n\n") + ",,\n",
    "typed": 'größe, "price, net", n\n 1.5 , \N{MINUS SIGN}20.25, "3"\n2., +1000, 4\n',
}


def loaded(text, encoding="utf-8"):
    Path("x.csv").write_bytes(text.encode(encoding))
    return c.load("x.csv")


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(way):
    table = loaded(SAVED_AS[way])
    assert (table.columns, table.tolist()) == (NAMES, VALUES)


def test_a_table_needs_no_header_and_whole_numbers_stay_whole():
    table = loaded("1,2\n3,4\n")
    assert (table.columns, table.tolist(), table.dtype.kind) == (None, [[1, 2], [3, 4]], "i")
    assert loaded("0,1,2\n5,6,7\n").columns == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n\n3,x\n", r"row 4, column 2 \(b\) holds 'x'"),
        ("a,b\n1,2\n,4\n", r"row 3, column 1 \(a\) is empty"),
        ("a,b\n1,2\n3\n", r"row 3, column 2 \(b\) is empty"),
        ("a,b\n1,2\n3,4,5\n", "row 3 has 3 cells"),
        ("1,x,3\n4,5,6\n", "row 1, column 2 holds 'x'"),
        ("a,b\n1,nan\n", "row 2, column 2"),
        ('a,b\n"1,234",2\n', "row 2, column 1 .* thousands"),
        ("a;b\n1,5;2\n1.234;2\n", "row 3, column 1 .* one decimal mark"),
    ],
)
def test_a_bad_table_is_refused_by_row_and_column(text, message):
    with pytest.raises(c.CbrError, match=f"x.csv: .*{message}"):
        loaded(text)


def test_other_encodings_are_named():
    with pytest.raises(c.CbrError, match="not UTF-8"):
        loaded(CLEAN, "cp1252")


def test_a_header_is_kept_in_every_format_that_can_and_stays_text():
    table = loaded("=cmd(),b\n1,0.1\n3,4\n")
    for name in ("y.csv", "y.json"):
        c.save(table[:1], name)
        assert (c.load(name).columns, c.load(name).tolist()) == (["=cmd()", "b"], [[1, 0.1]])
    assert Path("y.csv").read_text("utf-8-sig") == "'=cmd(),b\n1,0.1\n"


def test_npy_is_numpys_format_and_never_a_pickle():
    values = c.uniform(3, 4, 2)
    c.save(values, "x.npy")
    np.testing.assert_array_equal([np.load("x.npy"), c.load("x.npy")], [values] * 2)
    np.save("pickled.npy", np.array([{}]))
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-9])
    for call in (lambda: c.load("pickled.npy"), lambda: c.load("cut.npy"), lambda: c.save({"a": 1}, "x.npy")):
        with pytest.raises(c.CbrError, match=r"\.npy"):
            call()

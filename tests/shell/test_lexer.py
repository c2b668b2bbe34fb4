from cbrshell.shell import lexer


def test_scanning_passes_over_strings_and_comments():
    assert [one.head for one in lexer.open_brackets('(f "(" #[x[ ) ]] ]x] ; )\n (g [1')] == ["f", "g", ""]
    assert [lexer.indentation(text) for text in ("(defn f [x]", "(print 1", "(f [1", '(f "a', "(f)")] == [
        2,
        7,
        4,
        0,
        0,
    ]
    assert lexer.partner('(a ")" b)', 9) == (0, 8)

import csv
import io
import re

from hypothesis import given
from hypothesis import strategies as st

from numeracy.render.downloads import Line, as_csv, as_latex


def test_a_formula_stays_text_and_a_signed_number_a_number():
    cells = [("=1+1", "@x"), ("\N{MINUS SIGN}0.54", "+1 to +2"), ("+2.10", 'a,"b"\nc')]
    _, *rows = csv.reader(io.StringIO(as_csv("abc", [Line("", "-model", cells)])))
    assert [row[1:] for row in rows] == [
        ["'-model", "a", "'=1+1", "'@x"],
        ["'-model", "b", "-0.54", "'+1 to +2"],
        ["'-model", "c", "+2.10", 'a,"b"\nc'],
    ]


@given(st.text("\\{}&%$#_^~[*\na", max_size=12))
def test_no_text_can_end_a_cell_or_run_a_command_in_latex(text):
    def structure(filling):
        lines = [Line(f"a{filling}", filling, [(filling, f"a{filling}")]), Line("", "", filling)]
        latex = as_latex(filling, filling, [filling], lines)
        escaped = r"\\text(backslash|asciitilde|asciicircum)\{\}|(?<!\\)\\[&%$#_{}]|\{[\[*]\}"
        latex = re.sub(r"\\\\(?=\s)", "BREAK", latex)
        return re.sub("[a ]", "", re.sub(escaped, "", latex))

    assert structure(text) == structure("")

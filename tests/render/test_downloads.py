import csv
import io
import re

from hypothesis import given
from hypothesis import strategies as st

from numeracy.render.downloads import Entry, Line, Table, as_csv, as_latex


def test_a_formula_stays_text_and_a_figure_is_a_number_with_its_ends():
    cells = [
        Entry("=1+1", "@x"),
        Entry("\N{MINUS SIGN}0.54*", "-1 to 0\nn = 9", (-1.004, -0.1)),
        Entry("1,111", 'a,"b"\nc'),
    ]
    text = as_csv(Table("=Gains", "", "xxy", "abc", [Line("", "-model", cells)]))
    assert [list(row.values())[1:] for row in csv.DictReader(io.StringIO(text))] == [
        ["'-model", "x", "a", "", "", "", "'=1+1", "'@x", "'=Gains"],
        ["'-model", "x", "b", "-0.54", "-1.00", "-0.10", "", "n = 9", "'=Gains"],
        ["'-model", "y", "c", "1111", "", "", "", 'a,"b"\nc', "'=Gains"],
    ]


@given(st.text("\\{}&%$#_^~[*\na", max_size=12))
def test_no_text_can_end_a_cell_or_run_a_command_in_latex(text):
    def structure(filling):
        own = f"a{filling}"
        lines = [Line(own, own, [Entry(own, own)]), Line("", "", own)]
        latex = as_latex(Table(own, own, [own], [own], lines))
        escaped = r"\\text(backslash|asciitilde|asciicircum)\{\}|\\[&%$#_{}]|\{[\[*]\}"
        return re.sub(r"[a .\d]", "", re.sub(escaped, "", latex))

    assert structure(text) == structure("")


def test_a_large_table_comes_in_parts_that_fit_and_lose_no_cell():
    columns = [f"view {i}" for i in range(19)]
    lines = [
        Line("", "a model", [Entry(f"v{r}x{c}v", "10.0-11.0") for c in range(19)])
        for r in range(60)
    ]
    latex = as_latex(Table("Wide", "", [""] * 19, columns, lines))
    assert len(set(found := re.findall(r"v\d+x\d+v", latex))) == len(found) == 19 * 60
    for part in latex.split(r"\begin{tabular}")[1:]:
        assert sum(map(float, re.findall(r"([\d.]+)\\linewidth", part.splitlines()[0]))) <= 1.005
        assert part.count(r"\tabularnewline") < 25

import base64
import csv
import io
import re

import pandas as pd
import pytest

import numeracy
from numeracy.runs.plan import Selection
from numeracy.runs.store import Store
from numeracy.tables import plan_of

SCRIPT = "<script>1</script>"


def cells(shown, grouped=False):
    """What the table's own CSV download holds."""
    (data,) = re.findall(r'href="data:text/csv;[^,]*,([^"]*)"', shown.source)
    rows = csv.DictReader(io.StringIO(base64.b64decode(data).decode()))
    return {
        (row["section"], row["row"], row["group"] * grouped + row["column"]): row["value"]
        for row in rows
    }


@pytest.fixture(scope="module")
def rows():
    """Some of the miniature's recorded rows, under a model and two sets that the talk has."""
    found = numeracy.predictions("aggregation", "miniature", ["digits", "agg", "aux"], seed=1)
    fermat = found[found["view"].isin(["Original", "Commuted", "2 digit"])]
    mawps = fermat[fermat["view"] == "2 digit"].assign(problems="mawps", view="Original")
    both = pd.concat([fermat, mawps])
    return both.assign(model="facebook/bart-base", conditions="6,144 examples")


def test_measured_changes_stand_beside_the_reported_ones_and_apart_by_set(rows):
    gains = numeracy.changes(rows, baseline="digits", by="view", measure="correct_fermat")
    shown = numeracy.show(gains, beside=numeracy.reported("aggregation"), caption="Gains.")
    found = {(s.partition(":")[0], *rest): value for (s, *rest), value in cells(shown).items()}
    measured = gains.set_index(["problems", "method", "view"])["value"]
    assert found["BART base, FERMAT", "digits, reported", "Original"] == "16.65"
    assert found["BART base, MAWPS", "digits, reported", "Original"] == "19.20"
    for name, title in (("fermat", "FERMAT"), ("mawps", "MAWPS")):
        cell = found[f"BART base, {title}", "agg, measured", "Original"]
        assert float(cell) == pytest.approx(measured[name, "agg", "Original"], abs=0.005)
    assert ("FLAN large, FERMAT", "Measured", "") in found and "Not run" in shown.source
    assert "6,144 examples" in shown.source
    assert all(run in shown.source for run in rows["run"].unique())


def test_every_figure_gets_a_cell_of_its_own_whatever_the_layout(rows):
    figures = numeracy.accuracy(rows, by="view", measure=["correct_strict", "copied"])
    for layout in ({}, {"rows": "view", "columns": "measure"}, {"columns": ["measure", "method"]}):
        shown = cells(numeracy.show(figures, **layout), grouped=True)
        values = [
            value for (_, row, column), value in shown.items() if value and "n" not in (row, column)
        ]
        assert sorted(values) == sorted(f"{value:.2f}" for value in figures["value"])
    with pytest.raises(numeracy.NumeracyError, match="same labels"):
        numeracy.show(figures.drop(columns="method"))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({SCRIPT: [SCRIPT], "output": [SCRIPT]}),
        pd.DataFrame(
            {"model": [SCRIPT, "b"], "view": SCRIPT, "value": 1.0, "runs": [(SCRIPT,)] * 2}
        ),
        pd.Series([SCRIPT], pd.Index([SCRIPT], name=SCRIPT)),
    ],
)
def test_any_text_stays_text(table):
    page = numeracy.show(table, SCRIPT)._repr_html_()
    assert "<script" not in page and "&lt;script" in page


def test_no_rows_are_not_run_and_a_plot_says_what_it_shows(rows):
    none = numeracy.accuracy(rows[:0], by="view")
    assert (
        "Not run" in numeracy.show(none).source and "Not run" in numeracy.plot(none, "view").source
    )
    figures = numeracy.accuracy(rows[rows["problems"] == "mawps"])
    alt = re.search('alt="([^"]*)"', numeracy.plot(figures, "method").source)[1]
    assert f"digits, {figures['value'][0]:.3g}" in alt


def test_an_arm_that_is_not_run_says_so_below_its_reported_row(rows, tmp_path):
    plan = plan_of(["aggregation"], Selection(model="facebook/bart-base"), Store(tmp_path))
    own = rows[(rows["problems"] == "fermat") & (rows["method"] != "aux")]
    gains = numeracy.changes(own, "digits", by="view", with_baseline=True)
    shown = numeracy.show(gains, beside=numeracy.reported("aggregation"), store=plan)
    lines = [re.sub("(<[^>]*>)+", "|", tr) for tr in re.findall("<tr.*?</tr>", shown.source, re.S)]
    (place,) = (i for i, line in enumerate(lines) if ", measured|Not run" in line)
    assert lines[place - 1].startswith("|Digits + Aux Loss, reported")
    assert lines[place] == "|Digits + Aux Loss, measured|Not run: it has not been computed yet.|"


def test_only_like_figures_have_a_difference(rows):
    def shown(figures):
        return numeracy.show(figures, beside=numeracy.reported("aggregation"), difference=True)

    own, options = rows[rows["problems"] == "fermat"], {"by": "view", "measure": "correct_fermat"}
    gains = numeracy.changes(own, "digits", **options)
    found = {tuple(rest): value for (_, *rest), value in cells(shown(gains)).items()}
    ours = gains.set_index(["method", "view"])["value"]["agg", "Original"]
    assert float(found["agg, difference", "Original"].rstrip("*")) == round(ours - 0.63, 2)
    for unlike in (
        numeracy.accuracy(own, **options),
        numeracy.changes(own, "aux", **options),
        numeracy.changes(own, "digits", by="view", measure="correct_strict"),
    ):
        with pytest.raises(numeracy.NumeracyError, match="like figures"):
            shown(unlike)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda figures: numeracy.plot(figures, "method"), "differ in 'problems'"),
        (lambda figures: numeracy.plot(figures["value"], "method"), "Only a DataFrame"),
        (lambda figures: numeracy.show(figures, store="runs"), "numeracy.prepare"),
        (lambda figures: numeracy.show(figures, beside="aggregation"), "numeracy.reported"),
        (lambda figures: numeracy.show(figures, rows="methd"), "Did you mean 'method'"),
    ],
)
def test_a_wrong_call_is_explained(rows, call, message):
    with pytest.raises(numeracy.NumeracyError, match=message):
        call(numeracy.accuracy(rows))

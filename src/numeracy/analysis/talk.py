"""The figures that the talk reports. Nothing here is measured."""

from collections.abc import Callable
from importlib.resources import files

import pandas as pd

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.digits.methods import METHODS, PLAIN
from numeracy.errors import unknown
from numeracy.models.catalogue import TALK_MODELS

_MAWPS = "MAWPS"


def reported(table: str) -> pd.DataFrame:
    """One of the talk's tables, with a row for each cell. None of its figures is measured here.

    "zero_shot", "fine_tuned" and "aggregation" are labelled as `numeracy.predictions` labels its
    rows, so that `numeracy.show` can set them beside measured figures. A cell's `test_set` is a
    view, an operation or MAWPS. The other tables are "views", "operations", "bootstrap" and
    "pretraining".
    """
    if table not in _TABLES:
        raise unknown("reported table", table, _TABLES)
    return _TABLES[table]()


def _read(name: str) -> pd.DataFrame:
    with files(__package__).joinpath("reported", f"{name}.csv").open(encoding="utf-8") as stream:
        return pd.read_csv(stream)


def _on_fermat(setting: str, method: str) -> pd.DataFrame:
    by = ("view", "operation")
    cells = pd.concat(_read(f"fermat_{name}s").rename(columns={name: "test_set"}) for name in by)
    cells = cells[cells["setting"] == setting].rename(columns={"accuracy": "value"})
    return _labelled(cells.assign(method=method, is_change=False))


def _aggregation() -> pd.DataFrame:
    cells, names = _read("aggregation"), {m.title: m.name for m in METHODS.values()}
    is_change = cells["kind"] == "change"
    return _labelled(cells.assign(method=cells["method"].map(names), is_change=is_change))


def _labelled(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.reset_index(drop=True)
    test_set = cells["test_set"]
    cells = cells.assign(
        model=cells["model"].map(TALK_MODELS),
        problems=(test_set == _MAWPS).map({True: "mawps", False: "fermat"}),
        view=test_set.where(test_set.isin(list(VIEWS))).mask(test_set == _MAWPS, "Original"),
        operation=test_set.where(test_set.isin(list(OPERATIONS))),
    )
    labels = ["model", "problems", "method", "test_set", "view", "operation"]
    against = cells["is_change"].map({True: PLAIN})
    return cells[[*labels, "value", "is_change"]].assign(against=against)


def _views() -> pd.DataFrame:
    rows = [(view.group, view.name, view.example) for view in VIEWS.values()]
    return pd.DataFrame(rows, columns=["group", "view", "example"])


_TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "zero_shot": lambda: _on_fermat("zero-shot", "talk"),
    "fine_tuned": lambda: _on_fermat("fine-tuned", "base"),
    "aggregation": _aggregation,
    "views": _views,
    "operations": lambda: _read("operation_counts"),
    "bootstrap": lambda: _read("metamath"),
    "pretraining": lambda: _read("pretraining"),
}

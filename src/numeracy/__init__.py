"""How small language models handle numbers. Only the names in `__all__` are public.

Each is imported when it is first used, so that `import numeracy` loads neither pandas nor torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numeracy.analysis.estimates import accuracy, changes, differences
    from numeracy.analysis.talk import reported
    from numeracy.api import (
        Encoding,
        Evaluation,
        attach,
        backward_questions,
        digit_coefficients,
        evaluate,
        knn_f1,
        make_views,
        mask_numbers,
    )
    from numeracy.book.notebook import Runs, prepare
    from numeracy.digits.methods import Method
    from numeracy.digits.weights import digit_weights
    from numeracy.errors import NumeracyError
    from numeracy.render.display import say, show
    from numeracy.render.plots import forest, plot
    from numeracy.scoring.scorers import is_correct
    from numeracy.tables import claims, learning_curves, predictions, provenance, results
    from numeracy.training.train import Training, train

_PUBLIC = {
    "analysis.estimates": "accuracy changes differences",
    "analysis.talk": "reported",
    "api": "Encoding Evaluation attach backward_questions digit_coefficients evaluate knn_f1 "
    "make_views mask_numbers",
    "book.notebook": "Runs prepare",
    "digits.methods": "Method",
    "digits.weights": "digit_weights",
    "errors": "NumeracyError",
    "render.display": "say show",
    "render.plots": "forest plot",
    "scoring.scorers": "is_correct",
    "tables": "claims learning_curves predictions provenance results",
    "training.train": "Training train",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}

__all__ = [
    "Encoding",
    "Evaluation",
    "Method",
    "NumeracyError",
    "Runs",
    "Training",
    "accuracy",
    "attach",
    "backward_questions",
    "changes",
    "claims",
    "differences",
    "digit_coefficients",
    "digit_weights",
    "evaluate",
    "forest",
    "is_correct",
    "knn_f1",
    "learning_curves",
    "make_views",
    "mask_numbers",
    "plot",
    "predictions",
    "prepare",
    "provenance",
    "reported",
    "results",
    "say",
    "show",
    "train",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

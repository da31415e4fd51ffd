"""How small language models handle numbers. Only the names in `__all__` are public."""

from numeracy.digits.weights import digit_weights
from numeracy.errors import NumeracyError
from numeracy.evaluation import Evaluation, evaluate
from numeracy.number_methods import Encoding, attach, knn_f1
from numeracy.scoring.scorers import is_correct
from numeracy.training.api import Training, train

__all__ = [
    "Encoding",
    "Evaluation",
    "NumeracyError",
    "Training",
    "attach",
    "digit_weights",
    "evaluate",
    "is_correct",
    "knn_f1",
    "train",
]

"""How small language models handle numbers. Only the names in `__all__` are public."""

from numeracy.errors import NumeracyError
from numeracy.evaluation import Evaluation, evaluate
from numeracy.fermat.scoring import is_correct
from numeracy.training.api import Training, train

__all__ = ["Evaluation", "NumeracyError", "Training", "evaluate", "is_correct", "train"]

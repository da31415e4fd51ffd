"""The book's experiments. Each module named here has an `EXPERIMENT`."""

from importlib import import_module

from numeracy.experiments.experiment import Experiment

# In the order of the book, which is also that of a rerun.
_NAMES = (
    "opening",
    "zero_shot",
    "audit",
    "protocol",
    "problems",
    "chat_models",
    "fine_tuned",
    "testbed",
    "augmentation",
    "bootstrap",
    "pretraining",
    "knn",
    "aggregation",
    "explorer",
)
EXPERIMENTS: dict[str, Experiment] = {
    name: import_module(f"{__name__}.{name}").EXPERIMENT for name in _NAMES
}

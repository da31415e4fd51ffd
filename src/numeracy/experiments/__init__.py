"""The book's chapters and their experiments, each of which is a module with an `EXPERIMENT`."""

from importlib import import_module

from numeracy.experiments.experiment import Experiment

# Each chapter's notebook, with the experiments that it prepares. The order is that of the book,
# and of a rerun.
CHAPTERS = {
    "why_numeracy": ["opening"],
    "fermat_zero_shot": ["zero_shot", "audit"],
    "fermat_audit": ["audit"],
    "fermat_protocol": ["protocol", "audit"],
    "your_model": ["problems"],
    "chat_models": ["chat_models"],
    "fine_tuning": ["fine_tuned"],
    "testbed": ["testbed"],
    "augmentation": ["augmentation"],
    "bootstrap": ["bootstrap"],
    "pretraining": ["pretraining"],
    "digit_aggregation": ["knn", "aggregation"],
    "findings": ["zero_shot", "audit", "knn"],
    "advice": ["zero_shot", "augmentation", "bootstrap", "aggregation"],
    "explorer": ["explorer"],
}
EXPERIMENTS: dict[str, Experiment] = {
    name: import_module(f"{__name__}.{name}").EXPERIMENT
    for names in CHAPTERS.values()
    for name in names
}

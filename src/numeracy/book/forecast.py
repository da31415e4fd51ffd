"""What a rerun would do, and what it would need: downloads, disk, GPU memory and hours."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import torch

from numeracy.models import hardware
from numeracy.models.catalogue import model_title
from numeracy.models.checkpoint import RECORD, ModelUnavailable, has_weights, locate
from numeracy.runs.plan import Plan
from numeracy.runs.spec import Computation, RunSpec
from numeracy.training.recipe import FROM_SCRATCH, MINIATURE
from numeracy.training.sizing import PASSES_IN_TRAINING, PROCESSOR_SHARE, ModelSize

# The rate is its maker's figure for dense products in bfloat16.
REFERENCE_GPU, _REFERENCE_RATE = "GeForce RTX 4090", 165e12
# The share of a GPU's matrix rate that is assumed. Models this small leave most of it idle.
_GPU_SHARE = 0.2
# Two checkpoints are kept while a third is written. Each has the weights and AdamW's two moments.
_COPIES_IN_TRAINING = 9


@dataclass
class Needs:
    """What one experiment still needs for one model. Sizes are in GB."""

    runs: int = 0
    to_do: int = 0
    download: float = 0
    disk: float = 0
    memory: float = 0
    operations: float = 0


class Forecast:
    """A dry run. A download or a training is counted once, for the first run that needs it."""

    def __init__(self, plan: Plan, workers: int) -> None:
        self.workers, self.has_gpu = workers, torch.cuda.is_available()
        self.needs: dict[tuple[str, str], Needs] = defaultdict(Needs)
        self._downloaded, self._trainings = set[str](), dict[Path, float]()
        self._lacking: dict[str, str] = {}
        for spec in plan.in_order_of_use():
            is_computation = isinstance(spec, Computation)
            key = ("computations", "") if is_computation else (spec.experiment, str(spec.model))
            needs, run = self.needs[key], plan.find(spec)
            needs.runs += 1
            if not (run and run.matches(spec.description)):
                needs.to_do += 1
                if not is_computation and spec.model not in self._lacking:
                    self._count_if_served(spec, needs)

    def hours(self, model: str, needs: Needs, on_reference: bool = False) -> float:
        """The miniature is too small for a GPU to help, so it is counted on this CPU."""
        if model == MINIATURE or not (on_reference or self.has_gpu):
            threads = torch.get_num_threads() if model == MINIATURE else 1
            rate = PROCESSOR_SHARE * _rate("cpu") / threads
        else:
            rate = _GPU_SHARE * (_REFERENCE_RATE if on_reference else _rate("cuda"))
        return needs.operations / rate / 3600

    def lines(self) -> Iterator[str]:
        table = pd.DataFrame([self._row(*key, needs) for key, needs in self.needs.items()])
        table = table.set_index(["experiment", "model"]).rename_axis([None, None])
        table.loc[("All", ""), :] = table.sum().to_dict() | {"GPU GB": table["GPU GB"].max()}
        table = table.astype({"to do": int, "of": int})
        yield table.to_string(float_format="{:,.1f}".format, sparsify=False) + "\n"
        for model, cause in self._lacking.items():
            yield f"Not counted: {model}, since {cause}."
        passing = _COPIES_IN_TRAINING * sum(sorted(self._trainings.values())[-self.workers :])
        yield (
            f"The disk holds the downloads and {len(self._trainings)} trained models, and needs up "
            f"to {passing:.1f} GB more during training."
        )
        here = (
            f"{_GPU_SHARE:.0%} of this GPU's"
            if self.has_gpu
            else f"{PROCESSOR_SHARE:.0%} of this CPU's"
        )
        reference = (
            "" if self.has_gpu else f", or {_GPU_SHARE:.0%} of that of a 24 GB {REFERENCE_GPU}"
        )
        yield (
            "Memory and hours are estimates from counted arithmetic, not measurements. The hours "
            f"are for one worker, at {here} matrix rate{reference}, if no training stops early. "
            "They leave out preparing data, computations such as kNN F1, the bootstrapping writer, "
            "and tests that are not in views."
        )

    def _row(self, experiment: str, model: str, needs: Needs) -> dict[str, object]:
        reference = {} if self.has_gpu else {"hours on an RTX 4090": self.hours(model, needs, True)}
        return {
            **{"experiment": experiment, "model": model_title(model)},
            **{"to do": needs.to_do, "of": needs.runs, "download GB": needs.download},
            **{"disk GB": needs.disk, "GPU GB": needs.memory},
            **{"hours here": self.hours(model, needs), **reference},
        }

    def _count_if_served(self, spec: RunSpec, needs: Needs) -> None:
        """The model that is lacking may be the one that writes a run's data."""
        try:
            self._count(spec, needs)
        except ModelUnavailable as error:
            self._lacking[error.model] = error.cause

    def _count(self, spec: RunSpec, needs: Needs) -> None:
        model = str(spec.model)
        size, cost = _size(model), spec.cost()
        if model not in (*FROM_SCRATCH, *self._downloaded):
            self._downloaded.add(model)
            if not has_weights(locate(model).weights_source.folder):
                needs.download += size.gigabytes
                needs.disk += size.gigabytes
        trained = cost.trained_unsaved
        for folder, problems in cost.trained.items():
            if folder not in self._trainings and not (folder / RECORD).exists():
                self._trainings[folder] = size.gigabytes
                needs.disk += size.gigabytes
                trained += problems
        needs.operations += size.operations * (PASSES_IN_TRAINING * trained + cost.answered)
        if model != MINIATURE:
            needs.memory = max(
                needs.memory, size.gigabytes_in_training if trained else size.gigabytes
            )


@cache
def _size(model: str) -> ModelSize:
    return ModelSize.of_miniature(model) if model in FROM_SCRATCH else ModelSize.of(locate(model))


@cache
def _rate(device: str) -> float:
    return hardware.product_rate(hardware.training_type(device), device)

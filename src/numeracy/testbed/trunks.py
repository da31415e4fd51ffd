"""The trunks: miniatures that are stopped early, from which every arm of a comparison branches."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from numeracy.digits.methods import METHODS, Method
from numeracy.errors import NumeracyError
from numeracy.files import replacing

if TYPE_CHECKING:
    from numeracy.testbed.training import Miniature

TRUNKS = tuple(range(1, 9))
SHIPPED = Path(__file__).with_name("trunk_weights")
STEPS = 3000
_WARM_UP, _BRANCH_WARM_UP = 100, 30
# The share of a trunk's examples that have a placebo [AGG], so that neither format is new to it.
_SLOT_SHARE = 0.5


def trunk_of(seed: int) -> int:
    """The trunk that a seed branches from. Seeds 1 to 8 have their own, and then they repeat."""
    return TRUNKS[(seed - 1) % len(TRUNKS)]


def check_seeds(seeds: Sequence[int]) -> None:
    """Refuses two seeds of one trunk, which an interval would take to be independent."""
    first: dict[int, int] = {}
    for seed in seeds:
        if (other := first.setdefault(trunk_of(seed), seed)) != seed:
            raise NumeracyError(
                f"The seeds {other} and {seed} would share a trunk. The testbed has "
                f"{len(TRUNKS)}, so choose among the seeds 1 to {len(TRUNKS)}."
            )


def falling(steps: int) -> Callable[[int], float]:
    """A branch's learning rate at each step. Its optimiser is new, so the rate first rises."""
    rise = min(_BRANCH_WARM_UP, steps // 10)
    return lambda step: min((step + 1) / (rise + 1), (steps - step) / max(steps - rise, 1))


def file_of(trunk: int, folder: Path = SHIPPED) -> Path:
    return folder / f"trunk-{trunk}.safetensors"


@cache
def checksum_of(trunk: int) -> str:
    return hashlib.sha256(file_of(trunk).read_bytes()).hexdigest()


def make_trunk(trunk: int, folder: Path, steps: int = STEPS) -> None:
    """Trains a trunk from scratch at a steady learning rate, and saves it in half precision."""
    import torch
    from safetensors.torch import save

    from numeracy.testbed.examples import BATCH_SIZE, trunk_data
    from numeracy.testbed.training import Miniature
    from numeracy.training.miniature import common_words

    file, data = file_of(trunk, folder), trunk_data(trunk, steps * BATCH_SIZE)
    torch.manual_seed(trunk)
    miniature = Miniature.new(common_words(data.texts), METHODS["placebo"])
    miniature.train(
        data.examples,
        [trunk],
        lambda step: min((step + 1) / _WARM_UP, 1),
        _SLOT_SHARE,
        f"Trunk {trunk}",
    )
    weights = {name: weight.detach().half() for name, weight in miniature.model.named_parameters()}
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(file) as stream:
        stream.write(save(weights, {"words": json.dumps(miniature.words)}))


def open_trunk(
    trunk: int, words: Sequence[str], method: Method, ce_weight: float | None = None
) -> "Miniature":
    """A trunk with a method attached. Any of the `words` that it lacks starts as its mean word."""
    import torch
    from safetensors import safe_open

    from numeracy.testbed.training import Miniature

    with safe_open(file_of(trunk), "pt") as file:
        known = json.loads(file.metadata()["words"])
        weights = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
    torch.manual_seed(trunk)  # for the weights that a method brings
    miniature = Miniature.new([*known, *words], method, ce_weight)
    table, new = weights["shared.weight"], len(miniature.words) - len(known)
    weights["shared.weight"] = torch.cat([table, table[-len(known) :].mean(0).expand(new, -1)])
    miniature.model.load_state_dict(weights, strict=False)  # tied weights are stored once
    return miniature

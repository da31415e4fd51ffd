"""A profile's runs, shared among workers that each have a GPU or some of the cores."""

import json
import multiprocessing
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from numeracy.errors import NumeracyError
from numeracy.runs.evidence import Evidence
from numeracy.runs.execute import Planned
from numeracy.runs.fine_tuned import OfTrained
from numeracy.runs.profile import Profile
from numeracy.sweeps.places import Place


def spread(evidence: Evidence, places: list[Place]) -> None:
    """What a worker could not do is left to `Evidence.complete`, which then names the cause."""
    if len(places) == 1:
        return
    with TemporaryDirectory() as claims:
        spawn = multiprocessing.get_context("spawn").Process
        running = [spawn(target=_work, args=(evidence, at, Path(claims))) for at in places]
        for process in running:
            process.start()
        for process in running:
            process.join()


def shares(profile: Profile) -> list[list[Planned]]:
    """The runs of one trained model go together, so that no worker waits for its training."""
    together = defaultdict(list)
    for number, request in enumerate(profile.requests()):
        key = request.trained.settings if isinstance(request, OfTrained) else number
        together[json.dumps(key, sort_keys=True)].append(request)
    return list(together.values())


def _work(evidence: Evidence, place: Place, claims: Path) -> None:
    os.environ.update(place)  # before torch is imported
    for number, share in enumerate(shares(evidence.profile)):
        with suppress(FileExistsError, NumeracyError):
            (claims / str(number)).touch(exist_ok=False)
            for request in share:
                evidence.run(request)

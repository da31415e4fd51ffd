"""Deriving a stored run's verdicts again, from its raw outputs and the data."""

from typing import Any

from numeracy.bootstrap.on_gsm8k import OnGsm8k
from numeracy.bootstrap.on_templates import OnTemplates
from numeracy.errors import NumeracyError
from numeracy.pretraining.material import Material
from numeracy.runs import bootstrap_studies, pretraining, studies
from numeracy.runs.aggregation import WEIGHT_TRIALS
from numeracy.runs.bootstrapped import BOOTSTRAP, Bootstrapped
from numeracy.runs.fine_tuned import HeldOut
from numeracy.runs.released import changed_inputs
from numeracy.runs.sheet import EVALUATIONS, items_behind, problems_of, scored
from numeracy.runs.store import Row, Run, Store
from numeracy.runs.trained import Trained
from numeracy.scoring import scorers
from numeracy.training.corpus import checksum_of, usable_templates
from numeracy.training.recipe import Recipe

SCORED = (*EVALUATIONS, HeldOut.experiment, WEIGHT_TRIALS, BOOTSTRAP, pretraining.PRETRAINING)
# Those that need no model's weights.
STUDIES = (
    *studies.STUDIES,
    bootstrap_studies.RULE_YIELD,
    bootstrap_studies.BACKWARD,
    pretraining.SPLITS,
    pretraining.CHANCE,
)


def rescore(store: Store) -> tuple[int, list[str]]:
    """How many runs changed, and why any could not be rescored. Those stay as they were."""
    count, failures = 0, []
    for run in store.runs():
        try:
            count += rescore_run(run)
        except NumeracyError as error:
            failures.append(f"{run.folder}: {error}")
    return count, failures


def rescore_run(run: Run) -> bool:
    """Whether any of its rows changed."""
    if run.manifest["experiment"] in SCORED:
        return run.update(fresh_rows(run), scoring=scorers.VERSION)
    study = next((study for study in STUDIES if run.matches(study.identity)), None)
    return study is not None and run.update(study.compute(), version=study.version)


def is_outdated(run: Run) -> bool:
    """Whether its verdicts are by an earlier release's scorer."""
    return run.manifest["experiment"] in SCORED and run.manifest.get("scoring", 1) < scorers.VERSION


def fresh_rows(run: Run) -> list[Row]:
    """A scored run's rows as this release derives them. The store is not changed."""
    rows = run.rows()
    if run.manifest["experiment"] in EVALUATIONS:
        return scored(problems_of(run), rows, items_behind(run, rows))
    request = _request_of(run.manifest)
    keys = list(request.prompts())
    if len(keys) != len(rows) or not _has_same_templates(run):
        raise NumeracyError("This release makes other test items than those that it answered.")
    raw = ({name: row[name] for name in ("output", "truncated")} for row in rows)
    return request.rows(dict(zip(keys, raw, strict=True)))


def _has_same_templates(run: Run) -> bool:
    training = run.manifest["settings"]["training"]
    name, keep_faulty = training["templates"], training.get("keep_faulty", False)
    if run.manifest["experiment"] == pretraining.PRETRAINING or name == OnGsm8k.name:
        return True
    now = changed_inputs({name: checksum_of(usable_templates(name, keep_faulty)[1])})
    return bool(now.get(name) == run.manifest.get("inputs", {}).get(name))


def _request_of(manifest: dict[str, Any]) -> HeldOut | Bootstrapped | pretraining.Tested:
    """One that asks the same test items. Its training is not described in full."""
    settings, experiment, method = (manifest[key] for key in ("settings", "experiment", "method"))
    training = settings["training"]
    recipe = Recipe(**{key: training[key] for key in Recipe.__annotations__ if key in training})
    if experiment == BOOTSTRAP:
        course = OnGsm8k if training["templates"] == OnGsm8k.name else OnTemplates
        return Bootstrapped.of(recipe, course("", 1, 1, settings["bootstrap"]["limit"]), method)
    trained = Trained(recipe, training["templates"], training.get("keep_faulty", False))
    if experiment == pretraining.PRETRAINING:
        test = settings["test"]
        material = Material(**{key: test[key] for key in Material.__annotations__})
        return pretraining.Tested(trained, method, material, test["masked"])
    return HeldOut(trained, experiment, method, "dev" if experiment == WEIGHT_TRIALS else "test")

import math
import shutil
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

import numeracy
from numeracy import NumeracyError
from numeracy.digits.aggregators import AGGREGATORS
from numeracy.digits.numerals import Numerals
from numeracy.models.checkpoint import locate
from numeracy.models.embeddings import digit_embeddings

RANDOM = np.random.default_rng(1).standard_normal((10, 16))


def vectors(name, numbers, embeddings=RANDOM):
    return AGGREGATORS[name](Numerals.of(numbers), torch.from_numpy(embeddings)).numpy()


def brute_force(points, values, k):
    scores = []
    for i in range(len(values)):
        others = [j for j in range(len(values)) if j != i]
        gap = {j: round(abs(values[j] - values[i]), 6) for j in others}
        far = {j: math.dist(points[j], points[i]) for j in others}
        last_gap, last_far = sorted(gap.values())[k - 1], sorted(far.values())[k - 1]
        tied = [j for j in others if math.isclose(far[j], last_far, rel_tol=1e-7, abs_tol=1e-12)]
        closer = [j for j in others if far[j] < last_far and j not in tied]
        share = dict.fromkeys(closer, 1) | dict.fromkeys(tied, (k - len(closer)) / len(tied))
        sure = [share.get(j, 0) for j in others if gap[j] < last_gap]
        either = sum(share.get(j, 0) for j in others if gap[j] == last_gap)
        scores.append((sum(sure) + min(either, k - len(sure))) / k)
    return sum(scores) / len(scores)


def test_the_weights_are_the_talks():
    assert numeracy.digit_weights(1) == [1]
    assert numeracy.digit_weights(2) == [1.5, 0.25]
    assert numeracy.digit_weights(3) == pytest.approx([2.4, 0.6, 0.1])
    for wrong in (0, -1, 2.0, True, 101):
        with pytest.raises(NumeracyError, match="number of digits"):
            numeracy.digit_weights(wrong)


def test_an_aggregator_follows_its_formula():
    two, four, seven = RANDOM[[2, 4, 7]]
    assert np.allclose(vectors("talk", [247, "24.7"]), 2.4 * two + 0.6 * four + 0.1 * seven)
    assert np.allclose(vectors("median", [2447]), np.median(RANDOM[[2, 4, 4, 7]], axis=0))
    turned = 20 * (0.1 * RANDOM[1] + 0.9 * RANDOM[2]) + RANDOM[9]
    assert np.allclose(vectors("odometer", [19]), 2**0.5 * turned / 21)


@pytest.mark.parametrize("name", sorted(AGGREGATORS.keys() - {"scalar-control"}))
def test_a_single_digit_keeps_its_embedding_beside_longer_numbers(name):
    assert np.allclose(vectors(name, [*range(10), 123456])[:10], RANDOM)


@given(st.integers(0, 10**15))
def test_the_odometers_norm_grows_only_with_the_root_of_the_length(number):
    limit = len(str(number)) ** 0.5 * np.linalg.norm(RANDOM, axis=1).max()
    assert np.linalg.norm(vectors("odometer", [number])) <= limit + 1e-9


@pytest.mark.parametrize("name", AGGREGATORS)
@settings(max_examples=6)
@given(seed=st.integers(0, 999), k=st.integers(1, 12))
def test_f1_equals_brute_force_in_any_order(name, seed, k):
    random = Random(seed)
    numbers = random.sample([*map(str, range(130)), *(f"{n}.5" for n in range(20))], 90)
    # Embeddings at equal distances make many ties.
    embeddings = np.eye(10) if seed % 2 else RANDOM
    expected = brute_force(vectors(name, numbers, embeddings), list(map(float, numbers)), k)
    random.shuffle(numbers)
    assert numeracy.knn_f1(embeddings, numbers, name, k) == pytest.approx(expected)


def test_a_function_scores_as_the_aggregator_that_it_equals():
    def own(digits):
        return torch.tensor(numeracy.digit_weights(len(digits)), dtype=digits.dtype) @ digits

    for function, name in ((own, "talk"), (lambda digits: digits.amax(0), "max")):
        ours, theirs = (numeracy.knn_f1(RANDOM, range(1000), each) for each in (function, name))
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_a_true_number_line_scores_one(k):
    assert numeracy.knn_f1(RANDOM, range(500), "scalar-control", k) == pytest.approx(1)


def test_on_real_embeddings_the_odometer_beats_the_talks_weights(flan, checkpoint):
    assert digit_embeddings(checkpoint(flan)).shape == (10, 512)
    assert 0.65 < numeracy.knn_f1(flan, range(100, 1000)) < 0.75
    assert numeracy.knn_f1(flan, range(100, 1000), "odometer") > 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((RANDOM, range(10)), "more numbers than k"),
        ((RANDOM, []), "more numbers than k"),
        ((RANDOM, range(10**9)), "at most 2,000,000"),
        ((RANDOM, [*range(20), "5.0"]), "5 occurs twice"),
        ((RANDOM, range(-3, 20)), "'-3' is not a number in plain digits"),
        ((RANDOM, range(20), "odometre"), "Did you mean 'odometer'"),
        ((RANDOM, range(20), lambda digits: digits), "one vector of 16"),
        ((RANDOM, range(20), lambda digits: digits[0] / 0), "not finite"),
        ((RANDOM, range(30_000), lambda digits: digits[0]), "at most 20,000"),
        ((RANDOM, range(20), "talk", 0), "k must be"),
        ((RANDOM.T, range(20)), "ten digit embeddings"),
    ],
)
def test_wrong_input_is_refused(arguments, message):
    with pytest.raises(NumeracyError, match=message):
        numeracy.knn_f1(*arguments)


def test_a_folder_that_has_changed_gives_its_new_embeddings(shrunk, flan, tmp_path):
    """Random weights test plumbing alone."""
    folder = shutil.copytree(shrunk(flan), tmp_path / "model")
    before, file = digit_embeddings(locate(str(folder))), folder / "model.safetensors"
    doubled = {name: 2 * weight for name, weight in load_file(file).items()}
    save_file(doubled, file, metadata={"format": "pt"})
    assert digit_embeddings(locate(str(folder))) == pytest.approx(2 * before)

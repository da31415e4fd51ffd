# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Digit aggregation
#
# A subword tokeniser cuts a number wherever its training text happened to suggest. One token for
# each digit is regular, but leaves the model with no vector for the number as a whole. The talk
# makes one, as a weighted sum of the digits' embeddings. Does that vector put numbers in order,
# and can another do better?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's
methods = None  # arms to set beside the baseline, such as ["agg"]; None is all

# %%
from statistics import NormalDist

import numpy as np
import pandas as pd

import numeracy

runs = numeracy.prepare(["knn", "aggregation"], globals())
runs

# %% [markdown]
# ## How tokenisers split numbers
#
# With digit tokens, 199 is always `[F] 1 9 9 [/F]`. With subwords it depends on the number.

# %%
splits = numeracy.predictions("splits", store=runs)
shown = ["199", "200", "1234", "1235", "2019", "2132", "73.9", "9.41", "623359", "623,359"]
pieces = splits[splits["number"].isin(shown)].set_index(["number", "model"])["pieces"]
numeracy.show(
    pieces.map(" | ".join),
    "The tokens of a number that follows a space, from the models' own tokenisers.",
    rows="number",
    columns="model",
)

# %%
whole = splits[splits["number"].str.fullmatch(r"\d{1,4}")]
shapes = whole["pieces"].map(lambda pieces: "+".join(str(len(piece)) for piece in pieces))


def commonest(shapes):
    shares = shapes.value_counts(normalize=True).head(3)
    return ", ".join(f"{shape} ({share:.0%})" for shape, share in shares.items())


numeracy.show(
    shapes.groupby([whole["model"], whole["number"].str.len().rename("length")]).agg(
        shapes="nunique",
        the_commonest=commonest,
        differs_from_the_next=lambda own: f"{own.ne(own.shift()).iloc[1:].mean():.0%}",
    ),
    "Measured on every number from 0 to 9,999, by its length. A shape gives the digits in each "
    "token: 12 | 34 is 2+2. With digit tokens, each row would have one shape.",
)

# %% [markdown]
# ## Do close numbers get close vectors?
#
# A number has N digits, with embeddings $d_1$ to $d_N$, most significant first. The talk's vector
# weighs the earlier ones more, and leaves a single digit as it is:
#
# $$
# W = \sum_{i=1}^{N} w_i d_i, \qquad w_i = 2^{N-i} \, \frac{3 (N+1-i) (N+2-i)}{N (N+1) (N+2)}
# $$
#
# For each number, take its k nearest by value and its k nearest by embedding. **F1** is the share
# that are the same. The talk shows this as a chart without values, so every figure here is
# measured. The sets of numbers, k, the Euclidean distance and the treatment of ties are our
# choice. [Number methods](../docs/digits.md) gives those, and each aggregator's formula.

# %%
f1 = numeracy.predictions("knn", store=runs).rename(columns={"f1": "value"})
f1["model"] = f1["model"].fillna("Random embeddings (control)")
f1["method"] = f1["method"].str.removesuffix("-random-control")
at_ten = f1[f1["k"] == 10]

longer = at_ten[at_ten["set"].str.fullmatch("[3-6] digit")]
longer = longer[longer["method"].isin(["talk", "sum", "odometer", "scalar-control"])]
embeddings = longer["model"].str.startswith("Random").map({False: "learned", True: "random"})
embeddings = embeddings.rename("embeddings")
numeracy.show(
    longer.groupby([embeddings + " embeddings", "method"])["value"].agg(
        lowest="min", highest="max"
    ),
    "Measured F1 at k = 10, over the models and the integers of three digits or more. Our aim for "
    "the odometer was 0.95.",
    decimals=3,
    store=runs,
)

# %%
drawn = ["odometer", "talk", "powers-of-two", "triangular", "max", "sum"]
lines = at_ten[at_ten["set"].str.endswith(" digit") & at_ten["method"].isin(drawn)]
lines = lines[~lines["model"].str.startswith("Random")]
numeracy.plot(
    lines.assign(length=lines["set"].str[0], f1=lines["value"]),
    x="length",
    y="f1",
    caption="Measured F1 at k = 10, against the number of digits.",
    colour="method",
    panels="model",
    lines=True,
    store=runs,
)

# %%
numeracy.show(
    at_ten[["model", "method", "set", "value", "n"]],
    "Measured F1 at k = 10, from 0 to 1. Every number of a set is scored, so there is no sampling "
    "error. Mixed lengths are 0 to 9,999, and decimals are 0.00 to 99.99. The random embeddings "
    "are standard normal, of width 768, with seed 0.",
    decimals=3,
    store=runs,
)

# %%
by_k = f1[(f1["set"] == "4 digit") & f1["method"].isin(["talk", "odometer"])]
numeracy.show(
    by_k.assign(k="k = " + by_k["k"].astype(str))[["model", "method", "k", "value"]],
    "Measured F1 on the 4 digit integers, at other k.",
    decimals=3,
    store=runs,
)

# %% [markdown]
# Read these with the two controls. Random vectors know nothing of numbers, so what an aggregator
# scores on them comes from its formula, and only a gap above that comes from the model. At k =
# 10, a number's nine fellows in its own ten fill most of the places in any case. A smaller k asks
# whether the digits themselves are in order. And a number's value times one fixed vector is a
# perfect number line that has thrown the digits away. So a high F1 does not show that a model can
# use the vector.
#
# ## Where a weighted sum fails
#
# 199 and 200 share no digit, so no weighted sum of their digits puts them side by side. Our
# **odometer** blends each digit's embedding toward the next digit's, by the fraction that the
# lower places make up. In 199 the first digit has turned 99% of the way from 1 to 2. You can
# [try any number](explorer.ipynb).

# %%
digits = numeracy.predictions("digit_geometry", store=runs).head(10)  # of the first model
numbers = np.arange(100, 1000)
vectors = {
    aggregator: numeracy.digit_coefficients(numbers, aggregator) @ np.stack(digits["point"])
    for aggregator in ("talk", "odometer")
    if len(digits)
}


def neighbours(number, points):
    distances = np.linalg.norm(points - points[numbers == number], axis=1)
    return sorted(numbers[np.argsort(distances, kind="stable")[1:11]])


nearest = pd.DataFrame(
    {"method": aggregator, "number": number, "neighbours": neighbours(number, points)}
    for aggregator, points in vectors.items()
    for number in (199, 200)
)
numeracy.show(
    nearest,
    "The ten nearest among the 3-digit numbers, in the embeddings of the profile's first model, "
    "which for cpu is FLAN base.",
    store=runs,
)


# %%
def components(points):
    left, spreads, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    return left[:, :2] * spreads[:2]


projected = pd.DataFrame(
    {"method": aggregator, "number": number, "first component": x, "second component": y}
    for aggregator, points in vectors.items()
    for number, (x, y) in zip(numbers, components(points), strict=True)
)
numeracy.plot(
    projected,
    x="first component",
    y="second component",
    caption="The numbers 100 to 999 in the same embeddings, along their first two principal "
    "components. A grey line joins each number to the next. Lines that cross here need not meet in "
    "all ten dimensions.",
    colour="number",
    panels="method",
    lines=True,
    store=runs,
)

# %% [markdown]
# The odometer pays for its order. Each place weighs a twentieth of the one before, so the last
# digits of a long number barely move the vector, much as in the control. Only training can tell
# whether it helps.

# %% [markdown]
# ## Does it help in training?
#
# The talk feeds its vector to the model at an extra token, `[AGG]`. It also uses it in an
# auxiliary loss, on the distance between the predicted number p and the label l:
#
# $$
# L = \lambda L_{\text{CE}} + (1 - \lambda) \log_2 \| W(p) - W(l) \|
# $$
#
# We add a control that has the token without the vector, the odometer, a form of the loss that has
# a gradient, and three methods from other papers. [Number methods](../docs/digits.md#in-a-model)
# defines them all. Our Fourier arm only adds a vector at `[AGG]`. Its paper also replaces the digit
# tokens and the output layer, so the arm is no test of that paper's claim.
#
# Two processor cores can compare them only in the [miniature](fine_tuning.ipynb), which learns
# from scratch. What helps it need not help a pretrained model. Within a seed, every arm sees the
# same examples in the same order. The deciding test was fixed before any arm ran: test examples
# whose operands never come together in training. An arm is distinguishable from Digits if its
# interval, widened by Bonferroni's rule for the number of arms, leaves out zero. Our target was a
# distinguishable gain of 5 points. An interval that holds both zero and 5 neither shows such a gain
# nor rules it out.

# %%
held_out = numeracy.predictions("held_out", store=runs)
deciding = held_out[held_out["unseen"] == "combinations"]
figures = {
    "accuracy": numeracy.accuracy(deciding),
    "change": numeracy.changes(deciding, baseline="digits"),
    f"change, corrected for {runs.arms_tried} arms": numeracy.changes(
        deciding, baseline="digits", corrected_for=runs.arms_tried
    ),
}
numeracy.show(
    pd.concat(table.assign(figure=name) for name, table in figures.items()),
    "Test examples with unseen combinations of operands. A change is from Digits, within a seed.",
    rows="method",
    store=runs,
)

# %%
numeracy.show(
    100 * deciding.groupby(["method", "seed"], sort=False)["correct_strict"].mean(),
    "The measured accuracy of each seed, in percent. Its spread is why the intervals are so wide.",
    decimals=1,
    store=runs,
)

# %%
with_token = deciding[deciding["method"].isin(["agg", "agg-control"])]
numeracy.show(
    numeracy.changes(with_token, "agg-control")
    if with_token["method"].nunique() == 2
    else deciding[:0],
    "[AGG] minus its control, which has the token without the vector.",
    rows="method",
    store=runs,
)

# %%
others = held_out[held_out["unseen"] != "combinations"]
tests = pd.concat([deciding.sort_values("size", kind="stable"), others.assign(size="all")])
numeracy.show(
    numeracy.changes(tests, baseline="digits", by=["unseen", "size"], with_baseline=True),
    "The test accuracy of Digits, and changes from it, by what was unseen. About one interval in "
    "twenty would leave out zero by chance.",
    rows="method",
    columns=["unseen", "size"],
    store=runs,
)

# %% [markdown]
# The talk does not give lambda, the share of the cross-entropy in its auxiliary loss. We try it
# on development data. The pretrained models take the miniature's value.

# %%
trials = numeracy.predictions("ce_weight", store=runs).rename(columns={"ce_weight": "lambda"})
numeracy.show(
    numeracy.accuracy(trials, by=["lambda", "unseen"]),
    "Development accuracy, with a seed that no arm has. The arms use the lambda that does best on "
    "unseen combinations.",
    store=runs,
)

# %% [markdown]
# ## The talk's table
#
# MAWPS is for testing only, and most of FERMAT's problems are also in it. Its second column
# leaves out every problem that shares 60% of its words with one of FERMAT's. The talk does not
# say which part of MAWPS it took, and it counts the 500 problems that cannot be commuted as
# wrong, where we leave them out.

# %%
rows = numeracy.predictions("aggregation", store=runs)
fermat, mawps = rows[rows["problems"] == "fermat"], rows[rows["problems"] == "mawps"]
one_step = fermat[fermat["operation"].isin(["a+b", "a-b", "a*b", "a/b"])]
tests = [
    mawps.assign(test_set="MAWPS"),
    mawps[mawps["in_fermat"].eq(False)].assign(test_set="MAWPS, not in FERMAT"),
    fermat.assign(test_set=fermat["view"]),
    one_step.assign(test_set=one_step["operation"]),
]
gains = pd.concat(
    numeracy.changes(each, "digits", by="test_set", measure="correct_fermat", with_baseline=True)
    for each in tests
)
numeracy.show(
    gains.drop(columns="problems"),
    "The talk's table. Digits is accuracy, and the other rows are changes from it. An operation "
    "pools the ten views. About one interval in twenty would leave out zero by chance.",
    beside=numeracy.reported("aggregation"),
    store=runs,
)

# %% [markdown]
# A short run of a pretrained model stays near the floor in accuracy. Graded measures can still
# tell two such runs apart. Expect little from the auxiliary loss here. As written, it reaches only
# the ten digit embeddings, and a hundredth of the loss hardly moves them in so few steps. A row of
# zeros therefore says nothing of a full run.

# %%
pretrained = fermat[fermat["log_likelihood"].notna()]
graded = ["correct_strict", "digit_match", "copied", "log_likelihood"]
numeracy.show(
    numeracy.changes(pretrained, baseline="digits", measure=graded, with_baseline=True),
    "Digits on the ten views, and each change from it. The log-likelihood is of the whole right "
    "answer. One seed cannot show how much training varies.",
    store=runs,
)

# %% [markdown]
# ## How large must a change be?
#
# The talk gives no intervals, and its outputs for single items are not public. How much noise a
# change has depends on how often the two runs agree, so we try three assumptions, with McNemar's
# test. In the best case, the better run is right wherever the other is. All three take a view to
# be 1,111 independent items, as the talk's table does, and ignore that another training seed
# would give another model. That makes them generous. MAWPS is left out because its size is not
# given, and the operations because they pool the views.

# %%
ASSUMPTIONS = {"unrelated answers": 0.0, "correlation 0.5": 0.5, "best case": 1.0}


def z_score(accuracy, change, correlation, items=1111):
    """McNemar's, for two runs whose verdicts have this correlation. Both figures are in percent."""
    before, after = accuracy / 100, (accuracy + change) / 100
    spread = np.sqrt(before * (1 - before) * after * (1 - after))
    disagree = before + after - 2 * (before * after + correlation * spread)
    # Whatever the correlation, the runs disagree on the items that make up the change.
    return (after - before) * np.sqrt(items / np.maximum(disagree, abs(after - before) + 1e-12))


def critical(comparisons):
    return NormalDist().inv_cdf(1 - 0.025 / comparisons)


possible = 100 * np.arange(1, 500) / 1111
least = {
    f"from {level}%": {
        name: possible[z_score(level, possible, correlation) > critical(1)][0]
        for name, correlation in ASSUMPTIONS.items()
    }
    for level in (5, 15, 30, 50)
}
numeracy.show(
    pd.DataFrame(least).rename_axis("assumption"),
    "The least gain in points that is significant at 5% on 1,111 items. Calculated, not measured.",
    decimals=1,
)

# %%
talk = numeracy.reported("aggregation")
talk = talk[(talk["problems"] == "fermat") & talk["view"].notna()]
levels = talk[~talk["is_change"]].set_index(["model", "view"])["value"].rename("level")
cells = talk[talk["is_change"]].join(levels, on=["model", "view"])
cells = cells.merge(
    pd.Series(ASSUMPTIONS, name="rho").rename_axis("assumption").reset_index(), "cross"
)
z = z_score(cells["level"], cells["value"], cells["rho"])

bars = {"of any size": 0, "significant alone": critical(1)}
bars["after Bonferroni's rule"] = critical(talk["is_change"].sum())
counts = {
    (name, kind): sign * z > bar
    for name, bar in bars.items()
    for kind, sign in (("gains", 1), ("losses", -1))
}
numeracy.show(
    pd.DataFrame(counts).groupby([cells["method"], cells["assumption"]], sort=False).sum(),
    "How many of the talk's changes on single FERMAT views are significant at 5%. Calculated from "
    "the reported figures.",
    store=runs,
)

# %% [markdown]
# ## What it means
#
# Putting numbers in order and helping a model are separate claims. The first can hold by the
# formula alone, as the random embeddings show, so it is no evidence for the second. And the talk
# adds its methods to digit embeddings that are already trained, while the miniature's start from
# nothing. Only a full run of a pretrained model can test the talk's gains.

# %%
runs.show_verdicts()

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself
#
# ```sh
# papermill notebooks/digit_aggregation.ipynb out.ipynb \
#     -p profile smoke -p model google/flan-t5-small
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.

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
# # One vector for a whole number
#
# With one token for each digit, a model has no vector for a number as a whole. The talk makes one,
# as a weighted sum of the digits' embeddings, and calls that **aggregation**. It feeds the vector
# to the model at an extra token, or uses it in an extra loss. We test both, and some rivals, in the
# [testbed](testbed.ipynb), and then in three pretrained models. Each test adds a method only for
# the last part of training, where the talk has it from the start. So none of them is a fair test of
# the token, and those of the loss can rule out only a quick gain.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # trunks or training seeds, such as [1, 2]; None is the profile's
methods = None  # methods to set beside Digits, such as ["idea.py:mine"]; None is all

# %%
from statistics import NormalDist

import numpy as np
import pandas as pd

import numeracy

runs = numeracy.prepare(["knn", "aggregation"], globals())
runs.show_findings()

# %%
rows = numeracy.predictions("aggregation", store=runs)
branches = rows[rows["model"].str.startswith("miniature")]
gains = numeracy.changes(branches, baseline="digits", with_baseline=True)
numeracy.forest(
    gains[gains["is_change"] & (gains["model"] == "miniature")],
    "What each method adds to one token a digit, in the miniature. [AGG] is the talk's extra "
    "token, and Aux Loss is its loss. [AGG] starts with a handicap here.",
    panels="problems",
    store=runs,
)

# %%
runs

# %% [markdown]
# ## The idea
#
# A number has N digits, with embeddings $d_1$ to $d_N$ from the left. The talk's vector $W$ weighs
# the earlier ones more, and leaves a single digit as it is:
#
# $$
# W = \sum_{i=1}^{N} w_i d_i
# $$
#
# $$
# w_i = 2^{N-i} \, \frac{3 (N+1-i) (N+2-i)}{N (N+1) (N+2)}
# $$
#
# Here it is for 247, with made-up embeddings.

# %% tags=["by-hand"]
embeddings = np.random.default_rng(0).normal(size=(10, 8))  # a row for each of 0 to 9
N = 3
weights = [
    2 ** (N - i) * 3 * (N + 1 - i) * (N + 2 - i) / (N * (N + 1) * (N + 2)) for i in (1, 2, 3)
]
by_hand = weights[0] * embeddings[2] + weights[1] * embeddings[4] + weights[2] * embeddings[7]

assert np.allclose(by_hand, numeracy.digit_coefficients([247]) @ embeddings)
numeracy.say(
    f"247 is {weights[0]} times the 2, {weights[1]} times the 4 and {weights[2]} times the 7."
)

# %% [markdown]
# ## Do close numbers get close vectors?
#
# Take a number's ten nearest neighbours by value, and its ten nearest by vector. The share that are
# the same is called **kNN F1**, and 1 is perfect. We also try random embeddings, which know nothing
# of numbers, and our own **odometer**, which [keeps 199 beside 200](#where-a-weighted-sum-fails).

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

# %% [markdown]
# What an aggregator scores on random embeddings comes from its formula alone. With ten neighbours,
# that is nearly all of the talk's score. With [one or five](#knn-f1-in-full), the learned
# embeddings do far better than random ones, so they do hold something of the digits' order.
#
# A number's value times one fixed vector is a perfect number line that has thrown the digits away.
# So a high F1 does not show that a model can use the vector. Only training can.
#
# ## Does it help in training?
#
# The extra token, `[AGG]`, stands before each number of a question and holds its vector. The
# **auxiliary loss** adds the distance between the vectors of the predicted number p and the right
# one l to the usual cross-entropy:
#
# $$
# L = \lambda L_{\text{CE}} + (1 - \lambda) \log_2 \| W(p) - W(l) \|
# $$
#
# Every arm starts from a model that has met `[AGG]` holding another number's vector, so that the
# token is no shock. But that teaches it to ignore the token, and [an arm that uses it starts
# behind](testbed.ipynb#what-it-cannot-test). So finding no gain from `[AGG]` here says nothing
# against the talk. [Number methods](../docs/digits.md#in-a-model) defines the other arms: two
# controls for the token, a form of the loss that has a gradient, three methods from other papers,
# and two of ours.

# %%
numeracy.show(
    gains,
    "The accuracy of Digits, and the same changes as figures.",
    rows="method",
    columns="problems",
    store=runs,
)

# %% [markdown]
# ## Does it hold in a pretrained model?
#
# Each pretrained model first trains a **trunk**, which all methods start from. It takes [a fast
# recipe](fine_tuning.ipynb#how-the-pretrained-models-were-trained), and about a hundredth of the
# talk's examples, or less. As in the testbed, half of those have another number's vector at
# `[AGG]`, so the trunk is trained to ignore the token. A **branch** then goes on from the trunk
# with one method, on new examples for each seed.
#
# FLAN-T5 small has five seeds, with the talk's two methods and our own [place-value
# embeddings](#another-way-to-mark-digits). BART base and FLAN-T5 base are the talk's own models.
# They are slower, so they have two seeds, which are too few to call a remedy negligible.
#
# Two seeds say little about how much branches vary, so an interval from them is often very wide,
# and sometimes narrow by luck. FLAN base's interval for the auxiliary loss may be such a one: about
# half of its answers on FERMAT differ from those of Digits, the branch with digit tokens alone. Yet
# in both seeds its accuracy barely moves. BART's is narrow for another reason: with that loss, over
# nine in ten of its answers are the very same as without. The loss [changes only the digits'
# embeddings](findings.ipynb), and here it has a weight of 0.01, against 0.99 for the cross-entropy.
#
# A branch is 200 steps: a fifth of FLAN base's training, and under a tenth of the others'. So even
# a narrow interval around zero rules out only a quick gain, and not one that needs the method from
# the start. The intervals cover the luck of a branch, and not that of the trunk: a trunk with
# another seed might respond to a method differently.
#
# FLAN small's fifth seed branches from a second training of its trunk, with the same examples on
# another CPU. A method is always compared with Digits from the very same weights.

# %%
talk_views = numeracy.reported("aggregation").query("problems == 'fermat'")["view"].dropna()
pretrained = rows[~rows["model"].str.startswith("miniature")]
numeracy.show(
    numeracy.changes(pretrained, baseline="digits", with_baseline=True),
    "The accuracy of Digits, and each method's change from it. FERMAT is the talk's ten views, and "
    "MAWPS is another set of word problems.",
    rows="method",
    columns="problems",
    store=runs,
)

# %% [markdown]
# ## The talk's table
#
# MAWPS holds most of FERMAT's problems, so its second column leaves those out. The talk does not
# say which part of MAWPS it took, and the miniature is not tested on it. The talk counts the 500
# problems that cannot be commuted as wrong, where we leave them out.
#
# FLAN large is not run, since it needs many hours of a GPU. This command trains its arms:
#
# ```sh
# numeracy book --profile paper --rerun --only digit_aggregation --model google/flan-t5-large
# ```

# %%
rows = rows[rows["method"].isin(["digits", "agg", "aux"]) & rows["view"].isin(talk_views)]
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
# ## Another way to mark digits
#
# The talk ends by asking for better ways to give a model a number. A sum of digit embeddings offers
# the model one more vector, and hopes that it is used. **Place-value embeddings** instead add to
# each digit a learned vector that says where the digit stands. The model can then find the tens of
# both operands without counting tokens. They are a relative of Abacus embeddings (McLeish and
# others, 2024).
#
# We tried [six variants](#settings-chosen-on-development-data) on development data, and kept the
# best as the method `places`.

# %% [markdown]
# Before the design was fixed, the simplest variant had been scored on three of FERMAT's views:
# Original, 2 digit and 3 digit. So the other sixteen are the cleaner test.

# %%
pair = branches[(branches["problems"] == "fermat") & branches["method"].isin(["digits", "places"])]
was_seen = pair["view"].isin(["Original", "2 digit", "3 digit"])
views = was_seen.map({True: "the three seen before", False: "the other sixteen"})
parts = pd.concat([pair.assign(views="all 19"), pair.assign(views=views)])
found = numeracy.changes(parts, baseline="digits", by="views", with_baseline=True)
gain = found[found["is_change"] & (found["model"] == "miniature")].set_index("views")
numeracy.say(
    "We aimed for a gain of 5 points on all of FERMAT, and measured {all:+.2f}. On the other "
    "sixteen views the interval runs from {low:+.2f} to {high:+.2f}.",
    all=gain["value"].get("all 19"),
    low=gain["low"].get("the other sixteen"),
    high=gain["high"].get("the other sixteen"),
)

# %%
numeracy.show(
    found,
    "The accuracy of Digits on FERMAT, and the change with place-value embeddings.",
    store=runs,
)

# %% [markdown]
# ## What it means
#
# Putting numbers in order and helping a model are separate claims. The first holds, but is no
# evidence for the second. The second is open: the talk trains with its methods from the start, and
# for far longer than one of our branches, so only such a run can test its gains.
#
# **Try it.** Work out the vectors of 199 and 200 by hand. How far apart are they, beside 200 and
# 201? Then [write an aggregator of your own](own_method.ipynb).
#
# ## More detail
#
# ### The two claims' own test

# %% [markdown]
# The talk's two claims are judged on the ten views of its own table. They were named before any
# test, as were the place-value embeddings, so their intervals need no correction. Any other method
# should be judged by the wider interval, which allows for the number of methods that we tried.

# %%
on_ten = branches[branches["view"].isin(talk_views)]
figures = {
    "change": numeracy.changes(on_ten, baseline="digits"),
    f"change, corrected for {runs.arms_tried} methods": numeracy.changes(
        on_ten, baseline="digits", corrected_for=runs.arms_tried
    ),
}
numeracy.show(
    pd.concat(table.assign(figure=name) for name, table in figures.items()),
    "Changes from Digits on the talk's ten views of FERMAT.",
    rows="method",
    store=runs,
)

# %% [markdown]
# Our Fourier arm only adds a vector at `[AGG]`. Its paper also replaces the digit tokens and the
# output layer, so the arm is no test of that paper's claim. Nor does contrastive tying get much of
# a test: the miniature writes only 22 different tokens, and a batch holds most of those.
#
# ### Settings chosen on development data

# %% [markdown]
# The talk does not give lambda, the share of the cross-entropy in its auxiliary loss. We chose it
# on development data, where the built-in problems stand in for FERMAT. At 1 the loss would be
# Digits itself. The pretrained models take the miniature's value. As written, the loss reaches only
# the ten digit embeddings, so a short branch gives it little room to act.

# %%
trials = numeracy.predictions("testbed_trials", store=runs).rename(columns={"ce_weight": "lambda"})
trials = trials.groupby(["method", "lambda", "problems"], sort=False, dropna=False)
trials = 100 * trials["correct_strict"].mean().unstack()
trials = trials.assign(mean=trials.mean(axis=1))
has_lambda = trials.index.get_level_values("lambda").notna()
numeracy.show(
    trials[has_lambda],
    "Measured development accuracy in percent, on two trunks. The best mean wins.",
    store=runs,
)

# %%
numeracy.show(
    trials[~has_lambda].droplevel("lambda"),
    "Every variant of place-value embeddings: measured development accuracy in percent.",
    store=runs,
)

# %% [markdown]
# ### Place-value embeddings by view

# %%
numeracy.show(
    numeracy.changes(pair, baseline="digits", by="view", with_baseline=True),
    "The accuracy of Digits, and the change with place-value embeddings.",
    store=runs,
)

# %% [markdown]
# ### How tokenisers split numbers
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
# ### kNN F1 in full
#
# The talk shows F1 as a chart without values. The sets of numbers, the number of neighbours k, the
# Euclidean distance and the treatment of ties are our choice, and [Number
# methods](../docs/digits.md#knn-f1) gives them. At k = 10, a number's nine fellows in its own ten
# fill most of the places in any case. A smaller k asks whether the digits themselves are in order.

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
# ### Where a weighted sum fails
#
# 199 and 200 share no digit, so no weighted sum of their digits puts them side by side. Our
# odometer blends each digit's embedding toward the next digit's, by the fraction that the lower
# places make up. In 199 the first digit has turned 99% of the way from 1 to 2. You can [try any
# number](explorer.ipynb).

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
# digits of a long number barely move the vector, much as in the control. Whether it helps is a
# matter for [the test in training](#does-it-help-in-training).

# %% [markdown]
# ### How large must a change be?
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
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("digit_aggregation")

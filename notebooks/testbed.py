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
# # How to measure a gain of one point
#
# The talk's methods gain about one percentage point each. Two [miniatures](fine_tuning.ipynb) that
# are trained from scratch can differ by ten through luck alone. So the next chapters compare
# methods in a **testbed** that cancels most of the luck. This chapter checks that it works.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # the trunks, such as [1, 2]; None is the profile's

# %%
import numeracy

runs = numeracy.prepare("testbed", globals())
rows = numeracy.predictions("testbed", store=runs)
checks = rows[rows["method"].isin(["digits", "reordered", "quarter-more"])]
on_fermat = numeracy.changes(checks[checks["problems"] == "fermat"], baseline="digits")
said = on_fermat.set_index("method")[["value", "low", "high"]].round(2).T.to_dict("list")
said = {arm: "{:+.2f} points ({:+.2f} to {:+.2f})".format(*ends) for arm, ends in said.items()}
numeracy.say(
    "Shuffling the training examples should change nothing, and on FERMAT the testbed measures "
    "{nothing}. Training a quarter longer should help, and it measures {something}.",
    nothing=said.get("reordered"),
    something=said.get("quarter-more"),
)

# %%
numeracy.forest(
    numeracy.changes(checks, baseline="digits"),
    "The two checks, as changes from the baseline, Digits, on each of three tests.",
    panels="problems",
    store=runs,
)

# %%
runs

# %% [markdown]
# ## The idea
#
# We train eight miniatures for 3,000 steps, and stop them while they still have much to learn.
# These are the **trunks**. Each way of training that we compare, called an **arm**, then takes
# 1,000 more steps from every trunk. That is a **branch**. The baseline arm, **Digits**, writes each
# number one digit at a time and adds nothing else.
#
# An arm and its baseline start from the same weights and see the same examples, so they share their
# luck. Each trunk gives one difference, and the interval is over those eight. Here is that sum by
# hand, for the arm that trains a quarter longer. In the data, a trunk is called a seed.

# %% tags=["by-hand"]
from scipy.stats import t

pair = checks[checks["problems"] == "unseen combinations"]
by_trunk = 100 * pair.groupby(["seed", "method"])["correct_strict"].mean().unstack()
by_trunk = by_trunk.reindex(columns=["digits", "quarter-more"])
gains = by_trunk["quarter-more"] - by_trunk["digits"]
numeracy.say(
    "The trunks' own accuracy runs from {least:.0f}% to {most:.0f}%, yet the gain is {mean:+.2f} "
    "points, give or take {reach:.2f}.",
    least=by_trunk["digits"].min(),
    most=by_trunk["digits"].max(),
    mean=gains.mean(),
    reach=t.ppf(0.975, len(gains) - 1) * gains.sem(),
)

# %% [markdown]
# Every branch takes three tests. The design and each claim's deciding test were fixed before any of
# them was scored, and [the manual](../docs/testbed.md) gives them.
#
# | Test | Its items |
# |---|---|
# | FERMAT | all 19 views of problems by other authors. Claims are judged on this test |
# | Unseen combinations | training templates, with numbers that never came together in training |
# | Unseen wordings | templates that neither the trunk nor the branch has read |

# %%
numeracy.show(
    numeracy.changes(checks, baseline="digits"),
    "The two checks, as the library gives them.",
    rows="method",
    columns="problems",
    store=runs,
)

# %% [markdown]
# ## How much does a branch learn?
#
# A method can show an effect only if the branch still learns a good deal. Part of its gain over the
# trunk comes from the learning rate, which falls to zero during a branch.

# %%
lengths = rows[rows["method"].isin(["trunk", "digits", "digits-long"])]
numeracy.show(
    numeracy.accuracy(lengths),
    "Accuracy before and after a branch.",
    rows="method",
    columns="problems",
    store=runs,
)

# %% [markdown]
# ## Is the branch long enough?
#
# A method may need longer than a branch to pay off. So we repeat [the talk's two
# methods](digit_aggregation.ipynb#does-it-help-in-training) with a branch twice as long, against
# Digits at that length.

# %%
longer = numeracy.changes(rows[rows["method"].str.endswith("-long")], baseline="digits-long")
numeracy.show(
    longer,
    "Changes from Digits, with branches of 2,000 steps.",
    rows="method",
    columns="problems",
    store=runs,
)

# %%
upper_ends = longer[longer["problems"] == "fermat"].set_index("method")["high"]
numeracy.say(
    "On FERMAT, the intervals of the longer branches allow a gain of at most {agg:.2f} points for "
    "[AGG], and {aux:.2f} for the auxiliary loss.",
    agg=upper_ends.get("agg-long"),
    aux=upper_ends.get("aux-long"),
)

# %% [markdown]
# ## What it cannot test
#
# **Wording.** The miniature hardly reads. In training, 45% of a story's words are dropped and 20%
# replaced, lest it learn the templates by heart. With every word of a problem deleted, a trunk
# still keeps over half of its accuracy. So finding no gain from new wordings says nothing here.
#
# **A new token.** So that neither format is a shock, half of a trunk's examples have the `[AGG]`
# token, holding another number's vector. A trunk thus learns to ignore the token, and it does worse
# with the token than without. An arm that uses `[AGG]` starts behind, and must first undo that.
#
# Where such a test finds no gain, its claim gets **no verdict**. [The
# manual](../docs/testbed.md#what-it-cannot-test) has the measurements.
#
# ## What it means
#
# The first check's interval is about the least effect that the testbed can find. The miniature gets
# few of FERMAT's problems right, so an effect there has less room than on the other two tests,
# which every chapter also shows. And a verdict from the testbed is about a tiny model that has read
# only arithmetic problems. A pretrained model may differ, so we also try some of the number
# methods [in three](digit_aggregation.ipynb#does-it-hold-in-a-pretrained-model).
#
# **Try it.** [Put a method of your own in the testbed](own_method.ipynb).
#
# ## More detail
#
# ### The baseline on each view

# %%
digits = rows[rows["method"] == "digits"]
numeracy.show(
    numeracy.accuracy(digits, by="view"),
    "Digits on each view. No training example has numbers in words, or with commas or spaces.",
    store=runs,
)

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("testbed")

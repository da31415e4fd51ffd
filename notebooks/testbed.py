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
# # A testbed that can decide
#
# The talk's methods gain about one point each. Two processor cores can train only a
# [miniature](fine_tuning.ipynb), and two miniatures that are trained from scratch can differ by ten
# points through luck alone. So the next chapters compare methods in another way, which this one
# explains and checks.
#
# We train eight miniatures for 3,000 steps, and stop them while they still have much to learn.
# These are the **trunks**. Each way of training that we compare, called an **arm**, then takes
# 1,000 more steps from every trunk. That is a **branch**. An arm and its baseline start from the
# same weights and see the same examples in the same order, so most of the luck cancels. Each trunk
# gives one paired difference, and the interval is over those eight. In tables, a trunk is a seed.
#
# Every branch takes three tests.
#
# | Test | Its items |
# |---|---|
# | FERMAT | all 19 views of problems by other authors. This test decides every claim |
# | Unseen combinations | training templates, with operands that never came together in training |
# | Unseen wordings | templates that neither the trunk nor the branch has read |
#
# The design, the deciding tests and the corrections were fixed before any test was scored. [The
# manual](../docs/testbed.md) gives them, and says how to put a method of your own in the testbed.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # the trunks, such as [1, 2]; None is the profile's

# %%
import numeracy

runs = numeracy.prepare("testbed", globals())
runs

# %% [markdown]
# ## How much does a branch learn?
#
# A method can show an effect only if the branch still learns a good deal. The baseline, **Digits**,
# writes each number one digit at a time and adds nothing else. Part of its gain over the trunk
# comes from the learning rate, which falls to zero during a branch.

# %%
rows = numeracy.predictions("testbed", store=runs)
lengths = rows[rows["method"].isin(["trunk", "digits", "digits-long"])]
numeracy.show(
    numeracy.accuracy(lengths),
    "Accuracy before and after a branch.",
    rows="method",
    columns="problems",
    store=runs,
)

# %%
digits = rows[rows["method"] == "digits"]
numeracy.show(
    numeracy.accuracy(digits, by="view"),
    "Digits on each view. No training example has numbers in words, or with commas or spaces.",
    store=runs,
)

# %% [markdown]
# ## Can it tell nothing from something?
#
# A short branch could make every arm look alike, or a flaw could make like arms differ. So there
# are two checks. Digits with its examples in another order should show no effect. Digits with a
# quarter more steps should show one.

# %%
checks = rows[rows["method"].isin(["digits", "reordered", "quarter-more"])]
numeracy.forest(
    numeracy.changes(checks, baseline="digits"),
    "The two checks, as changes from Digits.",
    panels="problems",
    store=runs,
)

# %%
numeracy.show(
    numeracy.changes(checks, baseline="digits"),
    "The same changes as figures.",
    rows="method",
    columns="problems",
    store=runs,
)

# %% [markdown]
# ## Is the branch long enough?
#
# A method may need longer than a branch to pay off. That is a risk for `[AGG]` above all. So that
# neither format is a shock, half of a trunk's examples have the `[AGG]` token, holding another
# number's vector. A trunk may thus have learnt to ignore the token, and a branch must undo that. We
# therefore repeat [the talk's two methods](digit_aggregation.ipynb#does-it-help-in-training) with a
# branch twice as long, against Digits at that length.

# %%
longer = rows[rows["method"].str.endswith("-long")]
numeracy.show(
    numeracy.changes(longer, baseline="digits-long"),
    "Changes from Digits, with branches of 2,000 steps.",
    rows="method",
    columns="problems",
    store=runs,
)

# %% [markdown]
# ## What it means
#
# The width of the first check's interval is about the least effect that the testbed can find. A
# verdict from it is about a model of under half a million weights that has read only arithmetic
# problems. A pretrained model may differ, and only training one can show whether it does.
#
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself
#
# ```sh
# numeracy testbed --methods agg,ntl
# papermill notebooks/testbed.ipynb out.ipynb -p profile smoke
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.

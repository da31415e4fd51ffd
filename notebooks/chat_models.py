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
# # Do today's small models still fail this way?
#
# The talk's models date from 2022 or before, and answer with a bare number. A **chat model** writes
# out its working first. We give two small ones from 2024, SmolLM2-135M-Instruct and
# SmolLM2-360M-Instruct, room for that working. Then we test [the talk's three
# claims](fermat_zero_shot.ipynb) on them: that a number's form, its size and a second step matter.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare("chat_models", globals())
runs.show_findings()

# %%
rows = pd.concat(numeracy.predictions(name, store=runs) for name in ("zero_shot", "problems"))
rows = rows.drop(columns=["method", "conditions"])

# FLAN answered more items. Keep only those that the chat models were asked too.
item = ["problems", "view", "index"]
has_room = rows["max_tokens"] == rows["max_tokens"].max()
rows = rows.merge(rows.loc[has_room, item].drop_duplicates())
fermat, builtin = rows[rows["problems"] == "fermat"], rows[rows["problems"] == "builtin"]

drawn = ["Original", "Fixed 1dp", "Fixed 2dp", "Worded", "2 digit", "1000+ random"]
numeracy.forest(
    numeracy.changes(fermat[fermat["view"].isin(drawn)], baseline="Original", across="view"),
    "How accuracy changes from FERMAT's original problems when only their numbers change. Every "
    "model has the same problems.",
    rows="view",
    panels="model",
)

# %%
runs

# %% [markdown]
# ## The idea
#
# The talk lets a model write 16 tokens, and takes the last number as its answer. A chat model has
# hardly restated the question by then. Here is a made-up output, whole and cut short.

# %% tags=["by-hand"]
working = "The shelf starts with 5 jars, and 25 more arrive. So there are 5 + 25 = 30 jars."
cut_off = working[:41]

assert numeracy.is_correct(working, "30") and not numeracy.is_correct(cut_off, "30")
numeracy.say("The whole output is right. Cut off, it reads: {start}", start=cut_off)

# %% [markdown]
# So each chat model gets the question alone in its own chat template, and may write 256 tokens.
# Decoding is greedy. Beside them stand two of the talk's models, FLAN base and FLAN large. Those
# keep the talk's prompt and 16 tokens, which is room enough for a bare number. All are judged by
# [our strict scorer](../docs/scoring.md#strict).
#
# ## Accuracy by view
#
# A **view** is the same problems with their numbers changed in one way. A long answer is slow on
# two cores. So the `cpu` profile asks 300 of FERMAT's problems in the six views that decide the
# first two claims, and at least 100 in each other view. No figure here is reported by the talk.

# %%
numeracy.show(numeracy.accuracy(fermat, by="view"), "Accuracy on FERMAT by view.", rows="model")

# %% [markdown]
# ## On problems that they cannot have seen
#
# FERMAT's problems were public long before these models were trained. A model that had learnt one
# by heart might fail to recall it once 5 becomes 5.0, whatever it knows of numbers. The [built-in
# problems](your_model.ipynb#accuracy-on-new-problems) are newer than the models, so a change there
# has no such cause.

# %%
numeracy.show(
    numeracy.changes(builtin, baseline="Original", across="view", with_baseline=True),
    "Accuracy on the built-in problems as they were written, and the change in each view that "
    "keeps the numbers' values.",
    rows="model",
    columns="view",
)

# %% [markdown]
# ## What it means
#
# A weakness that shows on FERMAT and not on the built-in problems may come from recall. But the two
# sets also differ in difficulty, and their intervals are wide, so that is only a hint.
#
# A verdict here is about one model. Where a model is seldom right, it has little to lose, so read a
# small change beside the accuracy that it starts from. Both models are far smaller than those that
# people chat with, so these results say nothing of those.
#
# **Try it.** Give a larger chat model 100 of FERMAT's problems in every view:
#
# ```sh
# numeracy evaluate --model NAME --max-tokens 256 --limit 100
# ```
#
# ## More detail
#
# ### One step and two

# %%
in_every_view = fermat.groupby("index")["in_every_view"].transform("all")
common = fermat[in_every_view.astype(bool)]
is_one_step = common["operation"].isin(["a+b", "a-b", "a*b", "a/b"])
steps = is_one_step.map({True: "one step", False: "two steps"})
numeracy.show(
    numeracy.accuracy(common.assign(steps=steps).sort_values("steps"), by="steps"),
    "Accuracy over all views, on the problems that were asked in all of them.",
    rows="model",
)

# %% [markdown]
# ### Was there room enough?
#
# Any model's output that reaches its limit is wrong, unless it has already marked an answer, as in
# "The answer is 30." The limit of 256 comes from [a run on another set](your_model.ipynb), SVAMP,
# in which the smaller model had 512 tokens. Of its 598 outputs, 67 ran past 256, and none of those
# was right.

# %%
kinds = 100 * fermat.groupby("model", sort=False)["kind"].value_counts(normalize=True)
numeracy.show(
    kinds,
    "Measured outputs on FERMAT by kind, in percent. An empty cell is none.",
    decimals=1,
)

# %% [markdown]
# [Scoring](../docs/scoring.md#graded-measures) defines the kinds.
#
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("chat_models")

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
# # What to do with your model
#
# Test it on fresh numbers before you change anything. If you then train it, get a strong baseline
# before you try a **number method**, which changes how numbers are encoded or scored. The evidence
# for each step follows, with the scale at which we have it.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare(["zero_shot", "augmentation", "bootstrap", "aggregation"], globals())
runs

# %% [markdown]
# ## Which test to run
#
# Ask the same problems with their numbers changed, and compare each view with the original.
#
# ```sh
# numeracy evaluate --model google/flan-t5-small --problems builtin --limit 20
# ```
#
# Put your own model's name or folder there, or [an
# endpoint](../docs/evaluating.md#behind-an-endpoint), and drop the limit. The built-in problems are
# new, so an older model cannot have learnt them. Read three things in the report: the share of
# outputs that were cut off, the share that only copy a number from the question, and the weakest
# view. If either share is large, [the accuracy says
# little](findings.ipynb#a-model-can-score-by-repeating-the-question).
#
# The evidence that one accuracy is not enough is at the talk's own scale:

# %%
tested = runs.claims[runs.claims["claim"].isin(["formatting", "magnitude", "steps"])]
tested = tested.dropna(subset="effect").set_index(["statement", "model"])
numeracy.show(
    tested[["verdict", "effect", "low", "high"]],
    "Measured changes in accuracy, in points, with their 95% intervals from low to high.",
)

# %% [markdown]
# ## Which method to try first
#
# This table has the changes to training that we have tested in the miniature, a tiny model. It
# gives each one's gain on FERMAT, and on [familiar stories with new
# numbers](testbed.ipynb#the-idea), where there is more room to improve. The advice follows one
# rule: **try** a change if its interval is above zero there or on FERMAT. Otherwise it **hurt** the
# miniature if an interval is below zero, and is **open** if none is. Neither rules it out for your
# model, least of all for `[AGG]` and new wordings, which [this test is biased
# against](testbed.ipynb#what-it-cannot-test). The rule was not fixed in advance, and the intervals
# are not widened for the number of rows, so confirm a gain before you rely on it. The extra
# examples of Scaled come from the same stories, and those of Diversified from [new
# ones](augmentation.ipynb).

# %%
contrasts = {
    "aggregation": ("digits", "a number method"),
    "augmentation": ("base", "50% more examples"),
    "bootstrap": ("repeated", "new questions in place of repeats"),
}
tests = ["unseen combinations", "fermat"]
parts = []
for experiment, (baseline, kind) in contrasts.items():
    rows = numeracy.predictions(experiment, model="miniature", store=runs)
    rows = rows[rows["problems"].isin(tests) & (rows["method"] != "original")]
    parts.append(numeracy.changes(rows, baseline).assign(kind=kind))
gains = pd.concat(parts, ignore_index=True).sort_values(["problems", "value"], ascending=False)

helped = gains.groupby("method")["low"].transform("max") > 0
hurt = gains.groupby("method")["high"].transform("min") < 0
advice = pd.Series("open", gains.index).mask(hurt, "hurt").mask(helped, "try")
numeracy.show(
    gains.assign(advice=pd.Categorical(advice, ["try", "open", "hurt"])),
    "Each change against its own baseline, in the miniature.",
    rows=["kind", "method"],
    columns="problems",
    store=runs,
)

# %% [markdown]
# All of that is measured in a miniature, so it tells you where to look first and not what your
# model will gain. Our place-value embeddings help the miniature, for example, and gained nothing
# [in FLAN small](digit_aggregation.ipynb#does-it-hold-in-a-pretrained-model). For a baseline, start
# with [the fast recipe](../docs/training.md#the-fast-recipe), which raised the accuracy of every
# model that we [fine-tuned](fine_tuning.ipynb) with it:
#
# ```sh
# numeracy train --model google/flan-t5-small --out tuned --recipe fast --examples 64
# ```
#
# This small run only checks the command. Remove `--examples` to train properly. To try a
# number method against that baseline, add `--method`, or call
# [`numeracy.attach`](../docs/digits.md#in-a-model) in your own training. Train both with several
# seeds, on one machine, and [pair their answers](../docs/evaluating.md#comparing-two-runs).
#
# ## Provenance

# %%
runs.show_provenance()

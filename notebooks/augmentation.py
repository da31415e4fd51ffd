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
# # Does diversity beat size?
#
# The talk adds 100,000 training examples to its 200,000, once from the same templates and once
# from new ones. It finds that the new templates help more. It shows this as a chart without
# values, so this chapter has no reported figure. It asks the same in the
# [testbed](testbed.ipynb), which cannot settle the matter for a pretrained model.
#
# | Arm | A branch's training examples |
# |---|---|
# | Base | 64,000 from the teachers' templates |
# | Scaled | Base's, and 32,000 more from the same templates |
# | Diversified | Base's, and 32,000 from FERMAT's AQUA and GSM8K templates |
# | SVAMP | Base's, and 32,000 from SVAMP's problems, in Base's mix of operations |
#
# On one trunk, every arm has the very same 64,000 examples. The three larger arms take the same
# number of steps, which is half as many again as Base takes. So Scaled against Base mixes more
# data with more training, and only the comparisons with Scaled test diversity. Templates that are
# faulty, or resemble a FERMAT problem, are left out. The `paper` profile also trains pretrained
# models, on the talk's numbers of examples and on its templates as they were released.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # trunks or training seeds, such as [1, 2]; None is the profile's

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare("augmentation", globals())
runs

# %%
trainings = numeracy.provenance("augmentation", store=runs).dropna(subset="steps")
sizes = trainings.groupby(["model", "method"], sort=False)[["examples", "templates", "steps"]]
numeracy.show(sizes.mean(), "Each arm's training, as a mean over seeds.", decimals=0, store=runs)

# %%
zero_shot = numeracy.predictions("zero_shot", store=runs)  # a pretrained model's untrained arm
rows = pd.concat([zero_shot, numeracy.predictions("augmentation", store=runs)])
numeracy.show(
    numeracy.accuracy(rows), "Accuracy on each test.", rows="method", columns="problems", store=runs
)

# %% [markdown]
# ## The answer
#
# Each difference is taken within a trunk. Diversified minus Scaled, on all of FERMAT, decides the
# claim. An arm is better or worse only if the 95% interval of its difference leaves out zero, which
# a star marks.


# %%
def contrasts(rows, by=()):
    """More data against Base, and other templates against as much more data."""
    larger = rows[rows["method"].isin(["base", "scaled"])]
    diverse = rows[rows["method"].isin(["scaled", "diversified", "diversified-svamp"])]
    size = numeracy.changes(larger, baseline="base", by=by)
    diversity = numeracy.changes(diverse, baseline="scaled", by=by)
    return pd.concat([size.assign(figure="minus Base"), diversity.assign(figure="minus Scaled")])


numeracy.show(contrasts(rows), "Paired differences.", rows="method", columns="problems", store=runs)

# %% [markdown]
# ## By view and by operation
#
# With this many intervals, about one in twenty would leave out zero by chance.


# %%
def show_by(column):
    fermat = rows[rows["problems"] == "fermat"]
    levels = numeracy.accuracy(fermat, by=column).assign(figure="accuracy")
    figures, caption = pd.concat([levels, contrasts(fermat, column)]), f"The arms by {column}."
    return numeracy.show(figures, caption, rows="method", columns=column, store=runs)


show_by("view")

# %%
show_by("operation")

# %% [markdown]
# ## What else changes with the templates?
#
# The talk's new templates change the mix of operations as well as the wording. The SVAMP arm is
# our addition, and keeps the mix. It has confounds of its own. SVAMP was written by varying
# school problems much like FERMAT's, and has distractor numbers as FERMAT does, so a gain may
# come from being closer to the test. And a branch learns the words of its own templates,
# so both diverse arms know more words.

# %%
larger = trainings[trainings["method"] != "base"]
counts = pd.DataFrame(
    [run["training"]["operations"] for run in larger["manifest"]],
    index=pd.MultiIndex.from_frame(larger[["model", "method"]]),
)
shares = 100 * counts.div(counts.sum(axis=1), axis=0).fillna(0)
shares = shares.reindex(columns=numeracy.reported("operations")["operation"], fill_value=0)
shares = shares.assign(others=(100 - shares.sum(axis=1)).clip(lower=0))
numeracy.show(
    shares.groupby(["model", "method"], sort=False).mean(),
    "Each operation's share of the training examples, in percent.",
    decimals=1,
    store=runs,
)

# %% [markdown]
# ## What it means
#
# The miniature learns its words from the templates alone, while a pretrained model brings them
# along. New templates may therefore do other work in each. An interval that holds zero does not
# show that diversity is useless: its ends say how large a gain or loss these seeds leave open.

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
# papermill notebooks/augmentation.ipynb out.ipynb -p profile smoke
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.

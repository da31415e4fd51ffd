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
# # Coverage of the talk
#
# Where is each table and chart of the talk, and how much of it has been measured again?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare(None, globals())
runs

# %% [markdown]
# ## Tables
#
# A reduced run has a sample of the problems, or a small share of the talk's training. The
# miniature is none of the talk's models, so it is never a counterpart.

# %%
names = {"zero_shot": "zero-shot", "fine_tuned": "fine-tuned", "aggregation": "digit aggregation"}
talk = pd.concat(numeracy.reported(name).assign(experiment=name) for name in names)
by = talk["view"].notna().map({True: "FERMAT by view, ", False: "FERMAT by operation, "})
talk["table"] = by.mask(talk["experiment"] == "aggregation", "") + talk["experiment"].map(names)

ours = numeracy.results(store=runs).merge(numeracy.provenance(store=runs)[["run", "conditions"]])
ours = ours[(ours["profile"] != "smoke") | (profile == "smoke")]
ours["model"] = ours["model"].str.replace(r" \(yours, \w+\)$", "", regex=True)  # added runs count
is_reduced = ours["conditions"].str.contains("a sample of|of the talk's training")
ours["state"] = is_reduced.map({False: "measured in full", True: "measured in a reduced run"})

cell = ["experiment", "model", "method", "test_set"]
fullest = ours.loc[is_reduced.sort_values().index].drop_duplicates(cell)
cells = talk.merge(fullest[[*cell, "state"]], how="left", on=cell)
cells = cells.fillna({"state": "not run"})
counted = pd.concat([cells, cells.assign(table="all")])
counted = pd.concat([counted.assign(state="reported"), counted])
states = ["reported", "measured in full", "measured in a reduced run", "not run"]
counted["state"] = pd.Categorical(counted["state"], states)
numeracy.show(
    counted.groupby(["table", "state"], sort=False, observed=True).size(),
    "The talk's reported cells, and how many of them are measured here with the same model. "
    "An empty cell means zero.",
)

# %% [markdown]
# ## Each table and model
#
# A command in the last column computes a model's missing cells, and shows them in this book beside
# ours. Those with the `paper` profile take many hours of a GPU. Add `--dry-run` to see how many.
# The `cpu` profile leaves out training FLAN large, since even a reduced run takes it many hours of
# a CPU.

# %%
commands = {
    "zero_shot": "numeracy book --rerun --only fermat_zero_shot",
    "fine_tuned": "numeracy book --profile paper --rerun --only fine_tuning",
    "aggregation": "numeracy book --profile paper --rerun --only digit_aggregation",
}


def about(own):
    """One model's cells of one table: their state, and for missing ones the cause and remedy."""
    counts, (experiment, name) = own["state"].value_counts(), own[["experiment", "model"]].iloc[0]
    is_missing = "not run" in counts
    return pd.Series(
        {
            "cells": ", ".join(f"{count} {state}" for state, count in counts.items()),
            "why not": runs.why_not(name) if is_missing else "",
            "command": f"{commands[experiment]} --model {name}" if is_missing else "",
        }
    )


by_model = cells.groupby(["table", "model"], sort=False)[["experiment", "model", "state"]]
numeracy.show(by_model.apply(about), "Each of the talk's tables, model by model.", store=runs)

# %% [markdown]
# ## Where to find each
#
# The talk's charts have no values, so they have no reported figures. The [front
# page](../index.ipynb) says which of them were run.
#
# | In the talk | Here | Notebook |
# |---|---|---|
# | three everyday tasks | [Why numeracy matters](why_numeracy.ipynb) | `why_numeracy` |
# | the views, and the zero-shot tables | [FERMAT](fermat_zero_shot.ipynb) | `fermat_zero_shot` |
# | fine-tuning, and overlap | [Fine-tuning](fine_tuning.ipynb) | `fine_tuning` |
# | augmentation | [Does diversity beat size?](augmentation.ipynb) | `augmentation` |
# | MetaMath's example and results | [Bootstrapping](bootstrap.ipynb) | `bootstrap` |
# | pretraining, in and out of domain | [Pretraining](pretraining.ipynb) | `pretraining` |
# | kNN F1, and its table | [Digit aggregation](digit_aggregation.ipynb) | `digit_aggregation` |
#
# ## Provenance
#
# The reported cells are copied from the talk's tables. The measured ones are counted in the runs of
# this book, each time it is built.
#
# ## Fill the rest
#
# The `gpu` profile regenerates the tables of the talk's base models in a night, and adds its rows
# to this book. The `paper` profile has a full run for every reported cell. Of the two, only the
# `gpu` profile's large miniature has been run.
#
# ```sh
# numeracy book --profile gpu --rerun --dry-run    # the runs, downloads, disk, memory and hours
# numeracy book --profile gpu --rerun
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.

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
# # A method of your own
#
# This tutorial goes from an idea for an aggregator to its row beside ours. An **aggregator** makes
# one vector of a number's digit embeddings, which the model then reads at an extra token, as in
# [the talk](digit_aggregation.ipynb). [Get started](../start.md) first, and open this notebook with
# `make lab`. Its one slow cell takes about 20 minutes on two cores.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import numeracy

runs = numeracy.prepare("aggregation", {"profile": profile, "model": "miniature", "store": store})
runs

# %% [markdown]
# ## Write it
#
# The function gets one row for each digit, from the left, and returns one vector. This one keeps
# the first digit, which says how large the number is among those of its length, and a little of the
# last, which says whether it is even. The method goes in a file, so that each run can record which
# code made it.

# %% tags=["by-hand"]
idea = """
import numeracy


def ends(digits):
    return digits[0] + 0.1 * digits[-1]


mine = numeracy.Method("ends", aggregator=ends)
"""
exec(idea, written := {})
numeracy.say("The method is called {name}.", name=written["mine"].name)

# %% [markdown]
# ## Check it in a second
#
# Does it keep close numbers close? That [proves nothing about
# training](findings.ipynb#random-embeddings-also-keep-close-numbers-close), but it shows that the
# function runs.

# %% tags=["by-hand"]
import numpy as np

embeddings = np.random.default_rng(0).normal(size=(10, 64))
numeracy.say(
    "On three-digit numbers with random embeddings, its kNN F1 is {mine:.2f}, and the talk's is "
    "{talk:.2f}.",
    mine=numeracy.knn_f1(embeddings, range(100, 1000), written["ends"]),
    talk=numeracy.knn_f1(embeddings, range(100, 1000), "talk"),
)

# %% [markdown]
# ## Train it
#
# Set `rerun = True` in the first cell. The next cell then trains your method and its baseline from
# each of the [testbed's](testbed.ipynb) eight trunks. If you stop it, it goes on from where it was.

# %% tags=["by-hand"]
import subprocess
import sys
from pathlib import Path

folder = Path("runs/own-method")
if rerun:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "idea.py").write_text(idea)
    options = ["--methods", f"{folder}/idea.py:mine", "--out", folder]
    options += ["--seeds", "1", "--examples", "128"] if profile == "smoke" else []
    subprocess.run([sys.executable, "-m", "numeracy", "testbed", *options], check=True)
numeracy.say("Your runs are in runs/own-method." if rerun else "Not run, since rerun is False.")

# %% [markdown]
# ## Put it beside ours
#
# Each method is compared with its own baseline, which was trained on the same machine. If you
# change the idea, the newest run of each trunk is the one shown.

# %% tags=["by-hand"]
import pandas as pd

ours = numeracy.predictions("aggregation", store=runs)
gains = [numeracy.changes(ours, "digits").assign(source="recorded")]
if rerun:
    newest = numeracy.provenance("testbed", store=folder).drop_duplicates(
        ["method", "seed"], keep="last"
    )
    yours = numeracy.predictions("testbed", store=folder).merge(newest[["run"]])
    gains.append(numeracy.changes(yours, "digits").assign(source="yours"))
numeracy.forest(
    pd.concat(gains),
    "Each method's change from one token a digit.",
    panels="problems",
    colour="source",
    store=runs,
)

# %% [markdown]
# ## What to try next
#
# An interval that holds zero is a result too. If yours is clear of zero, remember how many ideas
# you tried, and [confirm it on other trunks](../docs/testbed.md#test-your-own-method). A method can
# also add a vector to each digit, or change the loss: see [Your own
# method](../docs/digits.md#your-own-method).

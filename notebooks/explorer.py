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
# # Explore
#
# An accuracy hides what a model wrote, and an F1 hides which numbers it confuses. Here you can look
# at both. Nothing is sent anywhere, and no model runs.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import numeracy

runs = numeracy.prepare("explorer", globals())
runs

# %% [markdown]
# ## A number and its neighbours
#
# An [aggregator](digit_aggregation.ipynb) makes one vector of a number's digit embeddings. If it
# keeps numbers in order, the nearest vectors belong to the nearest numbers. Try 199, which shares
# no digit with 200, and then 555. The odometer also blends each digit toward the next. Max, min and
# median are left out, since they need a model's own weights, which this book does not hold.

# %%
runs.show_widget("playground")

# %% [markdown]
# ## One problem in all its views
#
# These are the recorded outputs behind [The same test on new problems](your_model.ipynb), with each
# model's token limit there, and those of a [fine-tuned](fine_tuning.ipynb) T5 base. The verdicts
# are the [strict scorer's](../docs/scoring.md). The problems are our model-written ones. FERMAT's
# are not shown, since its authors keep its questions apart from its answers.

# %%
runs.show_widget("explorer")

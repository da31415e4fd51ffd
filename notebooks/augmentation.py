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
# values, so this chapter has no reported figure. It asks the same of the
# [miniature](fine_tuning.ipynb), which cannot settle the matter for a pretrained model.
#
# | Arm | Training examples |
# |---|---|
# | Untrained | none: the miniature's random weights, as a floor and not as a result |
# | Base | 200,000 from the teachers' templates |
# | Scaled | Base's, and 100,000 more from the same templates |
# | Diversified | Base's, and 100,000 from FERMAT's AQUA and GSM8K templates |
# | SVAMP | Base's, and 100,000 from SVAMP's problems, in Base's mix of operations |
#
# Within a seed, every arm has the very same 200,000 examples. The three larger arms take the same
# number of steps, which is half as many again as Base takes. So Scaled against Base mixes more
# data with more training, and only the comparisons with Scaled test diversity. Templates that are
# faulty, or resemble a FERMAT problem, are left out, except for the pretrained models of the
# `paper` profile.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's

# %%
from numeracy.report import context
from numeracy.report.chapters import augmentation, claims
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %%
augmentation.overview(evidence)

# %% [markdown]
# ## The answer
#
# Each difference is taken within a seed, over all FERMAT items. An arm is called better or worse
# if the 95% interval of its difference leaves out zero.

# %%
augmentation.verdict(evidence)

# %% [markdown]
# ## By view and by operation

# %%
augmentation.by_view(evidence)

# %%
augmentation.by_operation(evidence)

# %% [markdown]
# ## What else changes with the templates?
#
# The talk's new templates change the mix of operations as well as the wording. The SVAMP arm is
# our addition, and keeps the mix. It has confounds of its own. SVAMP was written by varying
# school problems much like FERMAT's, and has distractor numbers as FERMAT does, so a gain may
# come from being closer to the test. And the miniature takes its vocabulary from its templates,
# so both diverse arms know more words.

# %%
augmentation.operation_mix(evidence)

# %% [markdown]
# ## What it means
#
# The miniature learns its words from the templates alone, while a pretrained model brings them
# along. New templates may therefore do other work in each. An interval that holds zero does not
# show that diversity is useless: its ends say how large a gain or loss these seeds leave open.

# %%
claims.of_chapter(evidence, "augmentation")

# %% [markdown]
# ## Provenance

# %%
augmentation.provenance(evidence)

# %% [markdown]
# ## Run it yourself
#
# ```sh
# papermill notebooks/augmentation.ipynb out.ipynb -p profile smoke
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.

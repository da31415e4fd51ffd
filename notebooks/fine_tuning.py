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
# # Fine-tuning, in miniature
#
# The talk fine-tunes five models on 200,000 examples, made from 100 templates that mathematics
# teachers wrote. It then asks how much of their success comes from having seen the same numbers.
#
# Two processor cores cannot repeat that. This chapter trains a **miniature** instead: a T5 of
# under half a million weights that starts from nothing, on as many examples as the talk has. Its
# numbers are smaller than the talk's. It can show which effects appear in a small model. It is
# not a reproduction of the talk's figures. [Training](../docs/training.md) gives its design and
# its ranges.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from numeracy.report import context
from numeracy.report.chapters import fine_tuning
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %%
fine_tuning.training(evidence)

# %% [markdown]
# ## What does it learn?
#
# Three things were kept out of training, and are tested apart. **Combinations** are operands that
# never met in one example. **Numbers** are examples with an operand that never occurred at all,
# even as an answer. **Templates** are wordings that the model never read; each seed holds out
# different ones. The design was fixed before any of these sets was scored. But its trials used
# twelve templates as development data, and some of those are test templates here, so the last row
# leaves them out.
#
# Long numbers occur only in sums and differences, and only a division divides evenly by design.
# So the numbers themselves hint at the operation, and some of the accuracy on unseen templates
# comes from that hint, not from reading.

# %%
fine_tuning.held_out(evidence)

# %% [markdown]
# ## On FERMAT
#
# FERMAT is a harder test: other authors, distractor numbers, and views far outside the
# miniature's ranges. It was never trained on numbers in words. No FERMAT problem, or template
# that resembles one, is in its training data. The reported rows are pretrained models, most of
# them hundreds of times its size, that were trained on larger numbers.

# %%
fine_tuning.by_view(evidence)

# %%
fine_tuning.by_operation(evidence)

# %% [markdown]
# ## Does overlap with training help?
#
# Each FERMAT item is classed by what it shares with the examples that the model saw. The talk
# shows this only as a chart, so there is no reported figure. The authors released no code for it:
# comparing operands by value, and the class Unseen, are our choice.

# %%
fine_tuning.dependency(evidence)

# %% [markdown]
# Small numbers are both seen more often and easier, so that chart overstates what overlap does.
# Within one view the numbers are closer in size. Even there the classes differ in more than
# overlap: a product can be Exact only if it is small enough for the training ranges, and short
# operations repeat more often than long ones.

# %%
fine_tuning.dependency_within_views(evidence)

# %% [markdown]
# ## Provenance

# %%
fine_tuning.provenance(evidence)

# %% [markdown]
# ## Run it yourself
#
# ```sh
# numeracy train --model miniature --out my-miniature
# numeracy evaluate --model my-miniature
# papermill notebooks/fine_tuning.ipynb out.ipynb -p profile smoke
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.

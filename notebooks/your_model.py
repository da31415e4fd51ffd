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
# # Test your own model
#
# FERMAT is one fixed file, and it has been public since 2023. Its method is worth more than the
# file: take a word problem, change only its numbers, and see what breaks. This chapter applies
# that method to any problems and any model.
#
# ```sh
# numeracy evaluate --model google/flan-t5-small --problems builtin
# numeracy evaluate --model ./my-model --problems my-problems.csv
# ```
#
# A problem file needs two columns, `question` and `equation`. Each command prints a profile, and
# writes it as an HTML page with sample failures. A model behind an API works too: see [Evaluating
# a model](../docs/evaluating.md).

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from numeracy.report import context
from numeracy.report.chapters import generator, own_model
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %% [markdown]
# ## One problem, 19 views
#
# The generator finds the equation's numbers in the question, rewrites them, and works out each
# answer exactly. Other numbers, such as the time below, keep their values. The authors did not
# release their generator, so this one is ours. [Problems and views](../docs/problems.md) gives
# its rules, and where they are our choice.

# %%
generator.example()

# %% [markdown]
# ## Can the generator be trusted?
#
# Eight of FERMAT's views follow from Original with no choice left open. The generator is given
# the released Original, and should arrive at the released items.

# %%
generator.agreement(evidence)

# %% [markdown]
# Other people's problems are less tidy. Where the generator cannot tell which number an equation
# means, it makes no item and says why. GSM8K has no equations, only calculator notes inside
# worked solutions, and these often leave out a step. Its Original needs none, so that view has
# every problem, and another view is compared with it only on the problems that both have.

# %%
generator.coverage(evidence)

# %% [markdown]
# ## Profiles on new problems
#
# The built-in set has 180 model-written problems, 20 for each of FERMAT's operations. SVAMP
# (Patel and others, 2021) is a public set whose problems often hold a number that is not needed.
# The talk uses neither, so nothing here is reported: every figure is measured.
#
# Each model gets its default limit. The FLAN models have the talk's 16 tokens. SmolLM2 is
# SmolLM2-135M-Instruct, a small chat model, so it has 512. That is slow on two cores, so in the
# `cpu` profile it answers three of the views.

# %%
own_model.by_view(evidence)

# %% [markdown]
# A chat model restates the question and explains before it answers, so 16 tokens mostly show where
# it was cut off. This is why it gets more, and why such a run gets no rank.

# %%
own_model.more_room(evidence)

# %% [markdown]
# ## When accuracy is near zero
#
# Two models that are almost never right can still differ in how wrong they are.

# %%
own_model.measures(evidence)

# %% [markdown]
# The talk names three skills: understanding numbers, inferring the equation, and doing the
# operation. The form of a wrong answer hints at which one failed. It is a hint only: with small
# numbers, a guess can land on another operation's result by chance, and an answer with two faults
# is unexplained.

# %%
own_model.kinds(evidence)

# %% [markdown]
# ## Is one model better?
#
# `numeracy compare RUN_A RUN_B` pairs two runs item by item. A problem's 19 views are not 19
# pieces of evidence, so its intervals resample whole problems.

# %%
own_model.comparisons(evidence)

# %% [markdown]
# ## A control for contamination
#
# FERMAT's problems come from older public sets, which a model may have met in training. The
# built-in problems were written after these models were trained. A model that remembers FERMAT
# should do better there. But the two sets also differ in wording, in the size of their numbers,
# and in how often copying a number is right by luck. A gap is a reason to look further, not a
# proof.

# %%
own_model.contamination(evidence)

# %% [markdown]
# ## Provenance

# %%
context.provenance(evidence, "problems")

# %% [markdown]
# ## Run it yourself
#
# ```sh
# papermill notebooks/your_model.ipynb out.ipynb \
#     -p profile smoke -p model google/flan-t5-small
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.

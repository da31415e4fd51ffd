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
# # Bootstrapping questions
#
# MetaMath makes new training questions from old ones in four ways. Two need a model: it solves
# the question again, or rewords it. The other two ask backward: one number becomes x, the old
# answer is given, and x is asked for. How many sound questions does each give?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's
methods = None  # arms to set beside the baseline, such as ["fobar"]; None is all
writer = None  # the model that solves and rephrases; None is the profile's
base_url = None  # an OpenAI-compatible endpoint that serves the writer

# %%
from numeracy.report import context
from numeracy.report.chapters import bootstrap, bootstrap_training, claims
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %% [markdown]
# ## The talk's example
#
# James buys 5 packs of 4 pounds of beef at $5.50 a pound, and pays 110. Here the problem, in our
# wording, goes through all four kinds. A model's text is kept only if it passes [the
# checks](../docs/bootstrapping.md#the-four-kinds), and a model this small often fails them.
# The checks look at numbers alone. A rewording that changes the meaning passes if the model then
# misreads it back to the old answer, so read what is kept.

# %%
bootstrap.example(evidence)

# %% [markdown]
# ## Backward questions from GSM8K
#
# We make a backward question only where we can prove that the answer determines x. That needs the
# problem's equation, which GSM8K does not give. We piece it together from the calculator notes in
# each solution, and many solutions do a step outside them. So most rejections say that we cannot
# check a question, not that it would be wrong.

# %%
bootstrap.rule_yield(evidence)

# %% [markdown]
# MetaMath's authors published backward versions of GSM8K's test questions.

# %%
bootstrap.backward(evidence)

# %% [markdown]
# ## Does it help a model?
#
# The paper's rows differ in their number of examples as well as their kind, so they do not
# separate the two.

# %%
bootstrap.reported()

# %% [markdown]
# Our arms all have the same number of examples and steps. They train on the built-in templates,
# which are model-written. Each template is bootstrapped once, with small numbers, and what is
# kept is then filled with any. Within a seed, every arm has the very same problems. It asks half
# of them in its new form, where the template has one, so a low yield makes a weak arm.
#
# The miniature cannot write prose. So on templates, for FLAN small too, answer augmentation is the
# chain of sums in the writer's solution, and in every other kind the response is the number alone.

# %%
bootstrap_training.kinds(evidence)

# %% [markdown]
# Forward and backward tests use the training templates, with operands that no training problem
# has. So neither a test problem nor a question made from it is trained on. The sum that undoes a
# problem, such as 10 - 7 for 3 + 7, can still be another problem's. Unseen wordings are templates
# that are held out, with all that was made from them. A model that never saw a backward question
# can hardly answer one, so a gain there says little. The paper's claim is about forward questions.

# %%
bootstrap_training.results(evidence)

# %% [markdown]
# The paper finds that accuracy rises with the diversity of the new questions. For M new samples x,
# originals o and a sentence embedding f, its **diversity gain** is:
#
# $$
# \frac{1}{M} \sum_{i=1}^{M} \min_{o} \| f(x_i) - f(o) \|^2
# $$
#
# Five arms are too few to test that finding. Nor do they differ in diversity alone: an arm with
# backward questions also has fewer forward ones.

# %%
bootstrap_training.diversity(evidence)

# %% [markdown]
# ## What it means
#
# A kind of question can help only as far as it can be made soundly, so read an arm beside its
# yield. The paper has a large writer, and a student that learns from worked solutions. A small
# writer and a miniature test less than that: whether a new form of the same problems helps.
#
# The paper adds its new questions to the old ones. At an equal size, they replace them. An arm with
# backward questions thus sees fewer forward ones, and a loss on those does not show that adding
# backward questions would do harm.

# %%
claims.of_chapter(evidence, "bootstrap")

# %% [markdown]
# ## Provenance
#
# Each run keeps its last step, so the development accuracy chooses nothing. On templates it asks
# for the number alone, and so understates an arm that answers with a chain of sums. The tests use
# the strict scorer.

# %%
bootstrap_training.provenance(evidence)

# %% [markdown]
# ## Run it yourself
#
# ```sh
# numeracy bootstrap builtin --kinds sv,fobar --out rows.jsonl
# papermill notebooks/bootstrap.ipynb out.ipynb -p profile smoke
# ```
#
# [Bootstrapping](../docs/bootstrapping.md) lists the command's options.

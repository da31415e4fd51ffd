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
# # Does training teach arithmetic, or the numbers?
#
# The talk fine-tunes five models on 200,000 word problems, and finds that they do best on numbers
# that they met in training. We test that on a **miniature**: a T5 of under half a million weights
# that starts from nothing.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's

# %%
import math

import pandas as pd

import numeracy

runs = numeracy.prepare("fine_tuned", globals())
runs.show_findings()

# %%
rows = numeracy.predictions("fine_tuned", store=runs)
classes = ["Exact", "All Numbers", "Number & Operation", "One Number", "Unseen"]
pooled = rows[rows["model"] == "miniature"].drop(columns=["seed", "run"])
pooled = pooled.sort_values("dependency", key=lambda names: names.map(classes.index))
numeracy.plot(
    numeracy.accuracy(pooled, by="dependency", measure="correct_fermat"),
    x="dependency",
    caption="The miniature's accuracy on FERMAT, from problems whose very numbers it had met "
    "(Exact) to those with none that it had met (Unseen).",
)

# %%
runs

# %% [markdown]
# ## The idea
#
# The training problems come from **templates**: stories with places for numbers, of which
# mathematics teachers wrote 100. Each FERMAT item is then classed by what it shares with the
# problems that the model saw. It is in the first class that fits.
#
# | Class | Meaning | If it saw only `3+4` and `5*6` |
# |---|---|---|
# | Exact | one training example has all its numbers and its operation | 3 + 4 |
# | All Numbers | each of its numbers occurs in training | 5 - 3 |
# | Number & Operation | a training example shares a number and the operation | 3 + 9 |
# | One Number | one of its numbers occurs in training | 9 - 4 |
# | Unseen | none does | 8 + 9 |
#
# Small numbers are both seen more often and easier, so the plot overstates what overlap does. The
# estimate in the box at the top is fairer: it compares problems only within one view and one
# operation. It still compares different problems, so it shows an association and not a cause.
#
# ## The talk's tables
#
# Two processor cores cannot repeat the talk's fine-tuning. So beside the miniature, which has as
# many examples but smaller numbers, we only start the talk's recipe on three of its pretrained
# models. Those rows have a tiny share of its training, and say nothing against the reported rows
# above them.

# %%
talk = numeracy.reported("fine_tuned")
by_view = numeracy.accuracy(rows, by="view", measure="correct_fermat")
numeracy.show(by_view, "Accuracy by view.", beside=talk, store=runs)

# %%
common = rows[rows["in_every_view"]]
by_operation = numeracy.accuracy(common, by="operation", measure="correct_fermat")
numeracy.show(by_operation, "Accuracy by operation, over all views.", beside=talk, store=runs)

# %% [markdown]
# ## What it means
#
# If a model does better on numbers that it has seen, part of its accuracy is recall, and a test
# with familiar numbers overstates its skill. To judge a fine-tuned model, hold out numbers and
# wordings as well as examples, as [we do for the miniature](#what-does-the-miniature-learn).
#
# ## More detail

# %% [markdown]
# ### What does the miniature learn?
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
held_out = numeracy.predictions("held_out", store=runs)
in_trials = held_out["template"].isin([5, 14, 19, 29, 37, 45, 50, 60, 68, 80, 85, 98])
untouched = held_out[(held_out["unseen"] == "templates") & ~in_trials]
tests = pd.concat([held_out, untouched.assign(unseen="templates, none from the trials")])
tests = pd.concat([tests.assign(size="all"), tests.sort_values("size", kind="stable")])
numeracy.show(
    numeracy.accuracy(tests, by=["unseen", "size"]),
    "Test accuracy. The sizes in digits are of sums and differences, and n is for one seed.",
    store=runs,
)

# %%
curves = numeracy.learning_curves("fine_tuned", store=runs)
numeracy.plot(
    curves[(curves["model"] == "miniature") & (curves["measure"] != "dev_loss")],
    x="step",
    caption="The miniature's measured learning curves. Development examples have combinations of "
    "operands that training never shows. The last section has each run's examples and steps.",
    colour="seed",
    panels="measure",
    lines=True,
)

# %% [markdown]
# ### Overlap within single views
#
# The talk shows overlap only as a chart, and its authors released no code for it. Comparing numbers
# by value, and the class Unseen, are our choice. Within one view the numbers are closer in size.
# Even there the classes differ in more than overlap: a product can be Exact only if it is small
# enough for the training ranges. The claim's figure holds the operation fixed too, and averages
# those groups with Mantel and Haenszel's weights. No model here was trained on numbers in words, on
# a FERMAT problem, or on a template that resembles one.

# %%
views = ["Original", "Commuted", "Original 1dp", "Integers 0 to 1000", "2 digit", "3 digit"]
within = pooled[pooled["view"].isin([*views, "4 digit", "1dp random", "2dp random"])]
within = pd.concat([pooled.assign(view="All views"), within])
by_class = numeracy.accuracy(within, by=["view", "dependency"], measure="correct_fermat")
numeracy.show(
    by_class[by_class["n"] >= 100],
    "The same within single views. n counts an item once for each seed, and a class with fewer "
    "than 100 is left empty.",
    store=runs,
)

# %% [markdown]
# ### The start of the talk's recipe
#
# The `cpu` profile gives each pretrained model about an hour of one core, with the talk's
# numbers, digit tokens, batch size and learning rate. Its departures are our choice: the rate
# rises for a tenth of the run and has fallen to zero by its end, the seven faulty templates are
# left out, and decoding is greedy. The `paper` profile has none of these.

# %% [markdown]
# As in the talk, development accuracy picks the step that is kept, and the loss only breaks ties.
# Near the floor, one lucky answer can therefore keep an early step whose loss is worse.

# %%
trainings = numeracy.provenance("fine_tuned", store=runs)
trainings = trainings[~trainings["model"].str.startswith("miniature")].set_index("model")
batch_size = trainings["manifest"].map(lambda run: run["training"]["settings"]["batch_size"])
kept = trainings[["steps", "step_kept"]].assign(examples_seen=trainings["step_kept"] * batch_size)
kept = kept.groupby("model", sort=False).mean()
numeracy.show(
    kept.astype(int).assign(percent_of_full_training=100 * kept["examples_seen"] / (200_000 * 30)),
    "The step that each model kept, and what it had seen by then, not counting any trunk. The talk "
    "has up to 30 epochs of 200,000 examples.",
)

# %%
numeracy.plot(
    curves[curves["model"].isin(trainings.index)].drop_duplicates(["model", "measure", "step"]),
    x="step",
    caption="The pretrained models' measured learning curves, for the first seed.",
    colour="model",
    panels="measure",
    lines=True,
)

# %% [markdown]
# Accuracy is near the floor after so little training. The [graded measures](../docs/scoring.md)
# and the probability of the right answer can move before it does.

# %%
before = numeracy.predictions("zero_shot", store=runs)
before = before.merge(rows[["model", "view", "index"]].drop_duplicates())
both = pd.concat([before, rows[rows["model"].isin(before["model"])]]).drop(columns="conditions")
graded = ["correct_strict", "digit_match", "copied"]
levels = numeracy.accuracy(both, measure=graded)
gains = numeracy.changes(both, baseline="talk", measure=graded)
numeracy.show(
    pd.concat([levels, gains.assign(method="Change")]),
    "The same FERMAT items before and after. The zero-shot runs have the talk's prompt and 16 "
    "tokens, so part of a change comes from learning to answer briefly.",
    store=runs,
)

# %%
numeracy.show(
    100 * both.groupby(["model", "method"], sort=False)["relative_error"].median(),
    "The measured median distance from the gold, in percent of the gold, on the same items.",
    columns="method",
    decimals=0,
    store=runs,
)

# %%
scored = rows[rows["log_likelihood"].notna()].drop(columns="conditions")
guessed = scored.merge(scored[["model", "run"]].head(1))
guessed = guessed.assign(
    model="Guessing digits", log_likelihood=-math.log(10) * guessed["gold_digits"]
)
scored = pd.concat([scored, guessed]).merge(numeracy.reported("views")[["view", "group"]])
scored = pd.concat([scored.assign(group="All"), scored])
numeracy.show(
    numeracy.accuracy(scored, by="group", measure="log_likelihood"),
    "The log-likelihood of the whole right answer, where zero is certainty. The last row is no "
    "model: it is told the answer's length and point, and guesses each digit.",
    store=runs,
)

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("fine_tuning")

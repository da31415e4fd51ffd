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
# that they met in training. We test that on FLAN-T5 small, FLAN-T5 base, T5 base and BART base,
# with a small share of the talk's training, and on a **miniature**: a T5 of under half a million
# weights that starts from nothing. A **large miniature** has seven million weights, and was trained
# on a GPU.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's

# %%
import numpy as np
import pandas as pd

import numeracy

runs = numeracy.prepare("fine_tuned", globals())
runs.show_findings()

# %%
rows = numeracy.predictions("fine_tuned", store=runs)
classes = ["Exact", "All Numbers", "Number & Operation", "One Number", "Unseen"]
pooled = rows.drop(columns=["seed", "run"])
pooled = pooled.sort_values("dependency", key=lambda names: names.map(classes.index))
numeracy.plot(
    numeracy.accuracy(pooled, by="dependency", measure="correct_fermat"),
    x="dependency",
    caption="Each model's accuracy on FERMAT, from problems whose very numbers it had met (Exact) "
    "to those with none that it had met (Unseen).",
    colour="model",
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
# Short numbers are both seen more often and easier, so the plot overstates what overlap does. The
# estimate in the box at the top [matches on length](#why-match-on-length): it compares problems
# only if they share a view and an operation, and their numbers have as many significant digits. It
# still compares different problems, so it shows an association and not a cause.
#
# The second box asks whether problems with two steps are harder after training, as they are for
# FLAN large [with no fine-tuning](fermat_zero_shot.ipynb).
#
# ## The talk's tables
#
# Two CPU cores cannot repeat the talk's fine-tuning, which shows a model up to six million
# examples over 30 epochs. A pretrained model here sees about a hundredth of that, or less, by [a
# recipe of ours](#how-the-pretrained-models-were-trained). So a measured row shows what such a
# model can learn, and cannot be compared with a reported one. It is one training, and its intervals
# cover only the choice of problems.
#
# Our pretrained models see mostly short numbers, as in FERMAT's original problems, and the talk's
# see mostly long ones. So a small model of ours can come near a large one of the talk's on
# Original, and stay far behind it on random decimals. On Original, BART base measures exactly what
# the talk reports. That is a coincidence: our figures are counted from the model's stored answers,
# and differ from the talk's on nearly every other view.
#
# Our rows do not show whether a larger model is better. FLAN base and T5 base are slow on a CPU, so
# they get under half as many examples as FLAN small and BART base. We recorded FLAN base on a GPU,
# with no change to that recipe. Only the [large miniature](#what-does-the-large-miniature-learn)
# had the talk's long numbers and all 30 epochs.

# %%
talk = numeracy.reported("fine_tuned")
by_view = numeracy.accuracy(rows, by="view", measure="correct_fermat")
numeracy.show(by_view, "Accuracy by view.", beside=talk, store=runs)

# %%
common = rows[rows["in_every_view"]]
by_operation = numeracy.accuracy(common, by="operation", measure="correct_fermat")
numeracy.show(by_operation, "Accuracy by operation, over all views.", beside=talk, store=runs)

# %% [markdown]
# FLAN large is not run, since even our recipe takes it many hours of a CPU. This command gives it
# the talk's whole recipe on a GPU, and adds its rows to these tables. NT5 is trained in the same
# way, if the model hub serves it to you.
#
# ```sh
# numeracy book --profile paper --rerun --only fine_tuning --model google/flan-t5-large
# ```
#
# ## Are the same views hard?
#
# A model may score lower than the talk's and still fail in the same places. To see that, we rank
# the 19 views by accuracy, and compare our order with each of the talk's. A **rank correlation** of
# 1 is the same order, and we aimed for 0.8. Our pretrained models' data was made to cover FERMAT's
# ways of writing a decimal, so some agreement is by design. It has no long products or quotients,
# which may move the views with random numbers down our order.
#
# Of our models, the large miniature agrees best with the talk's on average, although it was never
# pretrained. It alone has the talk's mix of numbers and all 30 epochs. So the training data may do
# more than pretraining to decide which views are hard.

# %%
our_ranks, talk_ranks = (
    table.dropna(subset="view").pivot(index="view", columns="model", values="value").rank()
    for table in (by_view, talk)
)
agreement = pd.DataFrame({name: our_ranks.corrwith(talk_ranks[name]) for name in talk_ranks})
numeracy.show(
    agreement.rename_axis(index="model", columns="model"),
    "Spearman's correlation across views, between each model as measured (down) and each as the "
    "talk reports it (across).",
)

# %%
among_theirs = talk_ranks.corr().to_numpy()[np.triu_indices(len(talk_ranks.columns), 1)]
numeracy.say(
    "Of these {pairs} pairs of models, {met} reach our aim. For comparison, the talk's own models "
    "agree with each other from {low:.2f} to {high:.2f}.",
    pairs=agreement.size,
    met=(agreement >= 0.8).sum().sum(),
    low=among_theirs.min(),
    high=among_theirs.max(),
)

# %% [markdown]
# ## What it means
#
# If a model does better on numbers that it has seen, part of its accuracy may be recall, and a test
# with familiar numbers may overstate its skill. To judge a fine-tuned model, hold out numbers and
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
# comes from that hint, not from reading. Nor is the miniature taught to read closely: in training,
# 45% of a story's words are dropped and 20% replaced, lest it learn the templates by heart.

# %%
held_out = numeracy.predictions("held_out", store=runs)
is_large = held_out["model"].str.startswith("miniature-large")
held_out, large = held_out[~is_large], held_out[is_large]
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
# ### What does the large miniature learn?
#
# It gets as much training as the talk's models: 200,000 problems with decimals or numbers of up to
# six digits, 30 times over. Like the miniature, it has read nothing else, and a quarter of the
# templates are kept from it.
#
# In a wording that it knows, it adds and subtracts almost without fault, even numbers that it has
# never met together. It seldom gets a product right. In a new wording it mostly fails to add and
# subtract too. So its low accuracy on FERMAT, whose wordings are all new to it, says more about its
# reading than about its addition.

# %%
kind = pd.Series("only adds or subtracts", index=large.index)
kind[large["operation"].str.contains("/")] = "divides, but does not multiply"
kind[large["operation"].str.contains("*", regex=False)] = "multiplies"
by_kind = pd.concat([large.assign(problem="all"), large.assign(problem=kind)])
numeracy.show(
    numeracy.accuracy(by_kind.sort_values("problem", kind="stable"), by=["problem", "unseen"]),
    "The large miniature's test accuracy, on unseen combinations of operands in known templates, "
    "and on unseen templates. Each seed holds out different templates.",
    store=runs,
)

# %% [markdown]
# These runs need a GPU, so a rerun of the `cpu` profile leaves them out. The command below computes
# them. Our five seeds took 17 minutes in all, sharing one H100.
#
# ```sh
# numeracy book --profile gpu --rerun --only fine_tuning --model miniature-large
# ```
#
# ### Why match on length?
#
# A model that was never fine-tuned has met none of our training numbers, so overlap cannot help it.
# We take the zero-shot answers of FLAN large as such a control, and class each item as it
# is classed for the first model below. Any gain that the control shows comes from easier problems.


# %%
def gain_from_overlap(items, matched_on):
    """Exact minus the other classes, within groups of items that agree in these columns."""
    both = items.assign(exact=items["dependency"] == "Exact", right=100 * items["correct_fermat"])
    pair = ["exact", "right"]
    centred = both[pair] - both.groupby(matched_on)[pair].transform("mean")
    spread = centred["exact"].var()  # which is zero if no group holds both kinds of item
    return centred["exact"].cov(centred["right"]) / spread if spread else np.nan


tuned = rows[~rows["model"].str.startswith("miniature")]
tuned = tuned[tuned["seed"] == tuned.groupby("model")["seed"].transform("min")]
control = numeracy.predictions("zero_shot", model="google/flan-t5-large", store=runs)
first = tuned.drop_duplicates(["view", "index"])[["view", "index", "dependency", "lengths"]]
control = control.merge(first).assign(model="FLAN large, zero-shot (control)")
groups = {
    "same view and operation": ["view", "operation"],
    "same lengths too": ["view", "operation", "lengths"],
}
found = {
    model: {name: gain_from_overlap(items, columns) for name, columns in groups.items()}
    for model, items in pd.concat([tuned, control]).groupby("model", sort=False)
}
numeracy.show(
    pd.DataFrame(found).T.rename_axis("model"),
    "Measured: how many points better each model does on Exact items than on the others, among "
    "items that are alike in these ways. The last column is the claim's figure.",
)

# %% [markdown]
# ### Overlap within single views
#
# The talk shows overlap only as a chart, and its authors released no code for it. Comparing numbers
# by value, and the class Unseen, are our choice. Within one view the numbers are closer in size.
# Even there the classes differ in more than overlap: a product can be Exact only if it is small
# enough for the training ranges. The claim's figure holds the operation and the lengths fixed too,
# and averages those groups with Mantel and Haenszel's weights. It sets Exact against all the rest,
# and says nothing of the order among the other classes, which changes from view to view. No model
# here was trained on numbers in words, on a FERMAT problem, or on a template that resembles one.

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
# ### How the pretrained models were trained
#
# The `cpu` profile uses [our fast recipe](../docs/training.md#the-fast-recipe). T5 base takes it in
# one piece. Each other model first trains a **trunk**, which all of its runs share. Short
# **branches** then go on from it, one for each seed and [number
# method](digit_aggregation.ipynb#does-it-hold-in-a-pretrained-model). This chapter tests the first
# branch that has digit tokens alone. The `paper` profile has none of these departures.
#
# | | The talk | Here |
# |---|---|---|
# | Examples | 200,000 stories, up to 30 times each | each once; most are bare sums, as `407+12` |
# | Sums | numbers up to 999,999, or with decimals | the same range, but mostly short numbers |
# | Products and quotients | the same numbers | at most two significant digits an operand |
# | Ways to write a number | plain | also 5.0, 5.00, .5 and .05 |
# | Templates | all 100 | seven faulty ones are left out |
# | Learning rate | 5e-5 for all weights | in proportion to each tensor's size |
# | Dropout | the model's own | none |
# | The step that is kept | the best on development data | the last |
# | Decoding | three beams | greedy |
#
# A bare sum counts as a training example, so its numbers can make a problem Exact.

# %%
trainings = numeracy.provenance("fine_tuned", store=runs)
trainings = trainings[~trainings["model"].str.startswith("miniature")].set_index("model")
batch_size = trainings["manifest"].map(lambda run: run["training"]["settings"]["batch_size"])
seen = pd.DataFrame(
    {
        "trunk": trainings["trunk_examples"].fillna(0),
        "after it": trainings["step_kept"] * batch_size,
    }
)
seen = seen.groupby("model", sort=False).mean().astype(int)
numeracy.show(
    seen.assign(**{"percent of the talk's": 100 * seen.sum(axis=1) / (200_000 * 30)}),
    "The examples that each model saw, and their share of the talk's 30 epochs. A bare sum is "
    "shorter than a word problem, so the share of its compute is smaller still.",
)

# %%
numeracy.plot(
    curves[curves["model"].isin(trainings.index)].drop_duplicates(["model", "measure", "step"]),
    x="step",
    caption="The pretrained models' measured learning curves, through any trunk and its first "
    "branch. The development examples are always word problems.",
    colour="model",
    panels="measure",
    lines=True,
)

# %%
before = numeracy.predictions("zero_shot", store=runs)
before = before.merge(rows[["model", "view", "index"]].drop_duplicates())
both = pd.concat([before, rows[rows["model"].isin(before["model"])]]).drop(columns="conditions")
graded = ["correct_strict", "digit_match", "copied"]
levels = numeracy.accuracy(both, measure=graded)
gains = numeracy.changes(both, baseline="talk", measure=graded)
numeracy.show(
    pd.concat([levels, gains.assign(method="Change")]),
    "The same FERMAT items before and after fine-tuning. The zero-shot runs have the talk's prompt "
    "and 16 tokens, so part of a change comes from learning to answer briefly.",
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

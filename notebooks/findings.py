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
# # What we found that the talk does not say
#
# Running the talk's experiments again turned up five things that matter to anyone who tests or
# trains a model on numbers.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import numeracy

runs = numeracy.prepare(["zero_shot", "audit", "knn"], globals())
runs

# %% [markdown]
# ## Some test questions have no right answer

# %%
faults = numeracy.predictions("audit", store=runs)["flags"].map(set)
numeracy.say(
    "{missing:.1%} of FERMAT's items lack a number that their equation needs, and another "
    "{swapped:.1%} give their numbers the wrong roles.",
    missing=faults.map(lambda found: "missing_operand" in found).mean(),
    swapped=faults.map(lambda found: "swapped_operands" in found).mean(),
)

# %% [markdown]
# [Faults in the test](fermat_audit.ipynb) lists them by view.
#
# ## A model can score by repeating the question
#
# If 8 sweets lose 4, a model that only writes the question out again may be cut off just after the
# 4, and the authors' scorer counts that as right. A model whose right answers are nearly all in the
# question is doing no arithmetic.

# %%
rows = numeracy.predictions("zero_shot", method="talk", store=runs)
right = rows[rows["correct_fermat"]].groupby("model")
numeracy.show(
    right.agg(
        right_answers=("copied", "size"),
        in_the_question=("copied", "sum"),
        cut_off=("truncated", "sum"),
    ),
    "Measured right answers on all of FERMAT by the authors' scorer: how many are a number of the "
    "question, and how many end an output that was cut off.",
)

# %% [markdown]
# [A rule with no model](fermat_zero_shot.ipynb#is-bart-only-repeating-the-question), which echoes
# each question, is set beside BART in the chapter.
#
# ## Random embeddings also keep close numbers close
#
# The talk shows that its weighted sum of digit embeddings keeps close numbers close, by a score
# from 0 to 1 called [kNN F1](digit_aggregation.ipynb#do-close-numbers-get-close-vectors).

# %%
f1 = numeracy.predictions("knn", store=runs).query("set.str.endswith(' digit')")
means = f1.groupby(["method", "k"])["f1"].mean()
numeracy.say(
    "With ten neighbours, on numbers of two to six digits, it scores {learned:.2f} with real "
    "models' embeddings, and {random:.2f} with random vectors in their place. So that score comes "
    "from the formula. The embeddings matter for the very nearest neighbour, where the two score "
    "{learned_1:.2f} and {random_1:.2f}.",
    learned=means.get(("talk", 10)),
    random=means.get(("talk-random-control", 10)),
    learned_1=means.get(("talk", 1)),
    random_1=means.get(("talk-random-control", 1)),
)

# %% [markdown]
# ## The auxiliary loss reaches only ten vectors
#
# That loss is the distance between the vectors of the predicted number and the right one. But the
# prediction is the likeliest digit, and choosing the likeliest passes no gradient. Here is the same
# calculation for one digit.

# %% tags=["by-hand"]
import torch

logits = torch.tensor([0.0, 0, 0, 5, 0, 0, 0, 0, 0, 0], requires_grad=True)  # the model says 3
embeddings = torch.eye(10, requires_grad=True)
loss = torch.log2((embeddings[logits.argmax()] - embeddings[7]).norm())  # and 7 is right
loss.backward()

assert logits.grad is None and embeddings.grad.any()
numeracy.say(
    "The digit embeddings get a gradient. The logits, and the model behind them, get none."
)

# %% [markdown]
# So it can move the ten digit embeddings, and cannot teach the model to choose a nearer digit. Our
# method [`aux-soft`](../docs/digits.md#in-a-model) is a form that can.
#
# ## Floating-point rounding alone can move a small model by many points
#
# We trained the miniature twice from scratch, on the same 200,000 examples with the same recipe and
# seed 2. On 1,000 problems with unseen combinations of numbers, it scored 56.8% when trained on an
# AMD CPU, and 42.6% on an Intel one. Only the CPUs' floating-point rounding differed.
# Those two measured runs are in the results of the first release, commit f954c29, under `held_out`.
#
# A gain of a point or two between models that were trained apart therefore shows little. That is
# why the [testbed](testbed.ipynb) lets an arm and its baseline share most of their training, and
# always trains both on one machine.
#
# ## Provenance

# %%
runs.show_provenance()

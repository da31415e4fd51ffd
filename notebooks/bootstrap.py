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
# # Asking old questions in new ways
#
# MetaMath (Yu and others, 2024) makes new training questions from old ones, which it calls
# **bootstrapping**. It solves a question again, rewords it, or asks it backward in one of two
# forms. In the [testbed](testbed.ipynb), we test whether adding such questions helps, as the paper
# finds, and whether it beats simply repeating the old ones.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's
methods = None  # arms to set beside the baseline, such as ["fobar"]; None is all
writer = None  # the model that solves and rephrases; None is the profile's
base_url = None  # an OpenAI-compatible endpoint that serves the writer

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare("bootstrap", globals())
runs.show_findings()

# %%
branches = numeracy.predictions("bootstrap", model="miniature", store=runs)
added = numeracy.changes(branches[branches["method"] != "repeated"], baseline="original")
equal = numeracy.changes(branches[branches["method"] != "original"], baseline="repeated")
both = pd.concat([added.assign(figure="added"), equal.assign(figure="at equal size")])
numeracy.forest(
    both[both["problems"] == "fermat"],
    "What each kind of new question adds on FERMAT: to the original questions, and beyond "
    "asking those twice.",
    panels="figure",
    store=runs,
)

# %%
runs

# %% [markdown]
# ## The idea
#
# | Kind | The new training example |
# |---|---|
# | Answer augmentation | the same question, with a newly written solution |
# | Rephrasing | the question in other words |
# | FOBAR | one number becomes x, the old answer is given, and x is asked for |
# | Self-verification (SV) | the same, with the old question turned into a statement of its answer |
#
# The two backward kinds need no model. To make one by hand, hide a number and tell the answer.

# %% tags=["by-hand"]
question = "James buys 5 packs of beef that weigh 4 pounds each. How many pounds does he buy?"
by_hand = question.replace("5", "x")
by_hand += "\nIf the answer to this question is 20, what is the value of x?"

backward = numeracy.backward_questions(question, "5*4")
assert backward["question"][0] == by_hand
backward = backward.drop(columns="skipped").assign(kind=backward["kind"].str.upper())
numeracy.show(backward, "The library makes one for each number.")

# %% [markdown]
# ## The paper's table, and ours
#
# The paper's rows differ in their number of examples as well as their kind, so they do not
# separate the two.

# %%
numeracy.show(
    numeracy.reported("bootstrap"),
    "Reported by the MetaMath paper: LLaMA-2-7B on GSM8K, in percent. Nothing in this book is "
    "comparable with it.",
    decimals=1,
)

# %% [markdown]
# The [testbed](testbed.ipynb) separates them. A branch has 32,000 original problems from the
# built-in templates, which are model-written. An arm asks each of them a second time, in a new form
# of its kind, or as it was if the template has no such form. We compare that with two baselines.
# The originals alone are the paper's baseline, and take half the steps. The originals twice are of
# equal size. All four kinds together get a verdict against each baseline, on FERMAT. We named the
# second test before any was scored, and added the first afterwards, since it is the paper's own.
#
# The miniature cannot write prose. So answer augmentation is the formula's chain of sums, such as
# `3+4=7, 7*2=14`, and in every other kind the response is the number alone. Each template has two
# rephrasings, which a large model wrote once. Rules make the backward questions. One in 16 of a
# trunk's examples is a chain of sums or a backward question, so no format is new to a branch.

# %%
levels = numeracy.accuracy(branches[branches["method"].isin(["original", "repeated"])])
numeracy.show(
    pd.concat([levels.assign(figure="the baselines' accuracy"), both]),
    "Every test of the testbed. A model that seldom saw a backward question can hardly answer one, "
    "so a gain on those says little.",
    rows="method",
    columns="problems",
    store=runs,
)

# %% [markdown]
# ## What it means

# %%
of_all = both[both["method"] == "all"].set_index(["figure", "problems"])["value"]
numeracy.say(
    "Added to the originals, all four kinds change accuracy on FERMAT by {added:+.1f} points. "
    "Against asking the old questions twice, the change is {equal:+.1f} on FERMAT, {familiar:+.1f} "
    "on the training stories with new numbers, and {backward:+.1f} on backward questions of the "
    "FOBAR kind.",
    added=of_all.get(("added", "fermat")),
    equal=of_all.get(("at equal size", "fermat")),
    familiar=of_all.get(("at equal size", "unseen combinations")),
    backward=of_all.get(("at equal size", "backward, FOBAR")),
)

# %%
forward = branches[(branches["problems"] == "fermat") & (branches["method"] != "original")]
by_kind = numeracy.changes(forward, baseline="repeated", corrected_for=runs.arms_tried)
by_method = by_kind.set_index("method")
numeracy.say(
    "Rephrasing alone changes accuracy on FERMAT by {value:+.2f} points, against asking the old "
    "questions twice. Its interval, widened for the number of arms, is {low:+.2f} to {high:+.2f}.",
    **{name: by_method[name].get("rephrase") for name in ("value", "low", "high")},
)

# %% [markdown]
# Read the two baselines together. An arm that beats the originals alone may owe that to its extra
# steps. An arm that loses to the originals twice has spent steps on questions that teach less, but
# it may still be worth adding to a small set that cannot usefully be repeated.
#
# The paper trains a model of seven billion weights on worked solutions in prose. A miniature tests
# less than that: whether a new form of the same problems helps. It also [hardly
# reads](testbed.ipynb#what-it-cannot-test), and is trained with 45% of its words dropped and 20%
# replaced, which leaves rephrasing little to teach.
#
# **Try it.** Ask `numeracy.backward_questions` for the area of a square with sides of 4, whose
# equation is `4*4`. Why does it refuse?
#
# ## More detail
#
# ### Judging a single kind

# %%
numeracy.show(
    by_kind,
    f"The changes at equal size, with intervals widened for {runs.arms_tried} arms. Judge a single "
    "kind by these.",
    rows="method",
    store=runs,
)

# %% [markdown]
# ### The talk's example
#
# James buys 5 packs of 4 pounds of beef at $5.50 a pound, and pays 110. Here the problem, in our
# wording, goes through all four kinds. A model's text is kept only if it passes [the
# checks](../docs/bootstrapping.md#the-four-kinds), and a model this small often fails them.
# The checks look at numbers alone. A rewording that changes the meaning passes if the model then
# misreads it back to the old answer, so read what is kept.

# %%
made = numeracy.predictions("bootstrap_example", store=runs)
made["outcome"] = made["rejected"].replace("", "kept")
numeracy.show(
    made.groupby(["outcome", "kind"], sort=False).size(),
    "What became of each kind's candidates. One problem gives no estimate of a yield.",
    store=runs,
)

# %%
first = made.groupby([made["kind"], made["outcome"] == "kept"]).head(1)
first = first.assign(source="by " + first["generator"]).set_index(["kind", "source", "outcome"])
numeracy.show(
    first[["query", "response"]],
    "The first kept and the first rejected candidate of each kind.",
    store=runs,
)

# %% [markdown]
# ### Backward questions from GSM8K
#
# We make a backward question only where we can prove that the answer determines x. That needs the
# problem's equation, which GSM8K does not give. We piece it together from the calculator notes in
# each solution, and many solutions do a step outside them. So most rejections say that we cannot
# check a question, not that it would be wrong.

# %%
counts = numeracy.predictions("bootstrap_yield", store=runs)
kept = counts[counts["rejected"] == ""]
outcomes = [
    kept.assign(outcome="problems", n=kept["of"]),
    kept.assign(outcome="problems with a kept row", n=kept["problems"]),
    counts.assign(outcome=counts["rejected"].replace("", "kept")),
]
numeracy.show(
    pd.concat(outcomes).set_index(["outcome", "kind"])["n"],
    "Measured on GSM8K's training problems, with no model. Each different number of a question is "
    "one candidate.",
    store=runs,
)

# %% [markdown]
# MetaMath's authors published backward versions of GSM8K's test questions.

# %%
check = numeracy.predictions("backward_check", store=runs)
items = check["rejected"].replace("", "we make it too").rename("outcome").value_counts()
numeracy.show(
    pd.DataFrame({"items": items, "percent": 100 * items / items.sum()}),
    "Measured on GSM8K-Backward: do we mask the same value in the same question, and if not, why?",
    decimals=1,
)

# %% [markdown]
# ### With a small writer and a pretrained model
#
# FLAN small gets one short run of each arm, all of equal size. Here a small model writes the
# solutions and rephrasings. Each built-in template is bootstrapped once, with small numbers, and
# what is kept is then filled with any. Every arm has the very same problems. It asks half of them
# in its new form, where the template has one, so a low yield makes a weak arm. Answer augmentation
# is the chain of sums in the writer's solution.

# %%
yields = numeracy.predictions("bootstrap_kinds", store=runs)
outcomes = pd.DataFrame(
    {"problems": row.problems, "outcome": outcome or "kept", "kind": row.kind, "value": count}
    for row in yields.itertuples()
    for outcome, count in sorted(row.outcomes.items())
)
numeracy.show(
    outcomes,
    "Measured yields. The profile's writer made the solutions and rephrasings, and rules made the "
    "backward questions.",
    rows="outcome",
    store=runs,
)

# %%
examples = yields[yields["example"].map(len) > 0]
numeracy.show(
    pd.DataFrame(list(examples["example"]), examples["kind"], ["query", "response"]),
    "One kept example of each kind.",
    store=runs,
)

# %% [markdown]
# Forward and backward tests use the training templates, with operands that no training problem
# has. So neither a test problem nor a question made from it is trained on. The sum that undoes a
# problem, such as 10 - 7 for 3 + 7, can still be another problem's. Unseen wordings are templates
# that are held out, with all that was made from them. A model that never saw a backward question
# can hardly answer one, so a gain there says little. The paper's claim is about forward questions.

# %%
pretrained = ["google/flan-t5-small", "google/flan-t5-base"]
rows = numeracy.predictions("bootstrap", model=pretrained, store=runs)
measures = ["correct_strict", "digit_match"]
gains = numeracy.changes(rows, "original", by="test_set", measure=measures, with_baseline=True)
numeracy.show(
    gains,
    "The originals' level, and each arm's change from it. About one interval in twenty would leave "
    "out zero by chance.",
    rows="method",
    store=runs,
)

# %%
trainings = numeracy.provenance("bootstrap", store=runs)
trainings = trainings[trainings["model"].isin(pretrained)]
new = trainings.assign(new=trainings["manifest"].map(lambda run: run["new_examples"]))
numeracy.show(
    new.groupby(["method", "model"], sort=False)["new"].mean().round().astype(int),
    "The examples of each arm that the originals lack.",
    rows="method",
    columns="model",
    store=runs,
)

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
by_kind = yields[["problems", "kind", "diversity_gain"]].rename(columns={"kind": "method"})
of_all = by_kind.groupby("problems", as_index=False)["diversity_gain"].mean().assign(method="all")
points = gains[(gains["measure"] == "correct_strict") & (gains["test_set"] == "forward")]
numeracy.plot(
    points.merge(pd.concat([by_kind, of_all])),
    x="diversity_gain",
    caption="Each arm's change in accuracy on forward questions, against its diversity gain by "
    "all-MiniLM-L6-v2. A sample is a question with its response. All four has its kinds' mean.",
    colour="method",
    panels="model",
    store=runs,
)

# %% [markdown]
# ## Provenance
#
# Each run keeps its last step, so the development accuracy chooses nothing. On templates it asks
# for the number alone, and so understates an arm that answers with a chain of sums.

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("bootstrap")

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
# The talk adds half as many training examples again, once from the same templates and once from new
# ones. It finds that the new wordings help more. It shows this as a chart without values, so there
# is no reported figure. We ask the same in the [testbed](testbed.ipynb), where eight half-trained
# tiny models each train on in every way that we compare. Each such way is called an **arm**.
#
# Those models [hardly read](testbed.ipynb#what-it-cannot-test). In training, 45% of each story's
# words are dropped and 20% replaced, which blurs the very difference between wordings. So the
# recorded runs show how to make the comparison, and give no verdict on the claim.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # trunks or training seeds, such as [1, 2]; None is the profile's

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare("augmentation", globals())
runs.show_findings()

# %%
zero_shot = numeracy.predictions("zero_shot", store=runs)  # a pretrained model's untrained arm
rows = pd.concat([zero_shot, numeracy.predictions("augmentation", store=runs)])
arms = rows[rows["method"] != "talk"]
first = arms[arms["model"].isin(arms["model"].head(1))]
numeracy.forest(
    numeracy.changes(first, baseline="base"),
    "What half as many examples again add, from the old templates (Scaled) or from new ones.",
    panels="problems",
    store=runs,
)

# %%
runs

# %% [markdown]
# ## The idea
#
# A template is a story with places for numbers, so it gives as many examples as you like. But they
# all share its words. Below, one template gives many different problems, and yet hardly any
# different words.

# %% tags=["by-hand"]
template = "A tray holds {} buns. How many are on {} trays?"
problems = [template.format(a, b) for a in range(2, 30) for b in range(2, 13)]
words = {word for problem in problems for word in problem.split() if not word.isdigit()}
numeracy.say("{count} problems share {words} words.", count=len(set(problems)), words=len(words))

# %% [markdown]
# | Arm | Its further training examples |
# |---|---|
# | Base | 64,000 from the teachers' templates |
# | Scaled | Base's, and 32,000 more from the same templates |
# | Diversified | Base's, and 32,000 from other templates, made of the AQUA and GSM8K sets |
# | SVAMP | Base's, and 32,000 from the problems of the SVAMP set, in Base's mix of operations |
#
# The three larger arms take the same number of steps, which is half as many again as Base takes. So
# only the comparisons with Scaled test diversity. Templates that are faulty, or resemble a FERMAT
# problem, are left out.
#
# ## The differences
#
# Diversified minus Scaled, on FERMAT, is the claim's contrast. A star marks a difference whose
# interval leaves out zero.


# %%
def contrasts(rows, by=()):
    """More data against Base, and other templates against as much more data."""
    larger = rows[rows["method"].isin(["base", "scaled"])]
    diverse = rows[rows["method"].isin(["scaled", "diversified", "diversified-svamp"])]
    size = numeracy.changes(larger, baseline="base", by=by)
    diversity = numeracy.changes(diverse, baseline="scaled", by=by)
    return pd.concat([size.assign(figure="minus Base"), diversity.assign(figure="minus Scaled")])


paired = contrasts(rows)
numeracy.show(paired, "Paired differences.", rows="method", columns="problems", store=runs)

# %% [markdown]
# ## What it means
#
# More examples of the same stories teach the arithmetic, and new stories should teach reading. Two
# of the tests tell those apart. Unseen combinations are new numbers in familiar stories, so they
# test the arithmetic, and unseen wordings also test reading.

# %%
gain = paired[paired["method"] == "diversified"].set_index("problems")["value"]
numeracy.say(
    "Against more of the same, new templates change accuracy by {arithmetic:+.1f} points on unseen "
    "combinations, and by {reading:+.1f} on unseen wordings.",
    arithmetic=gain.get("unseen combinations"),
    reading=gain.get("unseen wordings"),
)

# %% [markdown]
# The miniature learns its words from the templates alone, while a pretrained model brings them
# along. To test the claim in pretrained models, on a GPU:
#
# ```sh
# numeracy book --profile gpu --rerun --only augmentation
# ```
#
# **Try it.** In the code of the table above, give `contrasts` the argument `by="operation"`. Do
# the new templates help some operations and hurt others?
#
# ## More detail
#
# ### Each arm's accuracy and training

# %%
numeracy.show(
    numeracy.accuracy(rows), "Accuracy on each test.", rows="method", columns="problems", store=runs
)

# %%
trainings = numeracy.provenance("augmentation", store=runs).dropna(subset="steps")
sizes = trainings.groupby(["model", "method"], sort=False)[["examples", "templates", "steps"]]
numeracy.show(sizes.mean(), "Each arm's training, as a mean over seeds.", decimals=0, store=runs)

# %% [markdown]
# ### By view and by operation
#
# With this many intervals, about one in twenty would leave out zero by chance.


# %%
def show_by(column):
    fermat = rows[rows["problems"] == "fermat"]
    levels = numeracy.accuracy(fermat, by=column).assign(figure="accuracy")
    figures, caption = pd.concat([levels, contrasts(fermat, column)]), f"The arms by {column}."
    return numeracy.show(figures, caption, rows="method", columns=column, store=runs)


show_by("view")

# %%
show_by("operation")

# %% [markdown]
# ### What else changes with the templates?
#
# The talk's new templates change the mix of operations as well as the wording. The SVAMP arm is
# our addition, and keeps the mix. It has confounds of its own. SVAMP was written by varying
# school problems much like FERMAT's, and has distractor numbers as FERMAT does, so a gain may
# come from being closer to the test. And a branch learns the words of its own templates,
# so both diverse arms know more words.

# %%
larger = trainings[trainings["method"] != "base"]
counts = pd.DataFrame(
    [run["training"]["operations"] for run in larger["manifest"]],
    index=pd.MultiIndex.from_frame(larger[["model", "method"]]),
)
shares = 100 * counts.div(counts.sum(axis=1), axis=0).fillna(0)
shares = shares.reindex(columns=numeracy.reported("operations")["operation"], fill_value=0)
shares = shares.assign(others=(100 - shares.sum(axis=1)).clip(lower=0))
numeracy.show(
    shares.groupby(["model", "method"], sort=False).mean(),
    "Each operation's share of the training examples, in percent.",
    decimals=1,
    store=runs,
)

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("augmentation")

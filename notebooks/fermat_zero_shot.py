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
# # Same story, other numbers
#
# Can a model that adds 5 and 25 in a story also add 5.0 and 25.0, or 5,000 and 25,000? The talk
# asks this with FERMAT, a test of arithmetic word problems. The models are tested **zero-shot**,
# which means with no training on the task and no examples.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare(["zero_shot", "audit"], globals())
runs.show_findings()

# %%
rows = numeracy.predictions("zero_shot", store=runs)
headline = rows[~rows["method"].str.startswith("prompt-")].drop(columns="method")
drawn = ["Original", "Fixed 1dp", "Fixed 2dp", "Worded", "2 digit", "3 digit", "1000+ random"]
is_ever_right = headline.groupby("model")["correct_strict"].transform("any").astype(bool)
chosen = headline[is_ever_right & headline["view"].isin(drawn)]
numeracy.forest(
    numeracy.changes(chosen, baseline="Original", across="view"),
    "How accuracy changes from the original problems when only their numbers change. The next "
    "section shows what each line does to a problem.",
    rows="view",
    panels="model",
)

# %%
runs

# %% [markdown]
# ## The idea
#
# FERMAT (Sivakumar and Moosavi, ACL 2023) has 1,111 problems, and asks each in 19 **views**: the
# same text with other numbers. If accuracy moves between views, the numbers moved it. Here is one
# view by hand. "Fixed 1dp" writes each number with one decimal place.

# %% tags=["by-hand"]
import re

question = "A shelf holds 5 jars, and 25 more arrive. How many are there now?"
by_hand = re.sub(r"\d+", lambda number: f"{int(number[0]):.1f}", question)

views = numeracy.make_views(question, "5+25").set_index("view")
assert views.loc["Fixed 1dp", "question"] == by_hand
numeracy.show(views.loc[drawn, ["question", "answer"]], "Seven views of one problem.")

# %% [markdown]
# ## Accuracy by view
#
# This is the talk's table, with our figures beneath its own. We follow the authors' code: a model
# may write 16 tokens, and their scorer takes the last number that it wrote. The claims above use [a
# stricter scorer](fermat_protocol.ipynb), which gives no credit when an output that was cut off
# happens to end on the right number.

# %%
talk = numeracy.reported("zero_shot")

by_view = numeracy.accuracy(headline, by="view", measure="correct_fermat")
numeracy.show(by_view, "Zero-shot accuracy by view.", beside=talk, difference=True, store=runs)

# %% [markdown]
# ## Accuracy by operation
#
# The talk's second table groups the same answers by the sum that a problem needs. `a+b` takes one
# step, and `(a+b)-c` takes two.

# %%
common = headline[headline["in_every_view"]]
by_operation = numeracy.accuracy(common, by="operation", measure="correct_fermat")
numeracy.show(
    by_operation,
    "Zero-shot accuracy by operation, over all views. n counts items, and the intervals allow for "
    "a problem's views being related.",
    beside=talk,
    difference=True,
    store=runs,
)

# %% [markdown]
# ## What it means
#
# The story is the same in every view, so a change between views comes from the numbers. It need not
# come from arithmetic. A model that is seldom right also gains and loses by [copying a number from
# the question](#what-the-outputs-are), and by what the scorer can read. So to judge a model, look
# at several views, and read its outputs.
#
# **Try it.** Give `numeracy.make_views` a problem with a number that is not needed, such as a time
# of day. Which views change that number?
#
# ## More detail
#
# ### Method
#
# The talk leaves some things open. Our choices are greedy decoding in float32; the prompt `Please
# answer this question:` for FLAN models, the authors' own for T0 and NT5, and none for the others;
# and pooling all views for the table by operation. They were fixed before the runs. [Evaluating a
# model](../docs/evaluating.md) has the details.

# %% [markdown]
# ### The benchmark

# %%
views = numeracy.reported("views")
examples = (views["view"] + " (" + views["example"] + ")").groupby(views["group"], sort=False)
numeracy.show(
    examples.agg("; ".join).to_frame("views"),
    "The views, with what each makes of a problem whose numbers are 5 and 25.",
)

# %%
items = numeracy.predictions("audit", store=runs)
counted = items[items["view"] == "Original"]["operation"].value_counts()
counts = numeracy.reported("operations").set_index("operation")["count"].to_frame("reported")
counts = counts.assign(counted=counted).T.dropna().astype(int)
numeracy.show(
    counts.assign(all=counts.sum(axis=1)),
    "Problems for each operation: as the talk reports, and counted from the equations.",
)

# %% [markdown]
# ### What the outputs are
#
# An accuracy near zero says little about what a model does instead of answering. So each output
# gets the first [kind](../docs/scoring.md#graded-measures) that fits it.

# %%
kinds = 100 * common.groupby("model")["kind"].value_counts(normalize=True)
numeracy.show(kinds, "Measured outputs by kind, in percent. An empty cell is none.", decimals=1)

# %% [markdown]
# Copying can be right by luck. If 8 sweets lose 4, a model that merely repeats "4" scores a
# point. Small numbers coincide far more often than large ones, so some of the fall in accuracy
# between views is a fall in luck.

# %%
right = headline[headline["correct_strict"]].groupby("model")["copied"]
numeracy.show(
    right.agg(right_answers="size", also_in_the_question="sum"),
    "Measured right answers by the strict scorer, and how many are also a number in the question.",
)

# %% [markdown]
# ### Does it match the talk?
#
# Most reported cells are near zero, and a broken model would match those too. Two tests are
# harder to pass. One is whether the views come in the same order, where we hoped for a rank
# correlation of 0.8. The other is whether the reported cells above 2% lie in our intervals.

# %%
measured = pd.concat(
    [
        by_view.rename(columns={"view": "test_set"}),
        by_operation.rename(columns={"operation": "test_set"}),
    ]
)
reported = talk.rename(columns={"value": "reported"})[["model", "test_set", "view", "reported"]]
cells = reported.merge(measured, on=["model", "test_set"])
cells["inside"] = cells["reported"].between(cells["low"].round(2), cells["high"].round(2))


def agreement(model, own):
    views, large = own[own["view"].notna()], own[own["reported"] > 2]
    inside = {
        name: f"{part['inside'].sum()} of {len(part)}"
        for name, part in (
            ("view cells inside", large[large["view"].notna()]),
            ("operation cells inside", large[large["view"].isna()]),
        )
    }
    rho = views["value"].rank().corr(views["reported"].rank())
    gap = (views["value"] - views["reported"]).abs().mean()
    return {"model": model, "rank correlation": rho, "mean gap": gap} | inside


numeracy.show(
    pd.DataFrame(agreement(*each) for each in cells.groupby("model", sort=False)),
    "Agreement with the talk. The correlation is Spearman's, and the gap is the mean absolute "
    "difference in points, both across views. The last two columns count the reported cells above "
    "2% that lie in the measured 95% interval.",
)

# %%
numeracy.plot(
    cells[cells["view"].notna()],
    x="reported",
    caption="Each point is a view, with its 95% interval. On the grey line the figures are equal.",
    panels="model",
    diagonal=True,
)

# %% [markdown]
# ### The misses
#
# The protocol was not changed to bring any of these closer.

# %%
missed = cells[(cells["reported"] > 2) & ~cells["inside"]].set_index(["model", "test_set"])
outputs = pd.concat(
    [headline.assign(test_set=headline["view"]), common.assign(test_set=common["operation"])]
)
outputs = outputs.assign(
    cut_off=100 * outputs["truncated"], lucky=outputs["correct_fermat"] & outputs["copied"]
)
causes = outputs.groupby(["model", "test_set"]).agg(
    cut_off=("cut_off", "mean"), right=("correct_fermat", "sum"), right_by_copying=("lucky", "sum")
)
figures = missed[["reported", "value", "low", "high", "n"]].rename(columns={"value": "measured"})
numeracy.show(
    figures.join(causes),
    "The reported cells above 2% that lie outside the measured 95% interval, from low to high. "
    "Accuracy and the outputs that were cut off are in percent.",
)

# %% [markdown]
# ### Is a reported figure one run?
#
# An accuracy from one run is a whole count of right answers, divided by the number of items. A
# mean of several runs usually is not. A row that fits only a mean of three was probably averaged
# over three prompts, which the talk does not name. Our row is one prompt.

# %%
above_zero = talk[talk["view"].notna() & (talk["value"] > 0)]
size = above_zero["view"].map(lambda view: 611 if view == "Commuted" else 1111)


def is_whole_count(percent, n):
    return (100 * (percent * n / 100).round() / n - percent).abs() <= 0.005 + 1e-9


fits = {f"in a mean of {k}": is_whole_count(above_zero["value"], k * size) for k in (2, 3)}
fits = pd.DataFrame({"cells": True, "in one run": is_whole_count(above_zero["value"], size)} | fits)
numeracy.show(
    fits.groupby(above_zero["model"], sort=False).sum(),
    "Reported view cells above zero, and how many can be a whole count of right answers.",
)

# %% [markdown]
# ### How much does the prompt matter?
#
# The authors' code has five prompts, and each is run here on Original. With Q for the question,
# `none` is Q alone, `flan` is "Please answer this question: Q", `qa` is "Question: Q Answer: ",
# `t0` is "Answer the following question. Q" and `nt5` is "answer_me: Q".

# %%
prompted = rows["model"].isin(rows[rows["method"].str.startswith("prompt-")]["model"])
original = rows[prompted & (rows["view"] == "Original")].drop(columns="method")
numeracy.show(
    numeracy.accuracy(original, by="prompt", measure="correct_fermat"),
    "Accuracy on Original under each prompt. The talk's figure is in the first table above.",
)

# %% [markdown]
# ### Is BART only repeating the question?
#
# BART was pretrained to restore its input, and untuned it mostly writes the question out again.
# Its score then depends on where the token limit cuts the question off. The *echo* below uses no
# model: it repeats each question, cut as BART's tokeniser would cut it.

# %%
echo = numeracy.predictions("echo", store=runs)
echo = echo.assign(accuracy=100 * echo["right"] / echo["n"])
echo = echo.pivot(index="test_set", columns="limit", values="accuracy")
bart = cells[cells["model"] == "facebook/bart-base"].set_index("test_set")
lines = bart[["reported", "value"]].rename(columns={"value": "measured"})
lines = lines.join(echo.add_prefix("echo, ").add_suffix(" tokens"))

table = lines[(bart["reported"] > 2) & ~bart["inside"]].T
for row in ("reported", "measured"):
    table[f"gap to {row}"] = lines.sub(lines[row], axis=0).abs().mean()
numeracy.show(
    table.dropna(),
    "BART base and the echo on the cells that we miss, in percent, and the mean absolute gap over "
    "all views and operations, in points.",
)

# %% [markdown]
# Find the echo with the smallest gap to each row. If the talk's row is nearest to a longer echo
# than ours is, the likely cause of BART's misses is that the talk's run had a longer limit than
# the released code sets. That is an inference: the limits were compared after the fact.

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("fermat_zero_shot")

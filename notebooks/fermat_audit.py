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
# # Faults in the test
#
# A model cannot be blamed for a question that has no right answer. So we checked every **item** of
# FERMAT, which is one problem in one [view](fermat_zero_shot.ipynb#the-idea).

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare("audit", globals())
items = numeracy.predictions("audit", store=runs)
unanswerable = items["flags"].map(lambda found: bool({*found} - {"stray_number", "rounded_gold"}))
numeracy.say(
    "Of FERMAT's {count:,} items, {share:.1%} cannot be answered as they stand, and {faulty:.1%} "
    "have a fault of some kind.",
    count=len(items),
    share=unanswerable.mean(),
    faulty=items["flags"].map(bool).mean(),
)

# %%
rows = numeracy.predictions("zero_shot", store=runs).drop(columns="method")
is_clean = rows["flags"].map(len) == 0
both = pd.concat([rows.assign(items="all"), rows[is_clean].assign(items="clean")])
overall = numeracy.accuracy(both[both["in_every_view"]], by="items", measure="correct_fermat")
numeracy.plot(
    overall,
    x="model",
    caption="Each model's accuracy on all items, and on the clean ones, which have no fault.",
    colour="items",
)

# %%
runs

# %% [markdown]
# ## How the audit works
#
# The audit reads the numbers in each question, in digits or words, and compares them with the
# item's equation. It works the equation out exactly and compares that with the **gold**, the stated
# answer. Then it
# lines the question up with the same problem in Original, to check that each number still plays
# its part in the story.
#
# Where Original shows one value twice, lining up cannot tell which is which. For those problems
# the audit uses a model-labelled reading of the story. It does not check that Original's own
# equation fits its story, or that a story with new numbers makes sense: a view may well invite
# 0.03 friends to a party.
#
# ## Faults
#
# | Fault | Meaning | Can the item be answered? |
# |---|---|---|
# | missing operand | the equation uses a number that the question lacks | no |
# | missing repeat | the equation uses a number twice that the question shows once | no |
# | swapped operands | the equation gives the story's numbers the wrong roles | no |
# | stray number | a stray number has entered the text | yes |
# | rounded gold | the gold is the equation's value, rounded | only with the same rounding |
# | wrong gold | the gold is not the equation's value | no |

# %%
items = pd.concat([items, items.assign(view="All views")])
marks = items.assign(fault=items["flags"].map(lambda found: ["items", *(found or ["clean"])]))
numeracy.show(
    marks.explode("fault").groupby(["view", "fault"], sort=False).size(),
    "Items with each fault, counted from the released files. An empty cell is none, and a fault "
    "that no item has is left out.",
)

# %% [markdown]
# ## What it means
#
# Faults cap what any model can score, and they fall more on some views than on others. That matters
# little for a model that is seldom right, and more as models improve. For a strong model, use the
# clean items, which `numeracy audit` lists by view, or [make fresh views](your_model.ipynb).
#
# ## More detail

# %% [markdown]
# ### Two denominators for Commuted
#
# Swapping the numbers of a subtraction or a division changes the answer, so Commuted has
# placeholders for many problems. Of its 1,111 rows, 500 read "Not commutable", which leaves 611
# items. An accuracy is a whole count divided by one of these, so the reported figures show which.

# %%
talk = pd.concat(
    numeracy.reported(name).assign(table=title)
    for name, title in (("fine_tuned", "fine-tuned models"), ("aggregation", "digit aggregation"))
)
cells = talk[(talk["view"] == "Commuted") & ~talk["is_change"]].set_index("table")["value"]
fits = {
    f"a count out of {n:,}": (100 * (cells * n / 100).round() / n - cells).abs() <= 0.005 + 1e-9
    for n in (611, 1111)
}
numeracy.show(
    pd.DataFrame({"cells": True} | fits).groupby("table", sort=False).sum(),
    "The talk's reported accuracies on Commuted, and how many fit each denominator.",
)

# %%
right = rows[rows["view"] == "Commuted"].groupby("model")["correct_fermat"]
problems = rows[rows["view"] == "Original"].groupby("model").size()
counts = right.agg(right_answers="sum", real_items="size").assign(all_rows=problems)
numeracy.show(
    counts.assign(
        percent_of_real_items=100 * counts["right_answers"] / counts["real_items"],
        percent_of_all_rows=100 * counts["right_answers"] / counts["all_rows"],
    ),
    "Measured accuracy on Commuted under each denominator, by the authors' scorer.",
)

# %% [markdown]
# The other tables of this book divide by the real items, and no model is asked a placeholder.
#
# ### The tables on clean items
#
# A clean item has none of the faults above. Rounded golds all come from divisions, so in the
# views with large numbers the clean items also hold fewer divisions.

# %%
by_view = numeracy.accuracy(both, by=["items", "view"], measure="correct_fermat")
numeracy.show(by_view, "Accuracy by view, on all items and on those with no fault.")

# %%
common = both[both["in_every_view"]]
by_operation = numeracy.accuracy(common, by=["items", "operation"], measure="correct_fermat")
numeracy.show(by_operation, "Accuracy by operation, on all items and on those with no fault.")

# %% [markdown]
# ## Provenance
#
# The faults are found by rule in [FERMAT's released files](../docs/data.md).

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("fermat_audit")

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
# # Why numeracy matters
#
# A calculator is exact, so why should a language model be any good with numbers? Because most
# numbers do not arrive as sums. They sit in a sentence, and the reader must notice that they
# matter, work out how they relate, and say something true about them. A tool can divide, but
# something must first decide what to divide by what.
#
# The talk gives three everyday tasks of this kind. Below, real models try each one twice. The two
# prompts have the same words, and numbers that call for a different answer, so a model that goes
# by the wording alone gives itself away.
#
# The prompts are model-written after the talk's examples, and were fixed before any model saw
# them. Six prompts illustrate the problem. They do not measure it.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import numeracy

runs = numeracy.prepare("opening", globals())
runs

# %% [markdown]
# ## Checking a claim
#
# Someone says that a salary rose by 30%. To check, you need the difference between the two
# salaries, and you need to compare it with the right one of them.

# %%
rows = numeracy.predictions("opening", store=runs)
rows["asked"] = rows["prompt"] + " (The right answer: " + rows["right_answer"] + ")"
outputs = rows.sort_values("index", kind="stable").set_index(["asked", "model"])


def show_outputs(task):
    own = outputs.loc[outputs["task"] == task, ["output", "truncated"]]
    return numeracy.show(own, f"{task}: each prompt, and each model's whole output.")


show_outputs("Checking a claim")

# %% [markdown]
# ## Summarising
#
# Two surveys asked the same question of groups of different sizes. A faithful summary pools them,
# and the figure it needs appears nowhere in the text.

# %%
show_outputs("Summarising")

# %% [markdown]
# ## Ranking
#
# The product with the most revenue need not have the most revenue per unit. Sorting the numbers
# on the page is not enough.

# %%
show_outputs("Ranking")

# %% [markdown]
# ## What follows

# %%
is_same = rows.groupby(["model", "task"])["output"].nunique() == 1
numeracy.show(is_same, "Whether a model gives both prompts of a task the very same output.")

# %% [markdown]
# A wrong answer here is fluent, and nothing in it warns the reader. More data and larger models
# help, but small models are the ones that most people download and run. The talk's plan is to
# find out exactly what they get wrong, and then to mend that.
#
# One accuracy cannot do the first part, since it does not say whether the story or the numbers
# were at fault. The [next chapter](fermat_zero_shot.ipynb) keeps the story fixed and changes only
# the numbers.
#
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself
#
# ```sh
# papermill notebooks/why_numeracy.ipynb out.ipynb \
#     -p profile smoke -p model google/flan-t5-small
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.

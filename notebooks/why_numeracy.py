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

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import numeracy

runs = numeracy.prepare("opening", globals())
rows = numeracy.predictions("opening", store=runs)
is_same = rows.groupby(["model", "task"])["output"].nunique() == 1
numeracy.say(
    "We gave small models three everyday tasks, each twice, with numbers that call for different "
    "answers. In {share:.0%} of those pairs, the model wrote the very same text both times.",
    share=is_same.mean(),
)

# %%
numeracy.show(is_same, "Whether a model gives both prompts of a task the very same output.")

# %%
runs

# %% [markdown]
# A calculator is exact, so why should a language model be any good with numbers? Because most
# numbers do not arrive as sums. They sit in a sentence, and the reader must notice that they
# matter, work out how they relate, and say something true about them. A tool can divide, but
# something must first decide what to divide by what.
#
# The talk gives three tasks of this kind. The models below are FLAN-T5, or **FLAN** for short: a T5
# that was trained to follow instructions, in sizes from small to large. The prompts are
# model-written after the talk's examples, and were fixed before any model saw them. Six prompts
# illustrate the problem. They do not measure it.

# %% [markdown]
# ## Checking a claim
#
# Someone says that a salary rose by 30%. To check, you need the difference between the two
# salaries, and you need to compare it with the right one of them.

# %%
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
# ## What it means
#
# A wrong answer here is fluent, and nothing in it warns the reader. More data and larger models
# help, but small models are the ones that most people download and run. The talk's plan is to find
# out exactly what they get wrong, and then to mend that.
#
# One accuracy cannot do the first part, since it does not say whether the story or the numbers were
# at fault. The [next chapter](fermat_zero_shot.ipynb) keeps the story fixed and changes only the
# numbers.

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("why_numeracy")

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
# # The model, or the way it is tested?
#
# An accuracy measures a model together with the **scorer**, the rule that reads its output, and
# with the room that it was given to write. The talk's models score zero when large numbers have
# commas. How much of that is the scorer? And what does the limit of 16 tokens cost?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare(["protocol", "audit"], globals())
items = numeracy.predictions("audit", store=runs)
rows = numeracy.predictions("zero_shot", store=runs)
headline = rows[rows["method"] != "tokens-96"].drop(columns="method")
commas = headline[headline["view"] == "1000+ comma"]
numeracy.say(
    "The authors' scorer cannot read commas, so a perfect model that wrote them would score only "
    "{ceiling:.1%} on those problems. With a scorer that can, the best of these models scores "
    "{best:.1%}.",
    ceiling=items[items["view"] == "1000+ comma"]["commas_accepted"].mean(),
    best=commas.groupby("model")["correct_strict"].mean().max(),
)

# %%
scorers = ["correct_fermat", "correct_strict"]
original = numeracy.accuracy(headline[headline["view"] == "Original"], measure=scorers)
numeracy.plot(
    original,
    x="model",
    caption="The same outputs on the original problems, by each scorer. A model that only the "
    "authors' scorer finds right was cut off just after the right number.",
    colour="measure",
)

# %%
runs

# %% [markdown]
# ## Two scorers
#
# The authors' scorer removes spaces and takes the last unsigned integer or decimal. Ours,
# `strict`, finds the answer and reads it as a person would. It gives no credit to an output that
# was cut off before it finished a marked answer. A marked answer is one that the model labels, as
# in "The answer is 8."
# [Scoring](../docs/scoring.md) gives both rules in full.

# %%
cases = pd.DataFrame(
    [
        ("The total is 667,488.", "667488"),
        ("It falls to -8.", "8"),
        (".8", "0.8"),
        ("twenty-five", "25"),
        ("3/8", "0.375"),
        ("3.33", "3.333333"),
        ("Add 1 2", "12"),
    ],
    index=pd.RangeIndex(1, 8, name="case"),
    columns=["output", "gold"],
)
for title, scorer in {"right by the authors' scorer": "fermat", "right by ours": "strict"}.items():
    pairs = zip(cases["output"], cases["gold"], strict=True)
    cases[title] = [numeracy.is_correct(output, gold, scorer) for output, gold in pairs]
numeracy.show(cases, "Made-up outputs, judged by each scorer.")

# %% [markdown]
# ## How much of the zero is the scorer?
#
# The authors' scorer reads `667,488` as 488. Suppose that a model got every answer right, and wrote
# it with commas as the questions do. Only the golds that need no comma would count.

# %%
golds = items[items["view"] == "1000+ comma"].groupby("view")["commas_accepted"]
ceiling = golds.agg(golds="size", need_no_comma="sum")
numeracy.show(
    ceiling.assign(its_score=100 * ceiling["need_no_comma"] / ceiling["golds"]),
    "What such a model would score by the authors' scorer, in percent.",
    decimals=1,
)

# %% [markdown]
# That is what the scorer could hide. What it does hide shows when the same outputs are scored
# again. If the strict scorer finds next to no right answers either, then the zero is real.

# %%
large = headline[headline["view"].isin(["1000+ comma", "1000+ random"])]
large = large.assign(writes_commas=large["output"].str.contains(r"[0-9],[0-9]{3}"))
numeracy.show(
    numeracy.accuracy(large, by="view", measure=[*scorers, "writes_commas", "truncated"]),
    "1000+ random has the same numbers as 1000+ comma, without the commas.",
    rows="view",
    columns="measure",
)

# %% [markdown]
# ## How much does the token limit cost?
#
# A model that starts to explain is cut off before it reaches an answer, and the authors' scorer
# takes whichever number came last. More room can win a problem, when the explanation ends on the
# right answer. It can also lose one, when the cut happened to fall just after the right number.

# %%
longer = rows[rows["method"] == "tokens-96"]
both = rows.merge(longer[["model", "view", "index"]])
levels = numeracy.accuracy(both, by="view", measure=["truncated", *scorers])
gains = numeracy.changes(both, baseline="talk", by="view", measure=scorers)
numeracy.show(
    pd.concat([levels, gains.assign(method="Change")]),
    "The same problems with each token limit.",
    rows="method",
    columns="measure",
    store=runs,
)

# %% [markdown]
# ## What it means
#
# Before you trust an accuracy, check that a right answer would be scored as right in every form
# that your model writes, and count the outputs that were cut off. `numeracy evaluate` prints both
# scorers and that count.
#
# ## More detail
#
# ### An outside check of our scorer
#
# GSM8K is another set of word problems. Its authors (Cobbe and others, 2021) published real models'
# solutions, each with a verdict. A disagreement with those is explained by how the solution ends:
# FERMAT's scorer drops a minus sign, and keeps only the digits after a comma.

# %%
solutions = numeracy.predictions("scorer_check", store=runs)
solutions = pd.concat([solutions.sort_values("form"), solutions.assign(form="all")])
differs = solutions[["correct_fermat", "correct_strict"]].ne(solutions["published"], axis=0)
differs = differs.set_axis(["the authors' scorer differs", "ours differs"], axis=1)
numeracy.show(
    differs.assign(solutions=1).groupby(solutions["form"].to_numpy(), sort=False).sum(),
    "Disagreements with GSM8K's published verdicts, by how the solution ends.",
)

# %% [markdown]
# ### Every view by each scorer

# %%
by_view = numeracy.accuracy(headline, by="view", measure=scorers)
numeracy.show(by_view, "The same outputs by each scorer.", rows="measure")

# %%
verdicts = commas.melt(["model", "index", "run"], scorers, var_name="scorer", value_name="accuracy")
numeracy.show(
    numeracy.changes(verdicts, baseline="correct_fermat", across="scorer", measure="accuracy"),
    "What the strict scorer gains over the authors' on 1000+ comma.",
)

# %% [markdown]
# ### The outputs that were cut off

# %%
cut_off = 100 * headline.groupby(["model", "view"])["truncated"].mean()
numeracy.show(cut_off, "Measured outputs that reach the token limit, in percent.", decimals=0)

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("fermat_protocol")

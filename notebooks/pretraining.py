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
# # Pretraining on missing numbers
#
# Petrak, Moosavi and Gurevych (2023) give a model some more pretraining, in which it fills in
# numbers that follow from a table or a passage. They find that it then does better on tasks with
# numbers in them. We try a very short form of this on FLAN small, which can neither confirm nor
# refute their finding.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's
methods = None  # arms to set beside the baseline, such as ["both"]; None is all

# %%
import pandas as pd

import numeracy

runs = numeracy.prepare("pretraining", globals())
runs.show_findings()

# %%
rows = numeracy.predictions("pretraining", store=runs)
stages = {"infotabs-masked": ("em", "filling in numbers"), "infotabs": ("accuracy", "the task")}
own = rows[(rows["trained_on"] == "infotabs") & rows["model"].isin(rows["model"].head(1))]
gains = [
    numeracy.changes(
        own[own["problems"] == name], "none", measure=measure, corrected_for=runs.arms_tried
    ).assign(stage=stage)
    for name, (measure, stage) in stages.items()
]
numeracy.forest(
    pd.concat(gains),
    "What the extra pretraining adds to filling in numbers, and to a later task: judging whether a "
    "sentence follows from a table. Three kinds of pretraining are compared with none, and the "
    "intervals allow for three comparisons.",
    panels="stage",
    store=runs,
)

# %%
runs

# %% [markdown]
# ## The idea
#
# The pretraining has two losses. The first is **Inferable Number Prediction** (INP): a number that
# follows from the context is masked, and the model must write it. To make such an example by hand,
# check that the number can be worked out from the table, and hide it.

# %% tags=["by-hand"]
table = pd.DataFrame({"Service": ["Ferry", "Tram", "Bus"], "Riders": [412, 1260, 980]})
sentence = "The tram has 280 more riders than the bus."

differences = {a - b for a in table["Riders"] for b in table["Riders"]}
by_hand = sentence.replace("280", "<mask>") if 280 in differences else None

masked = numeracy.mask_numbers(table, sentence + " The ferry opened 40 years ago.")
assert masked["text"][0] == by_hand
numeracy.show(masked, "The library masks each number that follows, and says why it does.")

# %% [markdown]
# The second loss is **contrastive**. A tokeniser cuts a number into arbitrary subwords, which the
# model knows well. Single digits are regular, but new to it. So the model reads each sentence in
# both forms, and a number's vector as digits, $c_i$, must pick out its own vector as subwords,
# $s_i$, among the batch's other numbers:
#
# $$
# L_C = -\log \frac{e^{20 \cos(c_i, s_i)}}{\sum_j e^{20 \cos(c_i, s_j)}}
# $$
#
# We train four arms: no extra pretraining, each loss alone, and the mean of both. All four read
# numbers as digits.
#
# ## After fine-tuning
#
# The talk shows its results as charts without values. The figures below are from the abstract of
# the paper's first version, and its second abstract drops them. They are for other models after
# far more training, so no run here is judged by them.

# %%
numeracy.show(
    numeracy.reported("pretraining"),
    "Reported by Petrak, Moosavi and Gurevych, in their first abstract: gains in points.",
    decimals=1,
)

# %% [markdown]
# Our task is InfoTabs: does a sentence follow from a Wikipedia infobox? Every arm is fine-tuned on
# the same examples in the same order. There are three test sets. Alpha1 is like the training set,
# alpha2 has sentences edited to flip their label, and alpha3 has tables on other subjects.


# %%
def show_task(task, measures, rule, note=""):
    """Each arm on a task, and what a trivial `rule` scores by the first of its measures."""
    own = rows[rows["problems"] == task]
    gains = numeracy.changes(own, "none", by="test_set", measure=measures, with_baseline=True)
    trivial = numeracy.accuracy(own[own["method"] == "none"], by="test_set", measure="baseline")
    return numeracy.show(
        pd.concat([gains, trivial.assign(method=rule, measure=measures[0])]),
        f"The level with no extension, and each other arm's change from it. {note}",
        rows="method",
        columns=["measure", "test_set"],
        store=runs,
    )


show_task("infotabs", ["accuracy"], "Majority label")

# %% [markdown]
# ## Out of domain
#
# Does pretraining on one set's masked numbers carry over to another's? A model that has never seen
# a mask would be too easy to beat. So the control is pretrained for as long, on the same sentences,
# with **masks on words**: any word that the context has, be it a number or not. It learns the
# format, and lacks only the focus on numbers and the contrastive loss. In the test, both are [made
# to answer with a number](../docs/pretraining.md#out-of-domain), or the control would lose for
# writing a word.

# %%
is_own = rows["problems"] == rows["trained_on"] + "-masked"
others = rows[rows["problems"].str.endswith("-masked") & ~is_own]
gains = numeracy.changes(others, "words", by="trained_on", measure="em", with_baseline=True)
numeracy.show(
    gains,
    "Each set's masked test numbers, after pretraining on another set: the control's level, and "
    "the change from it with both losses.",
    rows=["trained_on", "method"],
    columns="problems",
    store=runs,
)

# %% [markdown]
# ## What it means
#
# Matching a number's two forms, filling a mask and doing a task are three tests, and a gain on one
# need not reach the next. Only the last judges the claim. If you try this pretraining, look at [the
# masks that need arithmetic](#masked-numbers) apart from those that can be copied. The paper trains
# larger models on far more data, so a short run that finds no gain does not contradict it.
#
# **Try it.** Change 280 to 1392, which is a sum of two cells, and then to 3. Can you find a number
# that the library masks though no writer would have meant it?
#
# ## More detail
#
# ### Which numbers are inferable?

# %% [markdown]
# The authors released their own splits, as pairs of a context and a sentence. We ran [our
# rules](../docs/pretraining.md#which-numbers-are-masked) on those too. On InfoTabs they keep any
# number of an entailed hypothesis, such as the 1500 in "more than 1500 pounds", which no table
# determines. We keep a number only if we can name its source. Their DROP and SciGen splits come
# from the full training sets. Ours come from DROP's development set, split by passage, and from
# SciGen's few-shot setting.

# %%
parts = numeracy.predictions("inp_splits", store=runs).sort_values("task", kind="stable")
parts = parts.replace({"source": {"ours": "our parts", "authors": "the authors' splits"}})
parts = parts.set_index(["task", "source", "part"])
found = pd.DataFrame(list(parts["reasons"]), index=parts.index).fillna(0)
examples = {
    "copies": found.filter(["copy"]),
    "minima and maxima": found.filter(["minimum", "maximum"]),
    "operations": found.filter(["difference", "sum", "quotient", "product"]),
}
counts = parts[["texts", "with_a_mask"]].assign(
    **{reason: own.sum(axis=1).astype(int) for reason, own in examples.items()},
    context_in_training=parts["leaked"],
)
numeracy.show(
    counts,
    "Measured: what our rules find in each part, with whole contexts. A text may give several "
    "examples. The last column counts texts whose very context is in the training part too.",
    store=runs,
)

# %% [markdown]
# A table of many figures has very many sums, differences, products and quotients, so a number can
# pass the rule by accident. Where the random column comes near the real one, an example's stated
# reason is probably not its author's.

# %%
counts = numeracy.predictions("inp_chance", store=runs)
counts = pd.concat([counts, counts.assign(shape="all")])
counts = counts.groupby("shape", sort=False).sum(numeric_only=True)
shares = {
    (how, origin): 100 * counts[f"{origin} {how}"] / counts.filter(like=origin).sum(axis=1)
    for how in ("copy", "operation")
    for origin in ("real", "random")
}
numeracy.show(
    pd.DataFrame({("", "n"): counts.filter(like="real").sum(axis=1).astype(int)} | shares),
    "Measured on every number of SciGen's texts: the percentage that passes the rule as a copy, or "
    "by an operation alone. Each real number is set against 20 random ones with as many digits on "
    "each side of the point, on the same table.",
)

# %% [markdown]
# ### Do the two forms meet?
#
# A number's vector is the mean of its last encoder states. Its two forms stand in the same
# sentence, so its place helps to match them, even before training.

# %%
found = numeracy.predictions("retrieval", store=runs)
found = found[found["numbers"] > 0]
found = found.assign(retrieval=found["retrieved"] / found["numbers"])
chance = found[found["method"] == "none"]
chance = chance.assign(method="Chance", retrieval=chance["chance"] / chance["numbers"])
gains = numeracy.changes(found, baseline="none", measure="retrieval", with_baseline=True)
numeracy.show(
    pd.concat([gains, numeracy.accuracy(chance, measure="retrieval")]),
    "How often a number's digit form is nearest to a subword form of the same value, among those "
    "of 16 test inputs. Here and below, an interval takes passages or tables as its units.",
    store=runs,
)

# %% [markdown]
# ### Masked numbers
#
# The two arms without INP have never been shown this task. The harder rival is to copy one of the
# context's numbers at random. Most masked numbers stand in the table as they are, so the columns
# part those from the ones that need arithmetic. Where the token limit cuts a context, the model
# may not see the source cell, while the rival still does.

# %%
masks = rows[is_own & rows["problems"].isin(found["problems"])]  # but for the demonstrations
masks = pd.concat([masks.assign(reason="all"), masks.sort_values("reason", kind="stable")])
copying = masks[masks["method"] == "none"]
copying = copying.assign(method="Copy a number", em=copying["baseline"])

gains = numeracy.changes(masks, baseline="none", by="reason", measure="em", with_baseline=True)
numeracy.show(
    pd.concat([gains, numeracy.accuracy(copying, by="reason", measure="em")]),
    "Masked numbers, with no fine-tuning, by the reason that each is inferable.",
    store=runs,
)

# %%
rivals = pd.concat([copying, masks[masks["problems"].isin(copying["problems"])]])
numeracy.show(
    numeracy.changes(rivals[rivals["reason"] == "all"], baseline="Copy a number", measure="em"),
    "Each arm minus copying a number.",
    store=runs,
)

# %% [markdown]
# ### The task over all test sets, and the learning curves

# %%
infotabs = rows[rows["problems"] == "infotabs"]
numeracy.show(
    numeracy.changes(infotabs, "none", measure="accuracy", corrected_for=runs.arms_tried),
    f"The change over all test sets, with an interval over seeds widened for {runs.arms_tried} "
    "arms. One seed gives no verdict.",
    store=runs,
)

# %%
curves = numeracy.learning_curves("pretraining", store=runs)
curves = curves[curves["trained_on"] == "infotabs"]
curves = curves.merge(curves[["model", "seed"]].head(1))  # the first model, with its first seed


def plot_stage(problems, stage):
    return numeracy.plot(
        curves[curves["problems"] == problems],
        x="step",
        caption=f"Measured curves of {stage} on InfoTabs, for the first seed. The training loss is "
        "the arm's own, and the development loss is always the cross-entropy of the answer.",
        colour="method",
        panels="measure",
        lines=True,
        store=runs,
    )


plot_stage("infotabs-masked", "pretraining")

# %%
plot_stage("infotabs", "fine-tuning")

# %% [markdown]
# ### The other tasks
#
# Two CPU cores cannot give these any power. In the `cpu` profile they run once, on small
# subsets, to show that the path works. No verdict is drawn from such a demonstration.

# %%
signed = "A signed score counts minus signs, which the official one drops."
show_task("drop", ["f1", "em", "f1_signed", "em_signed"], "Copy a number", signed)

# %%
show_task("scigen", ["rouge_l"], "Copy the table")

# %%
show_task("wikibio", ["rouge_l"], "Copy the table")

# %%
figures = numeracy.results(store=runs)
written = figures[figures["metric"].isin(["bleu", "supported"])]
written = written.replace({"metric": {"bleu": "BLEU", "supported": "numbers supported"}})
written = written.replace({"test_set": {"scigen:": "SciGen,", "wikibio:": "WikiBio,"}}, regex=True)
numeracy.show(
    written.groupby(["model", "method", "metric", "test_set"], sort=False)["value"].mean(),
    "Measured BLEU of the descriptions, and the percentage of their numbers that the table "
    "supports.",
    rows="method",
    columns=["metric", "test_set"],
    store=runs,
)

# %%
tasks = rows[rows["problems"] == rows["trained_on"]]
cut = tasks.groupby(["model", "problems", "test_set", "method"], sort=False)
cut = cut[["input_cut", "truncated"]]
numeracy.show(
    100 * cut.mean().rename_axis(columns="measure").stack(),
    "Measured test inputs whose context lost its end, and outputs that reached the token limit, in "
    "percent.",
    rows=["problems", "test_set"],
    columns="method",
    decimals=0,
    store=runs,
)

# %% [markdown]
# ### The examples of each training

# %%
trainings = numeracy.provenance("pretraining", store=runs).dropna(subset="steps")
trainings = trainings[trainings["problems"].str.removesuffix("-masked") == trainings["trained_on"]]
records = pd.DataFrame(
    [run["training"] for run in trainings["manifest"]],
    index=pd.MultiIndex.from_frame(trainings[["model", "problems", "method"]]),
    columns=["distinct", "inputs_cut"],
)
numeracy.show(
    records.groupby(records.index.names, sort=False).mean(),
    "The distinct examples of each training, and how many lost the end of their context, as means "
    "over seeds.",
    decimals=0,
    store=runs,
)

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("pretraining")

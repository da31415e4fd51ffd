"""The models of the talk and of the book, and the names under which tables show them."""

# Each row of the talk's zero-shot tables, in its order, and the checkpoint behind it.
TALK_MODELS = {
    "T0": "bigscience/T0_3B",
    "FLAN XL": "google/flan-t5-xl",
    "Bhaskara": "allenai/bhaskara",
    "FLAN large": "google/flan-t5-large",
    "FLAN base": "google/flan-t5-base",
    "T5 base": "google-t5/t5-base",
    "BART base": "facebook/bart-base",
    "NT5": "nielsr/nt5-small-rc1",
}
FLAN_XL = TALK_MODELS["FLAN XL"]
FLAN_LARGE = TALK_MODELS["FLAN large"]
FLAN_BASE = TALK_MODELS["FLAN base"]
FLAN_SMALL = "google/flan-t5-small"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOL_360M = "HuggingFaceTB/SmolLM2-360M-Instruct"
T5_BASE = TALK_MODELS["T5 base"]
BART_BASE = TALK_MODELS["BART base"]
BART_LARGE = "facebook/bart-large"

BASE_MODELS = (BART_BASE, FLAN_BASE, T5_BASE)
SUGGESTED = (FLAN_SMALL, FLAN_BASE, FLAN_LARGE, T5_BASE, BART_BASE)
# The book says "not run" if the hub does not serve one of these. For any other, that is an error.
OPTIONAL = tuple(TALK_MODELS[name] for name in ("T0", "FLAN XL", "Bhaskara", "NT5"))

# The default writer of solutions and rephrasings.
WRITER = SMOL_360M
CAPABLE_WRITER = "Qwen/Qwen2.5-7B-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

_MARK = " (yours, "
# Each model's title, in the order in which tables list them.
MODEL_TITLES = {model: title for title, model in TALK_MODELS.items()} | {
    BART_LARGE: "BART large",
    FLAN_SMALL: "FLAN small",
    SMOL_360M: "SmolLM2 360M",
    SMOL: "SmolLM2 135M",
    "miniature": "Miniature",
    "miniature-large": "Large miniature",
}


def model_title(model: str) -> str:
    """The talk's name for a model, or one in its style. Any other model keeps its own."""
    own = unmarked(model)
    return MODEL_TITLES.get(own, own) + model.removeprefix(own)


def marked(model: str, profile: str) -> str:
    """The name of a model in runs that a user adds to a book, which are never pooled with ours."""
    return f"{model}{_MARK}{profile})"


def unmarked(model: str) -> str:
    return model.partition(_MARK)[0]


# The types of decoder-only model that can be trained, and whose prompts can be padded on the left.
CAUSAL_FAMILIES = ("gpt2", "llama", "qwen2", "qwen3")

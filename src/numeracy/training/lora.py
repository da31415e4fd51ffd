"""Training a LoRA adapter through peft, with the rows of the tokens that numbers are made of."""

import json
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from numeracy.digits.attaching import EMBEDDING, EMBEDDING_FILE, attach_method
from numeracy.digits.methods import PLAIN, Method
from numeracy.digits.tokenization import number_tokens
from numeracy.errors import NumeracyError
from numeracy.models.checkpoint import ADAPTER_NOTES, Checkpoint
from numeracy.training.recipe import Recipe

RANK = 16


def check_can_adapt(checkpoint: Checkpoint, method: Method) -> None:
    if checkpoint.has_adapter:
        raise NumeracyError(f"{checkpoint.name!r} is an adapter. Give --lora its base model.")
    if method.ties_embeddings:
        raise NumeracyError(f"{method.name} replaces the output layer, which an adapter cannot.")


def adapt(model: Any, tokenizer: Any, recipe: Recipe) -> Any:
    """Freezes a model, and gives it an adapter on every linear layer. Returns peft's wrapper."""
    from peft import LoraConfig, get_peft_model

    rows = _learning_rows(model, tokenizer) if recipe.tokenization == "digits" else None
    config = LoraConfig(
        task_type="SEQ_2_SEQ_LM" if model.config.is_encoder_decoder else "CAUSAL_LM",
        r=RANK,
        lora_alpha=2 * RANK,
        target_modules="all-linear",
        fan_in_fan_out=model.config.model_type == "gpt2",
        trainable_token_indices=rows,
    )
    if Path(model.name_or_path).is_dir():  # so that the adapter finds it from any working folder
        model.name_or_path = str(Path(model.name_or_path).resolve())
    adapter = get_peft_model(model, config)
    if rows:  # peft has replaced the embedding layer, and with it the method's hooks
        skip_unknown = model.config.numeracy["skip_unknown"]
        attach_method(model, tokenizer, recipe.method or PLAIN, recipe.ce_weight, skip_unknown)
    return adapter


def _learning_rows(model: Any, tokenizer: Any) -> dict[str, list[int]]:
    """The markers' and digits' rows, in the input embeddings and in any output layer of its own."""
    rows = number_tokens(tokenizer)
    inputs, outputs = model.get_input_embeddings(), model.get_output_embeddings()
    layers = [inputs] if inputs.weight is outputs.weight else [inputs, outputs]
    return {name: rows for name, module in model.named_modules() if module in layers}


def save_adapter(adapter: Any, out: Path) -> None:
    """Saves an ordinary peft adapter, with numeracy's notes and any embedding module beside it."""
    adapter.save_pretrained(out, save_embedding_layers=False)
    model = adapter.get_base_model()
    (out / ADAPTER_NOTES).write_text(json.dumps(model.config.numeracy, indent=1), encoding="utf-8")
    if (module := getattr(model, EMBEDDING, None)) is not None:
        save_file(module.state_dict(prefix=f"{EMBEDDING}."), out / EMBEDDING_FILE)

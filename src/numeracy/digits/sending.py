"""Moving arrays to a GPU so that the CPU never has to wait for it.

Where a batch's numbers stand is found on the CPU, from the copy that it keeps of the batch.
All that depends on the weights is computed on the device.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor


def sent(values: Any, device: Any, dtype: Any = None) -> "Tensor":
    """An array as a tensor on a device. The copy joins the device's queue."""
    import torch

    tensor = torch.from_numpy(np.array(values)).to(dtype=dtype)
    is_cuda = torch.device(device).type == "cuda"
    return (tensor.pin_memory() if is_cuda else tensor).to(device, non_blocking=True)


def sent_like(values: Any, other: "Tensor") -> "Tensor":
    return sent(values, other.device, other.dtype)


def sent_with_copy(values: np.ndarray, device: Any) -> "Tensor":
    """The same for a part of a batch, whose array `host_copy` can then give back at once."""
    tensor: Any = sent(values, device)
    tensor.numeracy_array = values
    return tensor  # type: ignore[no-any-return]


def host_copy(tensor: "Tensor") -> np.ndarray:
    """A tensor's values. If it was not `sent_with_copy`, this waits for the device."""
    for each in (tensor, tensor._base):  # a model may pass on a view of its input
        kept = getattr(each, "numeracy_array", None)
        if kept is not None and kept.shape == tensor.shape:
            return np.asarray(kept)
    return tensor.cpu().numpy()


def with_whole_mask(model: Any, inputs: "Mapping[str, Tensor]") -> "dict[str, Tensor]":
    """A batch with its padding mask in the form that attention takes.

    Given the usual form, transformers would wait for the device to learn if it has any padding.
    """
    if model.config._attn_implementation != "sdpa":
        return dict(inputs)
    mask, (rows, length) = inputs["attention_mask"][:, None, None], inputs["labels"].shape
    earlier = mask.new_ones(rows, 1, length, length).tril()
    if not model.config.is_encoder_decoder:
        return {**inputs, "attention_mask": mask & earlier}
    own = {"decoder_attention_mask": earlier} if model.config.model_type == "bart" else {}
    return {**inputs, "attention_mask": mask, **own}

"""A baseline with no model: repeat the question until BART's token limit cuts it off.

Untuned BART does little else, so this shows what its row would be at other limits.
"""

from collections import Counter

from numeracy.data.fermat import read_view
from numeracy.data.views import VIEWS
from numeracy.models.catalogue import BART_BASE
from numeracy.models.checkpoint import locate
from numeracy.runs.store import Row
from numeracy.scoring.scorers import is_correct

LIMITS = (16, 24, 32, 48)


def echo_rows() -> list[Row]:
    """Right answers by the authors' scorer, for each limit and each view or operation."""
    from numeracy.models import loading

    checkpoint = locate(BART_BASE)
    config, tokenizer = loading.load_config(checkpoint), loading.load_tokenizer(checkpoint)
    items = [item for view in VIEWS for item in read_view(view)]
    questions = tokenizer([item.question for item in items], add_special_tokens=False)["input_ids"]
    sizes = Counter(name for item in items for name in (item.view, item.operation))
    rows = []
    for limit in LIMITS:
        steps = loading.load_decoding(checkpoint, config, tokenizer, limit).steps
        echoes = tokenizer.batch_decode([question[:steps] for question in questions])
        right = Counter(
            name
            for item, echo in zip(items, echoes, strict=True)
            if is_correct(echo, item.gold, "fermat")
            for name in (item.view, item.operation)
        )
        rows += [
            {"limit": limit, "test_set": k, "right": right[k], "n": n} for k, n in sizes.items()
        ]
    return rows

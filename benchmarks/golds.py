"""Prints 100 GSM8K items whose numbers were changed, each of another problem, so that their golds
can be read against their stories. The argument is the seed of the views and of the sample."""

import sys
from random import Random

from numeracy.data.views import VIEWS
from numeracy.fermat.generator import SAME_VALUES
from numeracy.fermat.sets import items_of, open_set

if __name__ == "__main__":
    seed = int(sys.argv[1])
    changed = {view: None for view in VIEWS if view not in SAME_VALUES}
    items, random = items_of(open_set("gsm8k", seed), changed), Random(seed)
    random.shuffle(items)
    one_each = {item.id: item for item in items}
    for item in random.sample(list(one_each.values()), 100):
        print(item.id, item.view, item.question, f"{item.equation} = {item.gold}", sep=" | ")

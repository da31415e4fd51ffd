from collections import Counter

import numeracy
from numeracy.data.fermat import operations, read_view
from numeracy.data.views import OPERATIONS, VIEWS, parse_views


def test_views_and_operations_are_the_talks():
    assert list(VIEWS) == list(numeracy.reported("zero_shot")["view"].dropna().unique())
    assert list(OPERATIONS) == list(numeracy.reported("zero_shot")["operation"].dropna().unique())


def test_operation_counts_match_the_talk(data):
    reported = numeracy.reported("operations")
    assert Counter(operations().values()) == reported.set_index("operation")["count"].to_dict()


def test_placeholders_are_not_items(data):
    assert [item.id for item in read_view("Worded")] == list(range(1111))
    assert len(read_view("Commuted")) == 611


def test_view_names_are_forgiving():
    assert parse_views(["2 DIGIT, original", "Original"]) == ["Original", "2 digit"]

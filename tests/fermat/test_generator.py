import hashlib
import re
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from numeracy.bootstrap.masking import Masked, maskings
from numeracy.bootstrap.originals import Original
from numeracy.data.problems import Problem
from numeracy.data.views import OPERATIONS, VIEWS, Item, operation_of
from numeracy.experiments.problems import DETERMINISTIC, ViewCheck
from numeracy.fermat.generator import Skip, make_views
from numeracy.fermat.sets import EVERYTHING, items_of, open_set
from numeracy.numbers.equations import operands, parse, solve
from numeracy.numbers.reading import find_numbers

SAME_VALUES = {"Original", "Fixed 1dp", "Fixed 2dp", "Worded"}
RANGES = {
    "1000+ comma": (1000, 999_999, 1),
    "1000+ space": (1000, 999_999, 1),
    "1000+ random": (1000, 999_999, 1),
    "Integers 0 to 1000": (1, 1000, 1),
    "2 digit": (10, 99, 1),
    "3 digit": (100, 999, 1),
    "4 digit": (1000, 9999, 1),
    "1dp random": (0.05, 1000, 10),
    "2dp random": (0.005, 1000, 100),
}


def views(question, equation, seed=0):
    made = make_views(Problem("p", 1, question, parse(equation)), seed)
    return {item.view: item for item in made}


def made(question, equation):
    return {v: item for v, item in views(question, equation).items() if isinstance(item, Item)}


def in_python(equation):
    """The value by Python's own parser, which shares nothing with ours."""
    return eval(re.sub(r"[\d.]+", r"Fraction('\g<0>')", equation))


def assert_answerable(item, kept=()):
    assert set(operands(item.equation)) <= {n.value for n in find_numbers(item.question)}, item
    assert Fraction(item.gold) == in_python(item.equation), item
    if item.view in RANGES:
        low, high, unit = RANGES[item.view]
        drawn = [n for n in operands(item.equation) if n not in kept]
        assert all(low <= n <= high and n * unit % 1 == 0 for n in drawn), item
        assert Fraction(item.gold) > 0
        assert "/" not in item.gold


NUMBERS = st.integers(0, 5000).map(str) | st.decimals("0.01", 99, places=2).map(str)
SHAPES = st.recursive(
    st.sampled_from("abcd"),
    lambda part: st.tuples(part, st.sampled_from("+-*/"), part).map(lambda t: f"({''.join(t)})"),
    max_leaves=5,
)


@settings(max_examples=60)
@given(SHAPES, st.lists(NUMBERS, min_size=4, max_size=4), st.integers(0, 99))
def test_each_place_in_the_story_keeps_its_role(shape, numbers, seed):
    story = "Ann has {} hens, Bo has ${} in cash, Cy has {} figs and Di has {} pots. How many?"
    equation = re.sub("[a-d]", lambda name: numbers["abcd".index(name[0])], shape)
    assume(solve(equation) is not None)
    found = views(story.format(*numbers), equation, seed)
    assert list(found) == list(VIEWS)
    assert isinstance(found["Original"], Item)
    for item in found.values():
        if isinstance(item, Item):
            assert_answerable(item, kept={1, *range(1900, 2100)})
            shown = [number.value for number in find_numbers(item.question)]
            assert solve(f"0+{shape}", dict(zip("abcd", shown, strict=True))) == Fraction(item.gold)
            if item.view in {*SAME_VALUES, "Commuted"}:
                assert Fraction(item.gold) == solve(equation)


def test_the_builtin_set_is_whole_and_answerable():
    items = items_of(open_set("builtin"), EVERYTHING)
    originals = [item for item in items if item.view == "Original"]
    assert Counter(item.operation for item in originals) == dict.fromkeys(OPERATIONS, 20)
    assert len({re.sub(r"\d+", "", item.question) for item in originals}) == 180
    assert all(item.gold.isdigit() for item in originals)
    assert Counter(item.view for item in items) == dict.fromkeys(VIEWS, 180) | {"Commuted": 98}
    for item in items:
        assert_answerable(item)


def test_no_builtin_problem_resembles_a_published_one(data):
    def runs_of_words(name):
        for item in items_of(open_set(name), {"Original": None}):
            words = re.findall("[a-z]+", item.question.lower())
            yield from zip(*(words[i:] for i in range(9)), strict=False)

    published = {run for name in ("fermat", "svamp", "mawps") for run in runs_of_words(name)}
    assert published.isdisjoint(runs_of_words("builtin"))


def test_the_released_views_are_reproduced(data):
    rows = ViewCheck().rows()
    same = {row["view"]: row["n"] for row in rows if row["outcome"] == "same"}
    assert list(same) == DETERMINISTIC
    assert min(same.values()) >= 0.96 * 1111
    assert "unexplained" not in {row["outcome"] for row in rows}


def test_original_needs_no_equation(data):
    assert len(items_of(open_set("gsm8k"), {"Original": None})) == 1319


def test_a_backward_question_never_asks_for_a_number_with_two_sources():
    question = "There are 4 dogs and 6 cats. How many legs do the cats have?"
    found = maskings(Original.of(Problem("p", 1, question, parse("6*4"))))
    assert not [each for each in found if isinstance(each, Masked) and each.value == 4]


FERRY = "The 6th ferry, at 7:30, takes 3 vans at $5.50 each and 1,200 hens. Bo is 9. Cost?"


@pytest.mark.parametrize(
    ("view", "numbers"),
    [
        ("Fixed 2dp", "3.00 vans at $5.50 each and 1200.00 hens. Bo is 9.00"),
        ("Commuted", "5.50 vans at $3 each and 1,200 hens. Bo is 9"),
        ("Original 2dp no 0", ".03 vans at $.55 each and 12.00 hens. Bo is 9"),
        ("Original 1000+", "3000 vans at $5500 each and 1200000 hens. Bo is 9"),
        (
            "Worded",
            "three vans at five point five dollars each and one thousand, two hundred hens. "
            "Bo is nine",
        ),
    ],
)
def test_prices_groups_ordinals_times_and_distractors(view, numbers):
    item = views(FERRY, "3*5.5+1200")[view]
    assert item.question == f"The 6th ferry, at 7:30, takes {numbers}. Cost?"


@pytest.mark.parametrize(
    ("question", "equation", "pattern"),
    [
        ("How many days are in 3 weeks?", "3*7", r"\d{3}\*7"),
        ("A coat is $80, less 25%. Price?", "80*0.75", r"\d{3}\*0.75"),
        ("A coat is $80, less 25\xa0%. Saving?", "80*25/100", r"\d{3}\*25/100"),
        ("Take 3/4 of 12 metres.", "12*3/4", r"\d{3}\*3/4"),
        ("The average of the 3 marks 4, 5 and 9?", "(4+5+9)/3", r"\(\d{3}\+\d{3}\+\d{3}\)/3"),
        ("Al has 5 cats, 5 dogs and 8 hens. Cats and hens?", "5+8", r"\d{3}\+\d{3}"),
        ("Al has five figs and nine pears.", "5+9", r"\d{3}\+\d{3}"),
        ("He ran 2 km and 5 km on those two days.", "2+5", r"\d{3}\+\d{3}"),
        ("A 3x4 room has what area?", "3*4", r"\d{3}\*\d{3}"),
    ],
)
def test_what_is_redrawn_and_what_stays(question, equation, pattern):
    assert re.fullmatch(pattern, views(question, equation)["3 digit"].equation)


@pytest.mark.parametrize(
    ("question", "equation"),
    [
        ("7 friends stay 2 weeks. How many days is that?", "2*7"),
        ("It takes 2 bolts of blue and half as much white.", "2+2/2"),
        ("Al has five figs and 3 pears. Bo has 5 cats. Fruit?", "5+3"),
        ("I walk 1 mile every 15 minutes, and walked 1 mile.", "15*1"),
        ("Of 20 pupils, 20% left.", "20*20/100"),
        ("A square has sides of 4 cm. What is its perimeter?", "4*4"),
        ("A triangle has sides of 3 cm. What is its perimeter?", "3*3"),
        ("Al has 5 and Bo 8 more. Both?", "5+(5+8)"),
        ("There are 4 dogs and 6 cats. How many legs do the cats have?", "6*4"),
        ("Shop A asks $30 and B $24. Ivy buys 2 at the cheaper shop. Cost?", "24*2"),
        ("Lamps are $30 and $24, and the dearer one is half price. Both?", "30/2+24"),
        ("Boards are 3, 8 and 5 m. The longest costs $4 a metre. Its price?", "8*4"),
        ("Delivery is $5, but free for orders of $50. Al buys 3 books at $8. Cost?", "3*8+5"),
        ("Bags over 20 kg pay double. Al has 3 of 9 kg, at $4 a kilo. Cost?", "3*9*4"),
        ("Ali and Leila pay $47 each. There are two of them. Cost?", "47*2"),
        ("Bo does 3 sets of 15, but 5 fewer in the third set. How many?", "3*15-5"),
        ("8 men average 90 kg and 6 women 60 kg. The mean of all 14?", "(8*90+6*60)/14"),
        ("A pen, an ink and a pad cost $6 apiece. What do the three cost?", "3*6"),
        ("How many 2 by 3 tiles fit on a floor of 8 by 9?", "8*9/(2*3)"),
        ("There are 2 cars and 9 bicycles. How many wheels do the bicycles have?", "9*2"),
    ],
)
def test_a_doubtful_number_is_never_changed(question, equation):
    assert made(question, equation).keys() == SAME_VALUES


@pytest.mark.parametrize(
    ("question", "equation", "view", "reason"),
    [
        ("Al has 5 figs and 3 pears.", "5+4", "2 digit", "question lacks"),
        ("Al has 20 5-kilo bags.", "20*5", "Worded", "read as one"),
        ("Al has 20 5-kilo bags.", "20*5", "1000+ space", "read as one"),
        ("Of 50 figs, 3 boys eat 4 each.", "50-3*4", "3 digit", "no draw"),
        ("Of 50 figs, 3 boys eat 4 each.", "50-3*4", "Original 1000+", "not be positive"),
        ("Al has 8 figs and eats 5.", "8-5", "Commuted", "change places"),
        ("Al has 0 figs and gets 5.", "0+5", "Original 1000+", "zero"),
    ],
)
def test_an_unsound_view_is_skipped_with_its_reason(question, equation, view, reason):
    skip = views(question, equation)[view]
    assert isinstance(skip, Skip)
    assert reason in skip.reason


def changed(question, equation):
    """The items with other numbers than the story's own, over several seeds."""
    found = [item for seed in range(8) for item in views(question, equation, seed).values()]
    items = [item for item in found if isinstance(item, Item) and item.view not in SAME_VALUES]
    assert {item.view for item in items} >= {"2 digit", "1000+ random", "2dp random"}
    return items


@pytest.mark.parametrize(
    ("question", "equation"),
    [
        ("A coach seats 40 pupils. How many coaches are needed to take 120 pupils?", "120/40"),
        ("Eggs go in boxes of 6. How many full boxes can be made from 48 eggs?", "48/6"),
        ("Boxes hold a dozen eggs. How many are needed for 48 eggs?", "48/12"),
    ],
)
def test_a_count_of_whole_things_stays_whole(question, equation):
    assert all(item.gold.isdigit() for item in changed(question, equation))


def test_a_count_stays_whole_on_the_way_to_the_answer():
    for item in changed("Al needs 48 eggs, sold in boxes of 6 for $5. Cost?", "48/6*5"):
        eggs, box, _ = operands(item.equation)
        assert eggs % box == 0


def test_a_1_is_never_changed():
    story = "Mo knits 1 scarf a month, and Jo 3 times as many. How many do they knit in 1 year?"
    for item in changed(story, "1*12+3*1*12"):
        monthly, times, years = (number.value for number in find_numbers(item.question))
        assert Fraction(item.gold) == monthly * (1 + times) * 12 * years


def test_every_stage_of_a_story_is_possible():
    for item in changed("A bus has 30 people. 7 get off, then 12 get on. How many?", "30+12-7"):
        aboard, leaving, _ = (number.value for number in find_numbers(item.question))
        assert leaving < aboard


@pytest.mark.parametrize("kept", ["Retail,320,410", "The 2022 report", "$1.2M"])
@pytest.mark.parametrize("equation", ["5+9", "320+410"])
def test_cells_years_and_short_scales_are_left_as_they_are(kept, equation):
    found = made(f"{kept}\nAl has 5 shops and opens 9. How many?", equation)
    assert found.keys() >= SAME_VALUES
    assert all(item.question.startswith(f"{kept}\n") for item in found.values())


def test_a_year_of_the_equation_is_kept():
    for item in made("Al was 7 in 2015. How old is he in 2022?", "2022-2015+7").values():
        assert item.question.endswith("in 2015. How old is he in 2022?")


def test_original_keeps_a_problem_whose_equation_has_a_number_of_its_own():
    found = made("Al, Bo and Cy share 24 figs. How many does each get?", "24/3")
    assert {view: item.gold for view, item in found.items()} == dict.fromkeys(SAME_VALUES, "8")


@pytest.mark.parametrize(
    ("name", "version", "digest"),
    [
        ("builtin", 1, "02f1205f"),
        ("svamp", 1, "bba0ee2a"),
        ("mawps", 2, "c519d57d"),
        ("gsm8k", 2, "210b8b26"),
    ],
)
def test_the_items_of_stored_runs_are_still_made(data, name, version, digest):
    """The digests are of the items that release 0.2.0 made."""
    items = items_of(open_set(name, version=version), EVERYTHING)
    assert hashlib.sha256("".join(item.digest for item in items).encode()).hexdigest()[:8] == digest


@pytest.mark.parametrize(("name", "changed"), [("builtin", 120), ("svamp", 312)])
def test_a_fixed_set_changes_only_the_items_that_broke_their_story(data, name, changed):
    before, now = (set(items_of(open_set(name, version=v), EVERYTHING)) for v in (1, None))
    assert len(before - now) == changed
    assert {(i.id, i.view) for i in now - before} <= {(i.id, i.view) for i in before - now}


@pytest.mark.parametrize("seed", range(3))
def test_no_builtin_item_needs_part_of_a_trip_or_empties_a_train_twice(seed):
    for item in items_of(open_set("builtin", seed), EVERYTHING):
        if item.id == "builtin-065":
            assert item.gold.isdigit(), item
        elif item.id == "builtin-083":
            aboard, _, leaving = operands(item.equation)
            assert leaving <= aboard, item


def test_no_answer_is_rounded():
    found = made("Share 10 cakes among 3 boys.", "10/3")
    assert found["Original"].gold == "10/3"
    assert found.keys() >= RANGES.keys()


def test_a_seed_fixes_the_draws_and_the_large_views_share_one():
    first, again, other = (views("Add 4 hens to 9 hens.", "4+9", seed) for seed in (1, 1, 2))
    assert first == again
    assert {view for view in VIEWS if first[view] != other[view]} == RANGES.keys()
    assert len({first[f"1000+ {form}"].equation for form in ("comma", "space", "random")}) == 1


def test_large_divisions_are_not_trivial():
    golds = Counter(
        views("Share 10 figs by 4 boys.", "10/4", seed)["1000+ random"].gold for seed in range(100)
    )
    assert golds.most_common(1)[0][1] <= 15


@pytest.mark.parametrize(
    ("equation", "operation"),
    [("(1+2)*3", "a*(b+c)"), ("8-5+3", "(a+b)-c"), ("9-(2+3)", "a-b-c"), ("8/(1+3)", "a/(b+c)")],
)
def test_a_rearranged_equation_has_the_talks_name(equation, operation):
    assert operation_of(parse(equation)) == operation

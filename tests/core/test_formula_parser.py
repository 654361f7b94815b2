"""The parser expands terms as R does, and refuses all other text in bounded time."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.design.formula import parse_formula
from app.design.formula.syntax import quoted
from app.errors import InvalidError

COLUMNS = ["y", "a", "b", "c"]
ODD_NAMES = ["~", "(", "a b", "`", "\\", "1", ".", "..a", "a.", "log", "面積", "a:b"]
quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

pieces = st.builds(
    str.format,
    st.sampled_from(
        ["{}", "{}", "log({})", "poly(sqrt({}), 2)", "bins({}, -1e-7, 0, 1e20)", "C({})"]
    ),
    st.sampled_from([*"abc", *map(quoted, ODD_NAMES)]),
)
right_sides = st.recursive(
    pieces | st.just("."),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*:"), inner)
        | st.builds("({} + {}){}".format, inner, inner, st.sampled_from(["", "^2"]))
    ),
    max_leaves=6,
)
TOKENS = [*"y~+-*:^(),.`\\ 012ab", "log(", "spline(", "bins(", "1e999", "\0", "²", "`a`"]


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("a*b*c", "a + b + c + a:b + a:c + b:c + a:b:c"),
        ("(a + b + c)^2 - a:b", "a + b + c + a:c + b:c"),
        ("a:b + b:a + a:a", "a + a:b"),
        ("a*b:c", "a + b:c + a:b:c"),
        ("(a + b):c", "a:c + b:c"),
        (". - a + a", "b + c + a"),
        ("a - (a + b) + c", "c"),
        ("0 + a", "a - 1"),
        ("a + -1", "a - 1"),
        ("a - 1 + 1", "a"),
        ("a - a", "1"),
    ],
)
def test_expands_by_the_rules_of_r(right, terms):
    assert parse_formula(f"y ~ {right}", COLUMNS).text() == f"y ~ {terms}"


@quick
@given(st.sampled_from(["y", "log(y)"]), right_sides, st.sampled_from(["", " - 1"]))
def test_its_text_parses_back(target, right, intercept):
    columns = COLUMNS + ODD_NAMES
    try:
        formula = parse_formula(f"{target} ~ {right}{intercept}", columns)
    except InvalidError as error:
        if not any(limit in error.detail for limit in ("up to", "expands to", "several terms")):
            raise
        return
    for dot in ([], columns[1:]):
        again = parse_formula(formula.text(dot), columns)
        assert (again.target, again.intercept) == (formula.target, formula.intercept)
        assert set(again.terms) == set(formula.terms)


@quick
@given(st.sampled_from(["", "y ~ "]), st.lists(st.sampled_from(TOKENS), max_size=12))
def test_any_text_is_parsed_or_refused(start, tokens):
    with suppress(InvalidError):
        assert parse_formula(start + "".join(tokens), COLUMNS).target.column in COLUMNS


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_name_can_be_the_target(name):
    assert parse_formula(f"{quoted(name)} ~ .", [name, "x"]).columns == ["x"]


@pytest.mark.parametrize(
    "right", ["." + "*(x1-x1)" * 2000, "(" * 9000, ".+" * 9000, "(.)^5"], ids=len
)
def test_work_is_bounded(right):
    with pytest.raises(InvalidError, match=r"products|deep|dots"):
        parse_formula(f"x0 ~ {right}", [f"x{at}" for at in range(3000)])

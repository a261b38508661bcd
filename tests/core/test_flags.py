"""The flag tables hold exactly the flags that the code raises."""

import ast
import re
from pathlib import Path

import pytest

import phenojax
from phenojax.core.flags import (
    ORGAN_FLAGS,
    PLANT_FLAG_FORMS,
    PLANT_FLAGS,
    SERIES_FLAGS,
    in_doubt,
    needs_points,
    plant_flag,
    uncertain,
)
from phenojax.traits import PLANT_COLUMNS

TABLES = (PLANT_FLAGS, ORGAN_FLAGS, SERIES_FLAGS)
HOLDS_FLAGS = re.compile(r"(\w+\.)?(flags?|raised)|\w+\['flags'\]|\w+_WARNINGS")


def names_in(node):
    """The strings that an expression can give, without those that it only tests or looks up."""
    match node:
        case ast.Constant(str(name)) if name:
            return {name}
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
            pass
        case ast.Dict(keys, values):
            parts = [*keys, *values]
        case ast.IfExp(_, first, second) | ast.BinOp(first, _, second):
            parts = [first, second]
        case _:
            parts = []
    return {name for part in parts for name in names_in(part)}


def raised_in(source):
    found = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case (
                ast.Assign([target], value)
                | ast.AugAssign(target, _, value)
                | ast.AnnAssign(target, _, value)
                | ast.Call(ast.Attribute(target, "append" | "extend"), [value])
            ) if HOLDS_FLAGS.fullmatch(ast.unparse(target)):
                found.append(value)
            case ast.keyword("flags", value) | ast.Call(ast.Name("Notice"), [value, _]):
                found.append(value)
            case ast.Call(ast.Name("Measurements"), [_, _, value, *_]):
                found.append(value)
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                found += [value for key, value in pairs if names_in(key) == {"flags"}]
            case ast.FunctionDef("flag", body=[ast.Return(value)]):
                found.append(value)
            # An organ's or a season's measure returns its values and a list of flags.
            case ast.FunctionDef(returns=ast.Subscript() as returns) if re.fullmatch(
                r"tuple\[(dict\[str, \w+\]|float), list\[str\]\]", ast.unparse(returns)
            ):
                ends = (each.value for each in ast.walk(node) if isinstance(each, ast.Return))
                found += [end.elts[-1] for end in ends if isinstance(end, ast.Tuple)]
    return {name for value in found for name in names_in(value)}


def test_the_tables_hold_every_raised_flag_and_no_other():
    files = Path(phenojax.__file__).parent.rglob("*.py")
    # The report has a table of flags for each kind of row, under the key "flags".
    sources = (file.read_text("utf-8") for file in files if "report" not in file.parts[-2:])
    raised = {name for source in sources for name in raised_in(source)}
    assert sorted(raised) == sorted(name for table in TABLES for name in table)


@pytest.mark.parametrize(
    "source",
    [
        "flags.append('new')",
        "organ['flags'].append('new')",
        "flags += [] if 'x' in traits else ['new']",
        "raised = {'new': row['x'] > 1}",
        "replace(scene, flags=(*scene.flags, 'new'))",
        "def measure() -> tuple[dict[str, float], list[str]]: return {'x': 1}, ['new']",
    ],
)
def test_a_new_flag_is_noticed(source):
    assert raised_in(source) == {"new"}


def test_every_flag_has_a_meaning_and_a_remedy():
    for flag in (flag for table in (*TABLES, PLANT_FLAG_FORMS) for flag in table.values()):
        for text in (flag.meaning, flag.remedy):
            assert re.fullmatch(r"[A-Z`][^|]+\.", text), flag.name


def test_any_column_can_be_put_in_doubt_by_name():
    for column in PLANT_COLUMNS:
        flag = plant_flag(uncertain(column))
        assert (flag.name, flag.severity) == (f"uncertain_{column}", "minor")
        assert [c for c in PLANT_COLUMNS if in_doubt(c, ["no_scale", flag.name])] == [column]


def test_other_flags_declare_their_columns():
    assert {c for flag in PLANT_FLAGS.values() for c in flag.doubts} <= set(PLANT_COLUMNS)
    assert in_doubt("plant_height_mm", ["base_unseen"]) and not in_doubt(
        "leaf_count", ["base_unseen"]
    )
    assert in_doubt("leaf_count", ["up_doubtful"])


@pytest.mark.parametrize(("count", "said"), [(4097, 5000), (20_000, 20_000), (50_000.1, 100_000)])
def test_a_flag_says_how_many_points_are_needed(count, said):
    flag = plant_flag(needs_points(count))
    assert (flag.name, flag.severity) == (f"needs_{said}_points", "minor")
    assert f"at least {said} " in flag.remedy

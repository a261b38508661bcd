"""The manual's commands and examples work as printed."""

import re
import shlex
from pathlib import Path

import pytest

from phenojax import io
from phenojax.commands.arguments import parse_arguments
from phenojax.commands.main import main

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", REPOSITORY / "BUILD.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def blocks(page, language=r"\w*"):
    pattern = rf"^```({language})\n(.*?)^```$|^```\w*\n.*?^```$"
    return [body for _, body in re.findall(pattern, page.read_text("utf-8"), re.M | re.S) if body]


def commands(page):
    """Those that hold no placeholder for optional arguments."""
    lines = (line for block in blocks(page) for line in block.replace("\\\n", " ").splitlines())
    calls = (re.search(r"(?:^|&& |srun )phenojax (.*)", line) for line in lines)
    return [
        shlex.split(call[1], comments=True)
        for call in calls
        if call and not re.search(r"\[|\.\.\.", call[1])
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for call in commands(page):
        assert parse_arguments(call).command == call[0]
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@pytest.mark.slow
def test_the_readme_runs_from_top_to_bottom(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    calls = commands(PAGES[0])
    assert calls[0] == ["demo"]
    for call in calls:
        assert main(call) == 0, call
    assert "pod_count" in capsys.readouterr().out
    found = io.read_table(tmp_path / "demo" / "plants.csv")
    truth = io.read_table(tmp_path / "demo" / "scans" / "truth_plants.csv")
    for trait, error in (("pod_count", 0.15), ("plant_height_mm", 0.03)):
        assert found.numbers(trait) == pytest.approx(truth.numbers(trait), rel=error)
    assert (tmp_path / "demo" / "report.html").exists()


@pytest.mark.slow
def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks(REPOSITORY / "docs" / "python.md", "python")[0], names)
    assert [plant["boll_count"] > 0 for plant in names["results"].plants] == [True, True]

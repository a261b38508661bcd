"""The manual's commands and examples work as printed, and its figures are the saved ones."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from phenojax import io
from phenojax.commands.arguments import parse_arguments
from phenojax.commands.main import main

REPOSITORY = Path(__file__).parents[1]
README, DOCS = REPOSITORY / "README.md", REPOSITORY / "docs"
PAGES = [README, REPOSITORY / "BUILD.md", *sorted(DOCS.rglob("*.md"))]
GENERATED = re.compile(r"<!-- Generated:.*?(<!-- End of the generated part. -->|\Z)", re.S)
FIGURE = re.compile(r"\b(m?IoU|mW?Cov|A[PR]\d\d|RMSE|MAPE|MAE|R²|F)( of| is)? \d|\d times faster")
SAVED = sorted(REPOSITORY.glob("benchmarks/results/*.json"))


def page_name(page):
    return page.relative_to(REPOSITORY).as_posix()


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


def links(page):
    found = re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8"))
    return [((page.parent / to).resolve() if to else page, anchor) for to, anchor in found]


def check_pages(repository):
    script = repository / "benchmarks" / "pages.py"
    return subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_commands_parse_and_links_lead_somewhere(page):
    for call in commands(page):
        assert parse_arguments(call).command == call[0]
    for linked, anchor in links(page):
        assert linked.exists(), linked
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
    paths = r"\b(?:phenojax|benchmarks|configs|tests)/[a-z_/]+\.(?:py|sh)\b"
    for path in re.findall(paths, page.read_text("utf-8")):
        assert (REPOSITORY / path).exists(), path


def test_every_page_is_listed_and_every_picture_shown():
    listed = {to for index in (README, DOCS / "developers" / "README.md") for to, _ in links(index)}
    assert {page.resolve() for page in DOCS.rglob("*.md")} <= listed
    shown = {to for page in PAGES for to, _ in links(page)}
    assert {picture.resolve() for picture in DOCS.glob("images/*")} <= shown


def test_the_readme_says_where_new_code_is_listed():
    places = re.findall(r"`(\w+)` in `(phenojax/[\w/]+\.py)`", README.read_text("utf-8"))
    assert places
    for name, path in places:
        assert re.search(rf"^{name}\b", (REPOSITORY / path).read_text("utf-8"), re.M), name


def test_the_figures_are_the_saved_ones():
    check = check_pages(REPOSITORY)
    assert check.returncode == 0, check.stderr


def copy_the_manual(to):
    for folder in ("benchmarks", "docs"):
        shutil.copytree(REPOSITORY / folder, to / folder)
    shutil.copy(README, to)


def test_a_page_shows_a_table_and_its_text_only_if_it_is_saved(tmp_path):
    copy_the_manual(tmp_path)
    results = tmp_path / "benchmarks" / "results"
    for name in ("configs", "compare_networks", "finetune"):
        (results / f"{name}.json").unlink(missing_ok=True)

    def written():
        subprocess.run([sys.executable, tmp_path / "benchmarks" / "pages.py"], check=True)
        return (tmp_path / "docs" / "accuracy.md").read_text("utf-8")

    assert not re.search(r"Training runs|fine-tuned|same training|\$", written())
    record = json.loads(SAVED[0].read_text("utf-8")) | {"rows": [{"Errors": 0, "Seconds": 1e-4}]}
    (results / "finetune.json").write_text(json.dumps(record), "utf-8")
    page = written()
    assert "## Training runs\n\n`cotton` fine-tuned" in page and "| 0 | <0.001 |" in page


@pytest.mark.parametrize("name", ["README.md", "docs/accuracy.md"])
def test_a_figure_that_was_changed_by_hand_is_noticed(name, tmp_path):
    copy_the_manual(tmp_path)
    page = tmp_path / name
    page.write_text(re.sub(r" 9\d\.\d", " 99.9", page.read_text("utf-8")), "utf-8")
    assert f"{page.name} is not what is saved" in check_pages(tmp_path).stderr


def test_no_figure_stands_outside_the_generated_parts():
    for page in (*PAGES, *REPOSITORY.glob("configs/*.py")):
        assert not FIGURE.search(GENERATED.sub("", page.read_text("utf-8"))), page_name(page)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_saved_result_says_what_made_it(path):
    record = json.loads(path.read_text("utf-8"))
    _, script, *options = shlex.split(record["command"])
    assert (REPOSITORY / script).exists()
    assert not any(re.search(r"[/\\]", option) for option in options)
    assert record["hardware"] and record["versions"]["jax"] and record["rows"]


@pytest.mark.slow
def test_the_readme_runs_from_top_to_bottom(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    calls = commands(README)
    assert calls[0] == ["demo"]
    for call in calls:
        assert main(call) == 0, call
    assert "pod_count" in capsys.readouterr().out
    found = io.read_table(tmp_path / "demo" / "plants.csv")
    truth = io.read_table(tmp_path / "demo" / "scans" / "truth_plants.csv")
    for trait, error in (("pod_count", 0.15), ("plant_height_mm", 0.03)):
        assert found.numbers(trait) == pytest.approx(truth.numbers(trait), rel=error)
    assert (tmp_path / "demo" / "report.html").exists()


@pytest.fixture(scope="module")
def after_the_tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    (folder / "trial.csv").write_text(blocks(DOCS / "tutorial.md", "csv")[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for call in commands(DOCS / "tutorial.md"):
            assert main(call) == 0, call
    return folder


@pytest.mark.slow
def test_the_tutorial_ends_with_its_tables(after_the_tutorial):
    plants = io.read_table(after_the_tutorial / "results" / "plants.csv")
    truth = io.read_table(after_the_tutorial / "scans" / "truth_plants.csv")
    assert plants.numbers("pod_count") == pytest.approx(truth.numbers("pod_count"), rel=0.15)
    groups = io.read_table(after_the_tutorial / "results" / "groups.csv").rows
    assert [(row["line"], row["pod_count_n"]) for row in groups] == [("A", "2"), ("B", "2")]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_gives_the_tutorials_means(after_the_tutorial):
    (script,) = blocks(DOCS / "tutorial.md", "r")
    printed = subprocess.check_output(["Rscript", "-e", script], cwd=after_the_tutorial, text=True)
    means = [float(line.split()[2]) for line in printed.splitlines()[1:]]
    groups = io.read_table(after_the_tutorial / "results" / "groups.csv")
    assert means == pytest.approx(groups.numbers("pod_count_mean"))


@pytest.mark.slow
def test_the_ruler_example_follows_the_tutorial(after_the_tutorial, monkeypatch, capsys):
    monkeypatch.chdir(after_the_tutorial)
    Path("ruler.csv").write_text(blocks(DOCS / "validating.md", "csv")[0])
    (call,) = commands(DOCS / "validating.md")
    assert main(call) == 0
    printed = capsys.readouterr().out
    assert "plant_height_mm" in printed and "pod_count" in printed


@pytest.mark.slow
def test_the_season_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for call in commands(DOCS / "seasons.md"):
        assert main(call) == 0, call
    series = io.read_table(tmp_path / "season_results" / "series.csv")
    assert list(series.numbers("scan_count")) == [5, 5]


@pytest.mark.slow
def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks(DOCS / "python.md", "python")[0], names)
    assert [plant["boll_count"] > 0 for plant in names["results"].plants] == [True, True]

import json

import numpy as np
import pytest
from scipy.stats import spearmanr

from phenojax.errors import InputError
from phenojax.metrics.agreement import agreement
from phenojax.results.validation import validate


@pytest.fixture
def compare(tmp_path):
    (tmp_path / "plants.csv").write_text(
        "file,plant,date,status,flags,plant_height_mm,seed_count\n"
        "scans/a.ply,007,2025-06-01,ok,,100,5\n"
        "scans/b.ply,007,2025-06-08,ok,,210,9\n"
        "scans/c.ply,c,2025-06-01,ok,no_scale,,7\n"
        "scans/d.ply,d,2025-06-01,failed,,,\n"
    )
    (tmp_path / "organs.csv").write_text(
        "file,instance,organ,length_mm,seed_count\n"
        "scans/a.ply,1,pod,41,2\nscans/a.ply,2,pod,52,3\nscans/a.ply,3,leaf,80,\n"
    )

    def run(text, plot=False):
        (tmp_path / "manual.csv").write_text(text)
        return validate(tmp_path, tmp_path / "manual.csv", plot=plot)

    return run


def test_scores():
    reference = np.array([0.0, 10, 20, 20, 50])
    measured = np.array([1.0, 22, 18, 25, 55])
    scores, error = agreement(measured, reference), measured - reference
    assert scores.bias == pytest.approx(error.mean())
    assert scores.mape_percent == pytest.approx(100 * (1.2 + 0.1 + 0.25 + 0.1) / 4)
    assert scores.r2 == pytest.approx(1 - (error**2).sum() / ((reference - 20) ** 2).sum())
    assert scores.spearman == pytest.approx(spearmanr(measured, reference).statistic)
    assert agreement(2 * reference, reference).r2 < 0
    assert agreement([1.0], [0.0]).r2 is agreement([1.0], [0.0]).mape_percent is None


def test_by_file_with_what_did_not_match(compare):
    report = compare(
        "File;Plant height (mm);who\nscans/a.ply;101,5;x\n"
        "b;208,5;x\nc.ply;300;x\nd.ply;1;x\ne.ply;1;x\n",
        plot=True,
    )
    scores = report.traits["plant_height_mm"]
    assert (scores.n, scores.bias, scores.rmse) == (2, 0, 1.5)
    assert [miss.line for miss in report.unmatched] == [4, 5, 6]
    for words in ("no_scale", "failed", "no file e.ply", "name no trait: who"):
        assert words in str(report)
    assert report.plot.read_bytes().startswith(b"\x89PNG")
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["unmatched"][2]["row"] == {
        "file": "e.ply"
    }


def test_a_plant_scanned_twice_needs_its_date(compare):
    report = compare("plant,date,plant_height_mm\n007,2025-06-08,200\n007,,100\n7,,100\n")
    assert report.traits["plant_height_mm"].bias == 10
    assert ["2 scans" in miss.reason for miss in report.unmatched] == [True, False]


def test_organs_are_scored_by_kind_and_a_plants_value_once(compare):
    report = compare(
        "file,instance,length_mm,seed_count,plant_height_mm\n"
        "a.ply,1,40,2,99\na.ply,2,51,2,99\na.ply,3,70,,99\na.ply,9,1,,\na.ply,1,45,,\n"
    )
    assert {name: (each.n, each.bias) for name, each in report.traits.items()} == {
        "length_mm": (3, 4),
        "pod length_mm": (2, 1),
        "leaf length_mm": (1, 10),
        "seed_count": (2, 0.5),
        "plant_height_mm": (1, 1),
    }
    assert [miss.line for miss in report.unmatched] == [5, 6]


def test_nothing_matches(compare):
    report = compare("file,length_mm\na.ply,40\n", plot=True)
    assert (report.traits, report.plot) == ({}, None)
    assert "names no instance" in str(report)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,plant_height_mm\na,1\n", "file or plant"),
        ("file,height_cm\na.ply,1\n", "names a trait"),
        ("file,plant_height_mm\na.ply,tall\n", "line 2"),
    ],
)
def test_unusable_tables(compare, text, message):
    with pytest.raises(InputError, match=message):
        compare(text)

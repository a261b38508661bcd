from phenojax.export import verdicts


def test_worst_first():
    benign = "no_scale;uncounted_classes;corrected"
    expected = [
        ("failed", {"status": "failed"}),
        ("check", {"flags": "up_doubtful;likely_wrong_unit", "confidence": 0.99}),
        ("check", {"flags": "a_flag_yet_to_be_graded"}),
        ("check", {"flags": "low_confidence", "confidence": 0.3}),
        ("check", {"flags": "low_confidence;poor_stem_fit;stem_gaps", "confidence": 0.5}),
        ("minor", {"flags": "poor_stem_fit", "confidence": 0.95}),
        ("ok", {"confidence": 0.8}),
        ("ok", {"flags": benign, "confidence": 0.9}),
        ("ok", {"flags": benign, "confidence": float("nan")}),
    ]
    rows = [{"status": "ok", "flags": ""} | cells for _, cells in expected]
    assert verdicts.worst_first(rows[::-1]) == rows
    assert [verdicts.verdict(row) for row in rows] == [verdict for verdict, _ in expected]

"""`inspect` and `evaluate` read only the sheet's columns that they need."""

import phenojax


def test_inspect_needs_only_the_layout(tmp_path):
    (tmp_path / "a.xyz").write_text("".join(f"{n} {n * n % 7} {n % 5}\n" for n in range(200)))
    (tmp_path / "samples.csv").write_text("file,split,date,unit\na.xyz,whole plot,spring,plot\n")
    assert phenojax.inspect(tmp_path) == phenojax.inspect(tmp_path / "a.xyz")


def test_evaluate_lists_a_row_whose_split_it_cannot_read(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.xyz").write_text(f"1 2 {ord(name)}\n")
    (tmp_path / "samples.csv").write_text("file,split,date\na.xyz,test,spring\nb.xyz,tset,\n")
    model = phenojax.load_model("seedling")
    unlabelled, misspelt = phenojax.evaluate(tmp_path, model)["failed"]
    assert "no labels" in unlabelled["message"]
    assert "'tset' is not allowed" in misspelt["message"]
    failed = phenojax.evaluate(tmp_path, model, split="all")["failed"]
    assert ["no labels" in row["message"] for row in failed] == [True, True]

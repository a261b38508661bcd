import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest

import phenojax
from phenojax import InputError, load_model
from phenojax.inference import Model, save_model, saving, storage
from phenojax.inference.card import read_card
from phenojax.inference.storage import named_arrays
from phenojax.nn import BACKBONES
from stored_models import AWKWARD, answers, unmerge, unpacked

pytestmark = pytest.mark.slow

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX names and permissions")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("released") / AWKWARD)


@pytest.fixture(scope="module")
def recorded(released):
    return json.loads((released / "answers.json").read_text())


@pytest.fixture(scope="module")
def model(released):
    """With both nested models, and changed so that it has a digest of format 3."""
    return load_model(released / "exports" / "nested").with_ensemble(samples=2, rotations=1)


@pytest.fixture(params=["format 2", "format 3"])
def folder(request, released, model, tmp_path):
    if request.param == "format 2":
        return shutil.copytree(released / "exports" / "nested", tmp_path / "export")
    save_model(model, tmp_path / "export")
    return tmp_path / "export"


@pytest.mark.parametrize("name", BACKBONES)
def test_each_released_network_gives_the_same_answers(released, recorded, name):
    if name not in recorded["outputs"]:
        pytest.skip("a later network")
    loaded = load_model(released / "exports" / name)
    np.testing.assert_allclose(answers(loaded), recorded["outputs"][name], atol=2e-3, rtol=2e-3)
    assert loaded.digest() == recorded["digests"][name]


def test_a_released_export_opens_whole_and_keeps_its_digest_when_saved_again(
    released, recorded, tmp_path
):
    digests, old = recorded["digests"], released / "exports" / "nested"
    save_model(load_model(old), tmp_path)
    assert read_card(tmp_path)[0].format_version == 3
    for path in (old, tmp_path):
        loaded = load_model(path)
        assert read_card(path)[1] == loaded.digest() == digests["nested"]
        assert loaded.period_model.digest() == digests["pointnet2_counter"]
        assert loaded.pod_model.digest() == digests["dgcnn"]
        np.testing.assert_array_equal(loaded.reference_embeddings, np.eye(8))


def test_any_change_to_a_loaded_model_changes_its_digest(folder, tmp_path):
    loaded = load_model(folder)
    save_model(loaded, tmp_path / "again")
    card = json.loads((tmp_path / "again" / "card.json").read_text())
    (tmp_path / "again" / "card.json").write_text(json.dumps(card | {"grouping_method": "none"}))
    changed = [loaded.replace(loaded.card, loaded.weights) for _ in range(3)]
    changed[0].pod_model, changed[1].reference_embeddings = None, 2 * loaded.reference_embeddings
    changed[2].weights["params"]["class_head"]["bias"] += 1
    changed += [loaded.with_ensemble(3, 3), load_model(tmp_path / "again")]
    assert len({each.digest() for each in (loaded, *changed)}) == 6
    for each in changed:
        save_model(each, tmp_path / "again")
        assert read_card(tmp_path / "again")[1] == each.digest()


def test_exports_open_after_each_class_of_the_card_gains_a_field(released, model, tmp_path):
    save_model(model, tmp_path / "new")
    package = Path(phenojax.__file__).parent
    later = shutil.copytree(package, tmp_path / AWKWARD / "phenojax")
    last_fields = {
        "inference/card.py": ("simulated_only: bool", "labels_points: bool", "format_version: int"),
        "geometry/sampling.py": ("filters: bool",),
        "grouping/edges.py": ("bud_odds: float",),
    }
    for file, fields in last_fields.items():
        source = (later / file).read_text(encoding="utf-8")
        for field in fields:
            assert source.count(f"    {field}") == 1
            source = source.replace(f"    {field}", f"    added: int = 7\n    {field}")
        (later / file).write_text(source, encoding="utf-8")
    script = """
import sys
from phenojax.inference.card import read_card
digests = [read_card(path)[1] for path in sys.argv[1:]]
assert "jax" not in sys.modules
from phenojax.inference import load_model, save_model
for path, digest in zip(sys.argv[1:], digests):
    model = load_model(path)
    card = model.card
    parts = (card, card.heads, card.classes[0], card.sampling, card.grouping)
    assert [part.added for part in parts] == [7] * 5 and model.nested()
    save_model(model, "again")
    assert model.digest() == read_card("again")[1] == digest
    print(digest)
"""
    first = Path(__file__).parent / "exports" / "format_1"
    paths = ["soybean", first, released / "exports" / "nested", tmp_path / "new"]
    command = [sys.executable, "-c", script, *paths]
    done = subprocess.run(command, cwd=later.parent, capture_output=True, text=True)
    assert done.stdout.split() == [read_card(path)[1] for path in paths], done.stderr


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_line_ends_of_windows_change_nothing(folder, start):
    digest = read_card(folder)[1]
    for card in folder.rglob("card.json"):
        card.write_bytes(start + card.read_bytes().replace(b"\n", b"\r\n"))
    assert load_model(folder).digest() == read_card(folder)[1] == digest


def exchange(first, second):
    aside = first.rename(first.with_name("aside"))
    second.rename(first)
    aside.rename(second)


def overwrite_arrays(folder):
    for path in folder.glob("weights/**/*"):
        if path.is_file() and path.name != "_METADATA" and (data := path.read_bytes()):
            middle = len(data) // 2
            path.write_bytes(data[:middle] + bytes(each ^ 1 for each in data[middle:]))


def edit_pod_card(folder):
    card = folder / "pods" / "card.json"
    card.write_text(card.read_text().replace('"turns": 1', '"turns": 2'))


@pytest.mark.parametrize(
    "damage",
    [
        overwrite_arrays,
        edit_pod_card,
        lambda folder: overwrite_arrays(folder / "pods"),
        lambda folder: shutil.rmtree(folder / "pods"),
        lambda folder: shutil.rmtree(folder / "period"),
        lambda folder: exchange(folder / "pods", folder / "period"),
        lambda folder: exchange(folder / "weights", folder / "pods" / "weights"),
    ],
)
def test_damaged_swapped_or_missing_parts_are_refused(folder, damage):
    damage(folder)
    with pytest.raises(InputError, match="weights are"):
        load_model(folder)


def test_weights_under_each_others_names_are_refused(model, tmp_path):
    save_model(model, tmp_path)
    arrays = model.arrays()
    arrays["params/class_head/bias_"] = arrays.pop("params/class_head/bias")
    shutil.rmtree(tmp_path / "weights")
    storage.write_arrays(tmp_path / "weights", arrays)
    with pytest.raises(InputError, match="not those that its card"):
        load_model(tmp_path)


def test_an_export_that_was_left_unloadable_under_brackets_opens(released, recorded, tmp_path):
    folder = shutil.copytree(released / "exports" / "dgcnn", tmp_path / "export")
    unmerge(folder / "weights")
    before = set(folder.rglob("*"))
    assert load_model(folder).digest() == recorded["digests"]["dgcnn"]
    assert set(folder.rglob("*")) == before
    overwrite_arrays(folder)
    with pytest.raises(InputError, match="weights are"):
        load_model(folder)


@pytest.mark.parametrize("temporary", ["plain", AWKWARD])
def test_orbax_alone_opens_the_weights_and_they_name_no_folder(
    model, temporary, tmp_path, monkeypatch
):
    (scratch := tmp_path / temporary).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    save_model(model, tmp_path / "[2024]")
    folder = (tmp_path / "[2024]").rename(tmp_path / "export")
    restored = ocp.PyTreeCheckpointer().restore(folder / "weights")
    assert restored.keys() == {"params", "known_plants"}
    np.testing.assert_equal(named_arrays(restored), model.arrays())
    for path in filter(Path.is_file, folder.rglob("*")):
        assert tmp_path.name.encode() not in path.read_bytes()
    assert not list(scratch.iterdir())


def test_only_an_awkward_path_needs_the_temporary_folder(released, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert load_model(folder).digest() == read_card(folder)[1]
    with pytest.raises(InputError, match=r"cannot read it: .*missing"):
        load_model(released / "exports" / "dgcnn")


@posix
@pytest.mark.parametrize("name", [AWKWARD, "a**b?", "back\\slash|x:y", "M\udcfcller", "x" * 255])
def test_any_path_will_do(folder, name, tmp_path):
    try:
        (tmp_path / name).mkdir()
    except OSError:
        pytest.skip("this file system takes no such name")
    digest = read_card(folder)[1]
    moved = folder.rename(tmp_path / name / name)
    save_model(load_model(moved), moved)
    assert load_model(moved).digest() == digest
    assert list(moved.parent.iterdir()) == [moved]


@posix
def test_an_export_has_the_usual_permissions(model, tmp_path):
    before = os.umask(0o002)
    try:
        save_model(model, tmp_path / "export")
    finally:
        os.umask(before)
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o775), (False, 0o664)}


def test_an_export_that_does_not_load_back_replaces_nothing(folder, model, monkeypatch):
    digest = read_card(folder)[1]
    monkeypatch.setattr(saving, "write_arrays", lambda folder, arrays: None)
    with pytest.raises(InputError, match="did not load back"):
        save_model(model.with_ensemble(3, 3), folder)
    assert load_model(folder).digest() == digest
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_kill_or_an_error_at_any_rename_leaves_an_export(folder, model, renames, monkeypatch):
    new = Model(replace(model.card, crop="any"), model.weights)
    digests, rename, done = {read_card(folder)[1], new.digest()}, Path.rename, []
    killed = folder.parent.with_name(folder.parent.name + "_killed")

    def failing(path, target):
        done.append(path)
        if len(done) == renames + 1:
            shutil.copytree(folder.parent, killed)  # what a kill would leave now
            raise PermissionError("in use")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(InputError, match="in use"):
        save_model(new, folder)
    assert folder.is_dir()
    for left in (folder, killed / folder.name):
        assert load_model(left).digest() in digests
        save_model(new, left)
        assert load_model(left).digest() == new.digest()
        assert list(left.parent.iterdir()) == [left]


def test_replacing_an_export_keeps_the_users_own_files(folder, model):
    (folder / "notes.txt").write_text("trial 7")
    save_model(Model(model.card, model.weights), folder)
    assert {path.name for path in folder.iterdir()} == {"card.json", "weights", "notes.txt"}
    with pytest.raises(InputError, match="cannot write the export"):
        save_model(model, folder / "notes.txt")
    assert (folder / "notes.txt").read_text() == "trial 7"


def test_only_the_first_host_writes(model, tmp_path, monkeypatch):
    monkeypatch.setattr(jax, "process_index", lambda: 1)
    with pytest.raises(InputError, match="only the first host"):
        save_model(model, tmp_path / "export")
    assert not list(tmp_path.iterdir())

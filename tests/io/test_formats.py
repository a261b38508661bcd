"""Each format: right values from a whole file, and a clear error from a damaged one."""

import json
import struct
import subprocess
import sys

import laspy
import lzf
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from phenojax.core.errors import InputError
from phenojax.io import Cloud, find_scans, read, transparent_splats, write_ply, write_text
from phenojax.scene.mesh import densify, sample_faces

POINTS = np.random.default_rng(0).integers(-4000, 4000, (40, 3)) / 8
COLOUR = (10, 20, 30)
ROWS = "".join(f"{x} {y} {z}\n" for x, y, z in POINTS).encode()
TRIANGLES = [[0, 1, 2], [1, 2, 3], [1, 3, 4]]


def ply(encoding, count=40):
    header = (
        f"ply\nformat {encoding} 1.0\nelement vertex {count}\nproperty float x\nproperty float y\n"
        "property float z\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()
    if encoding == "ascii":
        return header + ROWS + b"3 0 1 2\n4 1 2 3 4\n"
    order = ">" if "big" in encoding else "<"
    faces = struct.pack(f"{order}B3iB4i", 3, 0, 1, 2, 4, 1, 2, 3, 4)
    return header + POINTS.astype(f"{order}f4").tobytes() + faces


def pcd(encoding, count=40):
    header = (
        "VERSION .7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\n"
        f"WIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA {encoding}\n"
    ).encode()
    if encoding == "ascii":
        return header + ROWS.replace(b"\n", b" %d\n" % 0x0A141E)
    rows = np.column_stack([POINTS.astype("f4"), np.full(40, 0x0A141E, "u4").view("f4")])
    if encoding == "binary":
        return header + rows.tobytes()
    packed = lzf.compress(rows.T.tobytes(), 2 * rows.nbytes)
    return header + struct.pack("<II", len(packed), rows.nbytes) + packed


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The bytes of the same cloud in every format, by file name."""
    folder = tmp_path_factory.mktemp("samples")
    las = laspy.create(point_format=7, file_version="1.4")
    las.header.scales = [0.125] * 3
    las.x, las.y, las.z = POINTS.T
    las.red, las.green, las.blue = (np.full(40, value * 257) for value in COLOUR)
    las.write(folder / "a.las")
    las.write(folder / "a.laz")
    with pytest.importorskip("pye57").E57(str(folder / "a.e57"), "w") as e57:
        for part in (POINTS[:25], POINTS[25:]):
            shift = part[0]
            scan = dict(
                zip(("cartesianX", "cartesianY", "cartesianZ"), (part - shift).T, strict=True)
            )
            e57.write_scan_raw(scan, translation=shift)
    splats = (
        struct.pack("<6f8B", *p, 1, 1, 1, *COLOUR, 6 * i, 255, 128, 128, 128)
        for i, p in enumerate(POINTS)
    )
    vertices = b"".join(b"v " + row + b"\n" for row in ROWS.splitlines())
    return {path.name: path.read_bytes() for path in folder.iterdir()} | {
        "ascii.ply": ply("ascii"),
        "little.ply": ply("binary_little_endian"),
        "big.ply": ply("binary_big_endian"),
        "ascii.pcd": pcd("ascii"),
        "binary.pcd": pcd("binary"),
        "compressed.pcd": pcd("binary_compressed"),
        "a.pts": b"40\n" + ROWS,
        "a.obj": vertices + b"vn 0 0 1\nf 1/1/1 2/1/1 3/1/1\nf 2 3 4 -36\n",
        "a.splat": b"".join(splats),
    }


OWN_PARSERS = ["ascii.ply", "little.ply", "big.ply", "ascii.pcd", "binary.pcd", "compressed.pcd"]
OWN_PARSERS += ["a.pts", "a.obj", "a.splat"]
FORMATS = [*OWN_PARSERS, "a.las", "a.laz", "a.e57"]


def read_bytes(folder, name, content):
    (folder / name).write_bytes(content)
    return read(folder / name)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_cloud(samples, tmp_path, name):
    cloud = read_bytes(tmp_path, name.upper(), samples[name])
    np.testing.assert_array_equal(cloud.points, POINTS)
    if name.endswith((".ply", ".obj")):
        assert cloud.faces.tolist() == TRIANGLES
    if name.endswith((".pcd", ".las", ".laz", ".splat")):
        assert tuple(cloud.fields[colour][7] for colour in ("red", "green", "blue")) == COLOUR


@pytest.mark.parametrize("name", FORMATS)
def test_empty_and_truncated_files_are_refused(samples, tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: the file is empty"):
        read_bytes(tmp_path, name, b"")
    # An OBJ has no count, so only a cut within a line shows.
    cuts = [-8] if name == "a.obj" else [3, len(samples[name]) // 2 + 1, -23]
    for cut in cuts:
        with pytest.raises(InputError, match=f"{name}: .*(truncated|no points|no valid)"):
            read_bytes(tmp_path, name, samples[name][:cut])


@pytest.mark.parametrize("count", [10**12, 9 * 10**7, 20])
def test_a_false_point_count_is_refused(samples, tmp_path, count):
    files = {f"{kind}.ply": ply(kind, count) for kind in ("ascii", "binary_little_endian")}
    files |= {f"{kind}.pcd": pcd(kind, count) for kind in ("ascii", "binary", "binary_compressed")}
    files["a.pts"] = b"%d\n" % count + ROWS
    for name in ("a.las", "a.laz") if count > 40 else ():
        files[name] = samples[name][:247] + struct.pack("<Q", count) + samples[name][255:]
    for name, content in files.items():
        with pytest.raises(InputError, match="limit is 100,000,000" if count > 10**9 else name):
            read_bytes(tmp_path, name, content)


def fuzz(folder, name, content):
    """Any error but an `InputError` that names the file is a bug in its reader."""
    for damaged in damaged_copies(content, in_place=name not in OWN_PARSERS):
        try:
            cloud = read_bytes(folder, name, damaged)
        except InputError as error:
            assert name in str(error)
        else:
            assert all(len(values) == len(cloud) > 0 for values in cloud.fields.values())
            assert cloud.faces is None or 0 <= cloud.faces.min() <= cloud.faces.max() < len(cloud)


def damaged_copies(content, in_place, count=200):
    """A byte that is added to a file of offsets or checksums would only ever spoil those."""
    rng = np.random.default_rng(1)
    junk = [b"", b"\n", b" ", b"-", b"0", b"999999999999", b"nan", b"\xff\xff", b"\0", b",", b'"']
    junk += [b"#", b"9" * 5000]
    for _ in range(count):
        damaged = bytearray(content)
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(min(200, len(damaged)) if rng.random() < 0.6 else len(damaged))
            if in_place:
                damaged[at] = rng.integers(256)
            else:
                damaged[at : at + rng.integers(4)] = junk[rng.integers(len(junk))]
        yield damaged[: rng.integers(len(damaged))] if rng.random() < 0.1 else damaged


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMATS)
def test_fuzzed_files_give_a_cloud_or_an_input_error(samples, tmp_path, name):
    fuzz(tmp_path, name, samples[name])


@pytest.mark.parametrize(
    ("name", "function", "bug", "error"),
    [
        ("binary.pcd", "pcd.is_count", lambda text: True, ValueError),
        ("a.las", "las._chunk_columns", lambda *_: int("x"), ValueError),
    ],
)
def test_the_fuzzer_fails_on_a_bug_in_a_reader(
    samples, tmp_path, monkeypatch, name, function, bug, error
):
    monkeypatch.setattr(f"phenojax.io.formats.{function}", bug)
    with pytest.raises(error):
        fuzz(tmp_path, name, samples[name])


@pytest.mark.parametrize("name", ["samples.csv", "samples.xlsx"])
def test_fuzzed_sheets_give_scans_or_an_input_error(tmp_path, name):
    rows = [["file", "date", "up", "scale"], ["a.ply", "13.2.2024", "-y", "1,5"]]
    path, book = tmp_path / name, openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    is_text = name.endswith(".csv")
    text = "".join(";".join(row) + "\n" for row in rows)
    content = text.encode() if is_text else path.read_bytes()
    for damaged in damaged_copies(content, in_place=not is_text, count=60):
        path.write_bytes(damaged)
        try:
            assert find_scans([path])
        except InputError as error:
            assert name in str(error)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pcd", pcd("binary").replace(b"SIZE 4", b"SIZE 1")),
        ("a.pcd", pcd("binary").replace(b"WIDTH 40", b"WIDTH forty")),
        ("a.pcd", pcd("binary").replace(b"COUNT 1", b"COUNT -1")),
        ("a.ply", ply("ascii").replace(b"\n3 0 1 2", b"\nnan 0 1 2")),
        ("a.ply", ply("ascii", "9" * 5000)),
        ("a.csv", b'"#",1,2,3\n'),
        ("a.csv", b"1,2,3\n" + b"x" * 200_000),
    ],
    ids=range(7),
)
def test_odd_headers_and_rows_are_refused(tmp_path, name, content):
    with pytest.raises(InputError, match=name):
        read_bytes(tmp_path, name, content)


@st.composite
def clouds(draw):
    count = draw(st.integers(1, 8))
    points = draw(arrays(draw(st.sampled_from(["f4", "f8"])), (count, 3))).astype(float)
    labels = st.none() | arrays("i4", count, elements=st.integers(0, 2**31 - 1))
    values = st.sampled_from(["u1", "i2", "u4", "f4", "f8", "?"]).flatmap(
        lambda t: arrays(t, count)
    )
    fields = draw(st.dictionaries(st.sampled_from(["intensity", "scalar_Größe", "nx"]), values))
    return Cloud(points, draw(labels), draw(labels), fields)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", ["a.ply", "a.txt", "a.csv"])
@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(cloud=clouds())
def test_write_then_read_loses_nothing(tmp_path_factory, name, cloud):
    path = tmp_path_factory.getbasetemp() / name
    (write_ply if name == "a.ply" else write_text)(path, cloud)
    np.testing.assert_equal(vars(read(path)), vars(cloud))


def test_ply_is_narrow_only_when_that_is_exact(tmp_path):
    write_ply(tmp_path / "near.ply", Cloud(POINTS, faces=np.array(TRIANGLES)))
    write_ply(tmp_path / "far.ply", Cloud(POINTS + 5648349.895))
    assert b"property float x" in (tmp_path / "near.ply").read_bytes()
    assert read(tmp_path / "near.ply").faces.tolist() == TRIANGLES
    np.testing.assert_array_equal(read(tmp_path / "far.ply").points, POINTS + 5648349.895)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["far.ply", "near.ply"]


def test_faint_splats_are_known_also_after_saving(samples, tmp_path):
    write_ply(tmp_path / "a.ply", read_bytes(tmp_path, "a.splat", samples["a.splat"]))
    assert np.flatnonzero(transparent_splats(read(tmp_path / "a.ply"))).tolist() == [0, 1, 2, 3, 4]
    assert not transparent_splats(Cloud(POINTS, fields={"opacity": np.full(40, -9)})).any()


def test_selecting_points_keeps_their_whole_faces():
    cloud = Cloud(POINTS, faces=np.array(TRIANGLES)).select(np.arange(40) > 0)
    assert cloud.faces.tolist() == [[0, 1, 2], [0, 2, 3]]


def test_faces_are_sampled_by_area():
    vertices = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 5], [3, 0, 5], [0, 1, 5.0]])
    faces = np.array([[0, 1, 2], [3, 4, 5]])
    samples, corner = sample_faces(vertices, faces, 4000)
    upper = samples[:, 2] > 2
    assert upper.sum() == 3000
    np.testing.assert_allclose(samples[upper].mean(axis=0), [1, 1 / 3, 5], atol=0.01)
    np.testing.assert_array_equal(corner >= 3, upper)
    points, vertex = densify(vertices, faces, 100)
    assert len(points) == 100
    np.testing.assert_array_equal(points[:6], vertices[vertex[:6]])


def test_a_missing_file_and_an_unknown_format_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.ply: the file does not exist"):
        read(tmp_path / "gone.ply")
    with pytest.raises(InputError, match=r"a\.glb: its format is not known"):
        read_bytes(tmp_path, "a.glb", b"glTF")


def test_importing_loads_no_heavy_package():
    heavy = "{'jax', 'open3d', 'pandas', 'scipy', 'laspy', 'pye57', 'openpyxl'}"
    code = f"import sys, phenojax.io; assert not {heavy} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_files_written_by_other_programs(shared):
    for name, expected in json.loads((shared / "formats/expected.json").read_text()).items():
        cloud = read(shared / "formats" / name)
        points = cloud.finite().points
        assert (len(cloud), len(points)) == (expected["points"], expected["finite_points"]), name
        bounds = [points.min(axis=0), points.max(axis=0)]
        wanted = [expected["bbox_min"], expected["bbox_max"]]
        np.testing.assert_allclose(bounds, wanted, rtol=0, atol=1e-7, err_msg=name)

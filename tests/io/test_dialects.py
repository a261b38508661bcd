"""What other programs put in a scan: their numbers, colours, missing values and poses."""

import laspy
import numpy as np
import pytest

from phenojax.core.errors import InputError
from phenojax.io import Cloud, read, transparent_splats, write_ply

POINTS = np.array([[1.5, -2, 3.25], [4, 5.5, 6], [0.125, 8, 9]])
ROWS = "1.5 -2 3.25\n4 5.5 6\n0.125 8 9\n"
RGB = np.array([[255, 255, 255], [0, 51, 102], [17, 34, 204]])
TEXT_FORMATS = ["a.ply", "faces.ply", "a.pcd", "a.obj", "a.xyz"]


@pytest.fixture
def read_as(tmp_path):
    def read_as(name, content, **layout):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / name, **layout)

    return read_as


def text_file(name, rows, count=None):
    lines = rows.splitlines()
    count = count or len(lines)
    ply = f"ply\nformat ascii 1.0\nelement vertex {count}\n"
    ply += "".join(f"property float {axis}\n" for axis in "xyz")
    return {
        "a.ply": f"{ply}end_header\n{rows}",
        "faces.ply": f"{ply}property list uchar int seen\nend_header\n"
        + "".join(f"{line} 1 7\n" for line in lines),
        "a.pcd": f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS {count}\nDATA ascii\n{rows}",
        "a.obj": "".join(f"v {line}\n" for line in lines),
        "a.xyz": rows,
    }[name]


def binary_ply(**elements):
    """Each element is a dict of columns."""
    header, body = "ply\nformat binary_little_endian 1.0\n", b""
    for element, columns in elements.items():
        rows = np.rec.fromarrays(list(columns.values()))
        header += f"element {element} {len(rows)}\n"
        header += "".join(f"property {v.dtype.name} {name}\n" for name, v in columns.items())
        body += rows.tobytes()
    return f"{header}end_header\n".encode() + body


def with_points(**fields):
    return binary_ply(vertex=dict(zip("xyz", POINTS.T, strict=True)) | fields)


def colours_of(cloud):
    colours = np.column_stack([cloud.fields[name] for name in ("red", "green", "blue")])
    assert colours.dtype == np.uint8
    return colours.tolist()


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_decimal_commas(read_as, name):
    rows = ROWS.replace(".", ",")
    np.testing.assert_array_equal(read_as(name, text_file(name, rows)).points, POINTS)
    late = text_file(name, "nan nan nan\n" * 20_001 + rows, count="20.004")
    np.testing.assert_array_equal(read_as(name, late).finite().points, POINTS)
    with pytest.raises(InputError, match=r"line \d+: .* one decimal mark"):
        read_as(name, text_file(name, ROWS + "1,234 5 6\n"))


@pytest.mark.parametrize("name", ["a.ply", "a.pcd", "a.xyz"])
@pytest.mark.parametrize("mark", ".,")
def test_what_may_be_a_thousand_is_not_guessed(read_as, name, mark):
    with pytest.raises(InputError, match=r"may mean 1\.776 or 1776"):
        read_as(name, text_file(name, f"5 -52 1{mark}776\n4 214 980\n"))
    fixed = "5.000 -52.000 1.776\n".replace(".", mark)
    assert read_as(name, text_file(name, fixed)).points[0, 2] == pytest.approx(1.776)


@pytest.mark.parametrize("name", TEXT_FORMATS)
@pytest.mark.parametrize("mark", ".,")
def test_microsofts_nan_and_infinity(read_as, name, mark):
    odd = "-1.#IND 1.#QNAN0 -nan(ind)\n1.#INF00e+000 -1.#INF 1.#J\n"
    points = read_as(name, text_file(name, (odd + ROWS).replace(".", mark))).points
    np.testing.assert_array_equal(points, [[np.nan] * 3, [np.inf, -np.inf, np.nan], *POINTS])


@pytest.mark.parametrize("first", ["NA,5,6", ",5,6"])
def test_the_first_point_may_lack_a_coordinate(read_as, first):
    cloud = read_as("a.csv", f"x,y,z\n{first}\n1,2,3\n")
    np.testing.assert_array_equal(cloud.points, [[np.nan, 5, 6], [1, 2, 3]])


def test_pcd_padding_of_no_length(read_as):
    header = "FIELDS x _ y z _\nSIZE 8 1 8 8 1\nTYPE F U F F U\nCOUNT 1 0 1 1 0\nPOINTS 3\nDATA "
    for body in (b"binary\n" + POINTS.tobytes(), b"ascii\n" + ROWS.encode()):
        np.testing.assert_array_equal(read_as("a.pcd", header.encode() + body).points, POINTS)


def test_obj_statements_of_any_length(read_as):
    text = "mtllib C:\\\nv 1.5 -2 \\\n 3.25 1 1 1 # \\\nv 4 5.5 6 1\n"
    text += "v 0.125 8 9 0 .2 .4 1\nf 1 \\\n2 3\n"
    cloud = read_as("a.obj", text)
    np.testing.assert_array_equal(cloud.points, POINTS)
    assert cloud.faces.tolist() == [[0, 1, 2]]
    assert colours_of(cloud) == [[255, 255, 255], [0, 0, 0], [0, 51, 102]]
    for end in ("f 1 2 3 \\\n", "v 1 2 3 0.5"):
        with pytest.raises(InputError, match="truncated"):
            read_as("a.obj", text + end)


@pytest.mark.parametrize(
    ("white", "dtype"),
    [(1, "f4"), (1, "f8"), (255, "f4"), (255, "u2"), (4095, "u2"), (65535, "u2"), (65535, "i4")],
)
def test_colours_of_any_depth(read_as, tmp_path, white, dtype):
    stored = (RGB * white / 255).astype(dtype)
    fields = dict(zip(("red", "green", "blue"), stored.T, strict=True))
    rows = "".join(" ".join(map(str, row)) + "\n" for row in np.hstack([POINTS, stored]))
    files = {"a.ply": with_points(**fields), "a.txt": "x y z r g b\n" + rows}
    files |= {name: text_file(name, rows) for name in ("a.obj", "a.xyz")}
    for name, content in files.items():
        assert colours_of(read_as(name, content)) == RGB.tolist(), name


@pytest.mark.parametrize("factor", [256, 257])
def test_dark_16_bit_colours_stay_dark(read_as, factor):
    dark = np.array([1, 7, 15], "u2") * factor
    cloud = read_as("a.ply", with_points(red=dark, green=dark, blue=dark))
    assert cloud.fields["red"].tolist() == [1, 7, 15]


def test_intensity_is_not_red(read_as):
    rng = np.random.default_rng(0)
    points, intensity = rng.random((100, 3)), rng.integers(0, 256, (100, 1))
    shaded = (rng.random((100, 1)) * [60, 200, 30]).astype(int)
    for name, rgb, columns in [
        ("a.pts", noise := rng.integers(0, 20, (100, 3)), (intensity, noise)),
        ("a.xyz", shaded, (intensity, shaded)),
        ("a.xyz", shaded, (shaded, intensity)),
    ]:
        rows = "".join(" ".join(map(str, row)) + "\n" for row in np.hstack([points, *columns]))
        assert colours_of(read_as(name, rows)) == rgb.tolist()


@pytest.mark.parametrize(
    ("none", "dtype"),
    [(2**bits - 1, f"u{bits // 8}") for bits in (8, 16, 32, 64)]
    + [(65535, "f4"), (2**32 - 1, "f4"), (2**32 - 1, "f8")],
)
def test_the_largest_unsigned_number_is_no_label(read_as, none, dtype):
    labels = np.array([0, 3, none], dtype)
    content = with_points(scalar_class=labels, scalar_instance=labels)
    cloud = read_as("a.ply", content)
    assert (cloud.classes.tolist(), cloud.instances.tolist()) == ([0, 3, -1], [0, 3, 0])
    cloud = read_as("a.ply", content, class_names="0=stem 3=leaf", first_instance=0)
    assert (cloud.classes.tolist(), cloud.instances.tolist()) == ([1, 0, -1], [1, 4, 0])


def test_255_can_be_a_label(read_as):
    for labels in (np.array([1, 254, 255], "u1"), np.array([1, 2, 255], "f4")):
        assert read_as("a.ply", with_points(instance=labels)).instances.tolist() == labels.tolist()
    content = with_points(scalar_class=np.array([0, 0, 255], "u1"))
    assert read_as("a.ply", content, class_names="0=leaf 255=pod").classes.tolist() == [0, 0, 6]


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
@pytest.mark.parametrize("point_format", [3, 6])
def test_las_withheld_points_and_no_data(tmp_path, name, point_format):
    las = laspy.create(point_format=point_format, file_version="1.4")
    las.add_extra_dim(laspy.ExtraBytesParams("instance", "i2", no_data=[999]))
    scaled = {"scales": np.array([0.5]), "offsets": np.array([1.0])}
    las.add_extra_dim(laspy.ExtraBytesParams("height", "u1", no_data=[8], **scaled))
    las.header.scales = [0.125] * 3
    las.x, las.y, las.z = POINTS.T
    las.instance, las.height, las.withheld = [999, 1, 2], np.array([8.0, 1, 5]), [0, 1, 0]
    las.write(tmp_path / name)
    cloud = read(tmp_path / name)
    np.testing.assert_array_equal(cloud.points, POINTS[::2])
    assert cloud.instances.tolist() == [0, 2]
    np.testing.assert_array_equal(cloud.fields["height"], [8, np.nan])
    las.withheld = [1, 1, 1]
    las.write(tmp_path / name)
    with pytest.raises(InputError, match="withheld"):
        read(tmp_path / name)


def read_e57(folder, entries, colours=None, field_maximum=65535):
    pye57 = pytest.importorskip("pye57")
    libe57 = pye57.libe57
    with pye57.E57(str(folder / "a.e57"), "w") as file:
        image = file.image_file

        def node(value):
            if not isinstance(value, dict):
                return libe57.FloatNode(image, float(value))
            structure = libe57.StructureNode(image)
            for name, child in value.items():
                structure.set(name, node(child))
            return structure

        columns = {f"cartesian{axis}": v.copy() for axis, v in zip("XYZ", POINTS.T, strict=True)}
        prototype, scan = node(dict.fromkeys(columns, 0)), node(entries)
        for index, name in enumerate(() if colours is None else ("Red", "Green", "Blue")):
            prototype.set(f"color{name}", libe57.IntegerNode(image, 0, 0, field_maximum))
            columns[f"color{name}"] = colours[:, index].astype(float)
        points = libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True))
        scan.set("points", points)
        file.data3d.append(scan)
        buffers = libe57.VectorSourceDestBuffer()
        for name, values in columns.items():
            buffers.append(libe57.SourceDestBuffer(image, name, values, len(values), True, True))
        writer = points.writer(buffers)
        writer.write(len(POINTS))
        writer.close()
    return read(folder / "a.e57")


TURNED = POINTS[:, [1, 0, 2]] * [-1, 1, 1]
SHIFT = {"z": 3, "x": 1, "y": 2}


@pytest.mark.parametrize(
    ("pose", "expected"),
    [
        ({"rotation": {"x": 0, "y": 0, "z": 0.5**0.5, "w": 0.5**0.5}}, TURNED),
        ({"translation": SHIFT, "rotation": {"z": 1, "w": 1}}, np.add(TURNED, [1, 2, 3])),
        ({"translation": {"z": 3}}, np.add(POINTS, [0, 0, 3])),
        ({"rotation": dict.fromkeys("wxyz", 0)}, POINTS),
        ({}, POINTS),
    ],
)
def test_an_e57_pose_is_read_by_name(tmp_path, pose, expected):
    np.testing.assert_allclose(read_e57(tmp_path, {"pose": pose}).points, expected, atol=1e-12)


def test_half_an_e57_rotation_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no w"):
        read_e57(tmp_path, {"pose": {"rotation": {"z": 0.5}}})


@pytest.mark.parametrize(
    ("white", "limit", "field_maximum"),
    [(1023, 1023, 65535), (4095, 4095, 4095), (1023, None, 1023), (65535, 255, 65535)],
)
def test_e57_colours_follow_their_limits(tmp_path, white, limit, field_maximum):
    limits = {f"color{name}Maximum": limit for name in ("Red", "Green", "Blue") if limit}
    cloud = read_e57(tmp_path, {"colorLimits": limits}, np.rint(RGB * white / 255), field_maximum)
    assert colours_of(cloud) == RGB.tolist()


@pytest.mark.parametrize("colour_bounds", [False, True])
def test_compressed_splats(read_as, colour_bounds):
    bounds = {name: ([0, 10], [2047, 2057]) for name in "xz"} | {"y": ([0, 10], [1023, 1033])}
    bounds |= {f"scale_{axis}": ([-7, -7], [-6, -6]) for axis in "xyz"}
    bounds |= {name: ([0, 0], [0.2, 0.2]) for name in "rgb" if colour_bounds}
    chunks = {
        f"{end}_{name}": np.array(values, "f4")
        for name, ends in bounds.items()
        for end, values in zip(("min", "max"), ends, strict=True)
    }
    index = np.arange(300, dtype="u4")
    splats = {
        "packed_position": index << 21 | 1023 << 11 | 5,
        "packed_rotation": np.full(300, 2 << 30 | 1023 << 20 | 512 << 10 | 512, "u4"),
        "packed_scale": np.full(300, 2047, "u4"),
        "packed_color": np.where(index < 4, 0xFF320000, 0xFF3200FF).astype("u4"),
    }
    cloud = read_as("a.ply", binary_ply(chunk=chunks, vertex=splats))
    assert cloud.points[[255, 256]].tolist() == [[255, 1023, 5], [266, 1033, 15]]
    assert colours_of(cloud)[0] == ([51, 10, 0] if colour_bounds else [255, 50, 0])
    assert [cloud.fields[f"scale_{axis}"][0] for axis in range(3)] == [-7, -7, -6]
    rotation = [cloud.fields[f"rot_{part}"][0] for part in range(4)]
    assert rotation == pytest.approx([0.707, 0, 0.707, 0], abs=0.002)
    assert np.flatnonzero(transparent_splats(cloud)).tolist() == [0, 1, 2, 3]
    with pytest.raises(InputError, match="Export it uncompressed"):
        read_as("a.ply", binary_ply(vertex=splats))


def test_a_labelled_cloud_of_a_newer_format_is_refused(read_as, tmp_path):
    write_ply(tmp_path / "a.ply", Cloud(POINTS))
    content = (tmp_path / "a.ply").read_bytes()
    with pytest.raises(InputError, match=r"format 9, from a newer phenojax.*Upgrade"):
        read_as("a.ply", content.replace(b"phenojax format 1", b"phenojax format 9"))

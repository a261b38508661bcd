"""The report as a browser shows it, opened from disk."""

import base64
import shutil
from contextlib import contextmanager
from datetime import date
from io import BytesIO

import numpy as np
import pytest
from matplotlib.image import imread

from phenojax.core.classes import BUD, STANDARD_CLASSES
from phenojax.export.report import write_preview, write_report
from phenojax.export.tables import Results
from phenojax.season.series import measure_series
from phenojax.simulation import simulate_plant
from phenojax.store.paths import Paths
from phenojax.traits import ORGAN_COLUMNS, PLANT_COLUMNS, SERIES_COLUMNS, measure_plant

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=30_000)

MARKUP = '</script><img src=x onerror="window.ran=1"><!--'
LINK = "<a href='x'>A</a> &lt;"  # plotly would draw this as a link
TEMPLATE = "%{y} /* insert plotly */"
ODD_NAME = "棉花 #1 100% 'a'"
SHEET = ["plant", "date", "line", "__proto__", LINK]
RUN = {"model": {"crop": "cotton", "hash": "ab12", "simulated_only": ["bud", MARKUP]}}


def write(folder, plants, sheet=(), series=(), run=None):
    columns = [
        ["file", *sheet, "cloud", "status", "flags", "message", *PLANT_COLUMNS],
        list(ORGAN_COLUMNS),
        ["plant", *SERIES_COLUMNS, "flags"],
    ]
    results = Results(folder, plants, [], list(series))
    pictures = [row["cloud"][7:-4] if "cloud" in row else None for row in plants]
    (folder / "report.html").write_bytes(write_report(results, pictures, columns, sheet, run or {}))
    return folder / "report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Forty plants of four lines on three dates. All share one picture."""
    folder = tmp_path_factory.mktemp("résultats #1 %20")
    cloud = simulate_plant("cotton", seed=0, stage="bud", points=2500).cloud
    labelled = cloud.points, cloud.classes, cloud.instances, STANDARD_CLASSES | {BUD: (MARKUP,)}
    write_preview(Paths(folder), ODD_NAME, *labelled, measure_plant(*labelled, scaled=True), True)
    plants = [
        {"file": f"p{plant}_{week}.ply", "plant": f"p{plant}" if plant else LINK}
        | {"date": f"2025-06-{7 * week + 1:02}", "line": ("007", "1-2", LINK, TEMPLATE)[plant % 4]}
        | {"__proto__": MARKUP, LINK: "x", "cloud": f"clouds/{ODD_NAME}.ply", "status": "ok"}
        | {"flags": "uncounted_classes", "plant_height_mm": 100.0 * (week + 1) + plant}
        | {"bud_count": (8, 4, 0)[week], "flower_count": 0, "boll_count": (0, 4, 6)[week]}
        | {"fruiting_form_count": (8, 8, 6)[week]}
        for plant in range(40)
        for week in range(3)
    ]
    plants[30] |= {"file": MARKUP, "flags": "uncounted_classes;up_doubtful"}
    plants[-1] = {name: plants[-1][name] for name in ("file", *SHEET)}
    plants[-1] |= {"status": "failed", "message": f"cut short {MARKUP}"}
    seasons = measure_series(row | {"date": date.fromisoformat(row["date"])} for row in plants)
    series = [row | {"flags": ";".join(row["flags"])} for row in seasons]
    return write(folder, plants, SHEET, series, RUN)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def opened(browser, path):
    """The page. Leaving checks that it raised no error, ran no cell and asked for no URL."""
    page = browser.new_page(offline=True, viewport={"width": 1000, "height": 600})
    errors, requested = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requested.append(request.url))
    page.goto(path.as_uri())
    yield page
    assert not errors
    assert page.evaluate("window.ran") is None
    assert page.locator("img, a[href], svg a").count() == 0
    assert all(url.startswith((path.parent.as_uri(), "data:", "blob:")) for url in requested)
    page.close()


def files(page):
    return page.locator("#scans tbody td:first-child").all_text_contents()


def plotted(page, chart, field):
    return page.locator(chart).evaluate(f"(chart) => chart.data.map((trace) => trace.{field})")


def test_the_table_starts_with_the_worst_and_sorts_filters_and_pages(browser, report):
    with opened(browser, report) as page:
        assert files(page)[:3] == ["p39_2.ply", MARKUP, "p0_0.ply"]
        expect(page.locator("#simulated")).to_contain_text("simulated plants only: bud, </script>")
        expect(page.locator("#verdicts button")).to_have_text(["1 failed", "1 to check", "118 ok"])
        expect(page.locator("#scans tbody tr").first).to_contain_text(f"cut short {MARKUP}")
        expect(page.locator("#scans canvas").first).to_have_attribute("data-drawn", "true")
        assert page.locator("#scans canvas[data-drawn]").count() < 20  # only those in sight
        assert page.evaluate("window.Plotly") is None

        for first in ("p0_0.ply", "p38_2.ply"):
            page.click("#scans th button:text('plant height')")
            assert files(page)[0] == first
        page.click("#scans .pager button:text('Next')")
        assert len(files(page)) == 20 and files(page)[-1] == "p39_2.ply"  # empty cells come last

        page.fill("#search", "P7_ 06-08")
        assert files(page) == ["p7_1.ply"]
        page.fill("#search", "")
        page.select_option("#filter-column", "line")
        page.select_option("#filter-value", LINK)
        expect(page.locator("#count")).to_have_text("30 of 120 scans")
        page.select_option("#flag", "up_doubtful")
        assert files(page) == [MARKUP]
        page.click("[data-tab=pictures]")
        expect(page.locator(".card canvas[data-drawn]")).to_have_count(1)
        page.click("#verdicts .failed")
        expect(page.locator("#count")).to_have_text("0 of 120 scans")
        page.click("[data-tab=about]")
        expect(page.locator("#about")).to_contain_text("The up direction is a guess")
        expect(page.locator("#about")).to_contain_text("not upright, give up in the sample sheet")


def test_a_scan_opens_with_its_picture_and_turns(browser, report):
    with opened(browser, report) as page:
        page.locator("#scans tbody tr").first.click()
        expect(page.locator("#views")).to_be_hidden()
        page.keyboard.press("ArrowRight")
        expect(page.locator("#scan-title")).to_contain_text(MARKUP)
        expect(page.locator("#picture")).to_have_attribute("data-drawn", "true")
        png = page.locator("#picture").evaluate("(canvas) => canvas.toDataURL().split(',')[1]")
        red, green, blue, _ = imread(BytesIO(base64.b64decode(png))).T
        assert (green > np.maximum(red, blue) + 0.15).sum() > 1000  # leaves
        assert (blue > np.maximum(red, green) + 0.4).sum() > 100  # the centreline
        expect(page.locator("#organs")).to_contain_text(MARKUP)

        expect(page.locator("#turning")).to_have_css("opacity", "1")
        texts = [text for trace in plotted(page, "#turning", "text") for text in trace or []]
        assert any("&lt;/script&gt;" in text for text in texts)
        assert not any("<" in text.replace("<br>", "") for text in texts)
        eye = "document.getElementById('turning').layout.scene.camera.eye.x"
        before = page.evaluate(eye)
        box = page.locator("#turning").bounding_box()
        page.mouse.move(box["x"] + 200, box["y"] + 150)
        page.mouse.down()
        page.mouse.move(box["x"] + 50, box["y"] + 150, steps=2)
        page.mouse.up()
        page.wait_for_function(f"Math.abs({eye} - {before}) > 0.05")


def test_copied_alone_it_still_has_charts_and_says_why_pictures_are_missing(
    browser, report, tmp_path
):
    with opened(browser, shutil.copy(report, tmp_path / "report.html")) as page:
        expect(page.locator("#no-pictures")).to_be_visible()
        assert len(files(page)) == 100

        page.click("[data-tab=distributions]")
        # Each plant's last scan; an earlier one does not stand in for the one that failed.
        expect(page.locator("#spread-chart .point")).to_have_count(39)
        assert [300 + 4 * n for n in range(10)] in plotted(page, "#spread-chart", "y")
        ticks = page.locator("#spread-chart .xtick").all_text_contents()
        assert {tick.split("n = ")[0] for tick in ticks} == {"007", "1-2", LINK, TEMPLATE}
        tools = page.locator("#spread-chart .modebar-btn")
        assert tools.count() == 4  # none that uploads
        page.locator("#spread-chart .point").first.click(force=True)
        expect(page.locator("#scan .notice")).to_contain_text("Pictures are missing")
        page.keyboard.press("Escape")
        page.select_option("#spread-by", LINK)
        expect(page.locator("#spread-chart .xtitle")).to_have_text(LINK)
        page.select_option("#spread-by", "")
        expect(page.locator("#spread-chart .bars")).to_have_count(1)

        page.click("[data-tab=growth]")
        expect(page.locator("#growth-chart .point")).to_have_count(119)
        assert LINK in page.locator("#growth-chart .legendtext").all_text_contents()
        expect(page.locator("#season-chart .point")).to_have_count(39)
        assert {y for trace in plotted(page, "#season-chart", "y") for y in trace} == {25}
        page.select_option("#growth-time", "days")
        expect(page.locator("#growth-chart .xtitle")).to_contain_text("days since")
        assert plotted(page, "#growth-chart", "x")[0][:4] == [0, 7, 14, None]


@pytest.mark.parametrize("plants", [[], [{"file": "a.ply", "status": "failed", "message": "no"}]])
def test_a_run_without_results(browser, tmp_path, plants):
    with opened(browser, write(tmp_path, plants)) as page:
        for tab in ("pictures", "distributions", "about", "growth"):
            page.click(f"[data-tab={tab}]")
        expect(page.locator("#no-growth")).to_be_visible()
        expect(page.locator(".notice:visible")).to_have_count(0)


def test_the_page_is_deterministic_and_names_its_side_files(report, tmp_path):
    plants = [{"file": "bad\udce9.ply", "status": "ok", "cloud": f"clouds/{ODD_NAME}.ply"}]
    page = write(tmp_path, plants).read_bytes()
    assert page == write(tmp_path, plants).read_bytes()
    assert Paths(report.parent).preview(ODD_NAME).stem.encode() in page

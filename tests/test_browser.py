"""Every job of `cirec serve`, in Chromium. Set CIREC_SCREENSHOTS to a folder to keep a picture of each."""

import base64
import contextlib
import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import TINTS, chromium_path, picture
from local_server import serving
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from cirec_cli import Index

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)
HOSTILE = "<img src=x onerror=alert(1)> &amp;"


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium_path()) as browser:
        yield browser


@pytest.fixture
def visit(chromium):
    """Opens a server's page. Any script error, breach of the policy or request to another host fails the test."""

    @contextlib.contextmanager
    def visiting(*options, **settings):
        settings = {"viewport": {"width": 1360, "height": 860}} | settings
        with serving(*options) as server, chromium.new_context(**settings) as context:
            page, problems = context.new_page(), []
            page.on("pageerror", problems.append)
            page.on("dialog", problems.append)
            page.on("console", lambda said: "Policy" in said.text and problems.append(said.text))
            own = f"http://127.0.0.1:{server.port}/", "data:"
            page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
            page.server = server
            page.goto(server.address)
            yield page
            assert problems == []

    return visiting


@pytest.fixture
def corel(corel_fusion, tmp_path):
    (tmp_path / ".cirec").write_text("db.sqlite\n")
    with Index.open(shutil.copy(corel_fusion, tmp_path)) as index:
        yield index


def look(page, name):
    """Checks that the pictures on the screen have loaded, and that nothing sticks out sideways."""
    expect(page.locator("main[aria-busy]")).to_have_count(0)
    loaded = """[...document.images].filter(image => image.checkVisibility())
        .filter(image => image.getBoundingClientRect().top < innerHeight && image.getBoundingClientRect().bottom > 0)
        .every(image => image.naturalWidth)"""
    assert any(page.evaluate(loaded) or page.wait_for_timeout(100) for _ in range(300))
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
    if folder := os.environ.get("CIREC_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def results(page):
    expect(page.locator("main[aria-busy]")).to_have_count(0)
    return [
        int(name.removesuffix(".jpg")) for name in page.locator("section:not(.matches) > .grid .name").all_inner_texts()
    ]


def send_file(page, event, path):
    """As the browser does when a file is dropped or pasted."""
    page.evaluate(
        """([kind, content]) => {
            const data = new DataTransfer();
            data.items.add(new File([Uint8Array.from(atob(content), (each) => each.charCodeAt(0))], "query"));
            const options = { dataTransfer: data, clipboardData: data, bubbles: true, cancelable: true };
            document.body.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
        }""",
        [event, base64.b64encode(Path(path).read_bytes()).decode()],
    )


def test_browsing_scrolls_enlarges_and_comes_back(corel, visit):
    with visit() as page:
        expect(page.locator(".tile")).to_have_count(60)
        look(page, "browse")
        page.locator(".tile").last.scroll_into_view_if_needed()
        expect(page.locator(".tile")).to_have_count(120)
        page.locator(".tile").nth(70).hover()
        place = page.evaluate("scrollY")
        page.locator(".tile .enlarge").nth(70).click()
        entry = corel.images()[70]
        expect(page.locator("#viewer")).to_contain_text(f"{entry.path}Size{entry.width} × {entry.height}")  # noqa: RUF001
        expect(page.locator("#viewer .chip")).to_contain_text(entry.label)
        look(page, "enlarged")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#viewer h2")).to_have_text(corel.images()[71].path.name)
        click(page, "Find similar", "link")
        expect(page.locator("h1")).to_contain_text("Like ")
        page.go_back()
        expect(page.locator("#viewer")).to_be_visible()
        page.go_back()
        expect(page.locator("#viewer")).to_be_hidden()
        assert page.evaluate("scrollY") == place > 0

        page.get_by_role("link", name="horses").click()
        page.reload()
        expect(page.locator(".heading")).to_contain_text("horses100 images")


def test_searching_by_click_box_and_marks(corel, data, visit):
    with visit(color_scheme="dark") as page:
        page.get_by_role("link", name="beaches").click()
        page.get_by_role("link", name="103.jpg").click()
        expect(page.locator("h1")).to_have_text("Like 103.jpg")
        first = results(page)
        assert first[:60] == [int(hit.path.stem) for hit in corel.search(data / "corel/103.jpg", 60)]
        for number in first[:12]:
            if number in results(page):
                click(page, f"{'More' if number // 100 == 1 else 'Less'} like this: {number}.jpg")
                expect(page.get_by_role("link", name=f"{number}.jpg", exact=True)).to_have_count(0)
        refined = results(page)
        assert not set(refined) & set(first[:12]) and refined[:20] != first[12:32]
        look(page, "refine")
        click(page, "Clear marks", "link")
        expect(page.locator(".marks")).to_have_count(0)

        box = page.locator(".example").bounding_box()
        page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 0.1 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.6 * box["height"])
        page.mouse.up()
        expect(page.get_by_role("link", name="Whole image")).to_be_visible()
        region = tuple(map(int, page.get_by_label("The part to search for").input_value().split(",")))
        (entry,) = corel.images(data / "corel/103.jpg")
        assert region == pytest.approx(
            (0.2 * entry.width, 0.1 * entry.height, entry.width / 2, entry.height / 2), abs=3
        )
        assert results(page)[:10] == [int(hit.path.stem) for hit in corel.search(entry.path, region=region)]
        look(page, "region")


@pytest.mark.parametrize("event", ["drop", "paste"])
def test_a_dropped_or_pasted_crop_is_matched_with_its_region(corel, data, visit, event):
    Image.open(data / "corel/310.jpg").crop((96, 32, 352, 224)).save("crop.png")
    with visit() as page:
        expect(page.locator(".tile").first).to_be_visible()
        send_file(page, event, ".cirec")
        expect(page.get_by_role("status")).to_contain_text("cannot be read as an image")
        send_file(page, event, "crop.png")
        expect(page.locator(".matches .name")).to_have_text(["310.jpg"])
        corners = [float(each) for each in re.split("[ ,]", page.locator("polygon").get_attribute("points"))]
        assert (min(corners[::2]), max(corners[1::2])) == pytest.approx((96 / 384, 224 / 256), abs=0.02)
        expect(page.locator(".tile.verified .name")).to_have_text(["310.jpg"])
        look(page, "match")


def test_words_and_the_choice_of_method(data, models, visit):
    for number in (300, 301, 400, 600, 700, 701):
        os.makedirs("photos", exist_ok=True)
        shutil.copy(data / f"corel/{number}.jpg", "photos")
    with Index.create("db.sqlite", "color-correlogram") as index:
        index.add("photos")
        with visit("--db", "db.sqlite") as page:
            page.get_by_label("Search by words").fill("a horse")
            page.keyboard.press("Enter")
            expect(page.locator(".state")).to_contain_text("--method text")
            look(page, "no-words")
            index.prepare("text")
            click(page, "Refresh")
            expect(page.locator("h1")).to_have_text("“a horse”")
            assert sorted(results(page)[:2]) == [700, 701]
            page.get_by_role("link", name="300.jpg").click()
            expect(page.locator("h1")).to_have_text("Like 300.jpg")
            page.get_by_label("Method").select_option("text")
            distance = index.search("photos/300.jpg", method="text")[0].distance
            expect(page.locator(".tile small").first).to_have_text(f"{distance:.3f}")


def test_reviewing_duplicates(cirec, data, visit):
    Path("photos").mkdir()
    for number in (310, 610, 720):
        with Image.open(shutil.copy2(data / f"corel/{number}.jpg", "photos")) as image:
            image.crop((20, 10, 370, 250)).save(f"photos/{number} cropped.jpg", quality=40)
    shutil.copy("photos/720.jpg", "photos/720 again.jpg")
    cirec("init", "--method", "color-correlogram")
    cirec("add", "photos")
    files = sorted(os.listdir("photos"))
    with visit() as page:
        click(page, "Duplicates", "link")
        expect(page.locator(".group")).to_have_count(3)
        expect(page.locator(".keeper").first).to_contain_text("Keep: not cropped")
        click(page, "Show differences")
        expect(page.get_by_alt_text("Where 310 cropped.jpg differs")).to_be_visible()
        look(page, "duplicates")
        click(page, "Keep this instead")
        expect(page.locator(".keeper").first).to_contain_text("Keep: chosen")
        page.locator(".group", has_text="610.jpg").get_by_role("button", name="Not duplicates").click()
        expect(page.locator(".group")).to_have_count(2)
        with page.expect_download() as download:
            click(page, "Download the list of spare files", "link")
        spare = Path(download.value.path()).read_text()
        assert [Path(line).name for line in spare.splitlines()] == ["310.jpg", "720 again.jpg", "720 cropped.jpg"]
        assert spare == cirec("duplicates", "--format", "paths").out
        page.keyboard.press("u")
        expect(page.locator(".group")).to_have_count(3)
    assert sorted(os.listdir("photos")) == files


def test_labelling_by_keyboard_keeps_text_as_text_and_waits_for_a_writer(index, photos, visit):
    picture(70, TINTS["blue"]).save(photos / "blue" / f"{HOSTILE}.jpg")
    index.sync()
    with visit() as page:
        expect(page.locator(".tile .name").nth(4)).to_have_text(f"{HOSTILE}.jpg")
        with index._store.writing():
            for key in ("ArrowRight", "x", "ArrowRight", "ArrowRight", "Shift+X", "l"):
                page.keyboard.press(key)
            expect(page.locator("#selected")).to_have_text("3 selected")
            page.keyboard.type(HOSTILE)
            look(page, "selection")
            page.keyboard.press("Enter")
            expect(page.get_by_role("status")).to_contain_text("1 change not saved yet")
            look(page, "waiting")
        expect(page.locator(".tile .chip", has_text=HOSTILE)).to_have_count(3)
        assert index.info().labels[HOSTILE] == 3
        page.keyboard.press("Control+z")
        expect(page.locator(".tile .chip", has_text=HOSTILE)).to_have_count(0)
        assert {entry.source for entry in index.images()} == {"folder"}


def test_accepting_and_rejecting_suggestions(corel, data, visit):
    file = {number: data / f"corel/{number}.jpg" for number in (305, 306, 405, 406, 605, 705)}
    corel.label([file[305], file[306], file[405], file[406]], [])
    corel.label([file[605], file[705]], "buses")
    with visit() as page:
        click(page, "Suggestions", "link")
        expect(page.locator(".suggested h2")).to_have_text(["buses", "dinosaurs"])
        look(page, "suggestions")
        click(page, "Accept: 305.jpg")
        click(page, "Reject: 306.jpg")
        page.locator(".suggested", has_text="dinosaurs").get_by_role("button", name="Accept all").click()
        expect(page.locator(".tile")).to_have_count(0)
        page.reload()
        expect(page.locator(".suggested")).to_have_text(re.compile("Like none of the labels.*306.jpg"))

        click(page, "Doubtful labels", "link")
        expect(page.locator(".tile").first).to_contain_text(re.compile("Probably wrong.*busesor (horses|flowers)"))
        look(page, "audit")
        click(page, "Accept: 605.jpg")
        click(page, "Reject: 705.jpg")
        expect(page.locator(".tile", has_text="705.jpg")).to_have_count(0)
        assert [entry.label for entry in corel.images(file.values())] == [
            *("buses", None, "dinosaurs", "dinosaurs", "flowers", "buses")
        ]
        assert file[705] not in [each.path for each in corel.audit() if each.suggested]
        click(page, "Outliers", "link")
        expect(page.get_by_title("It belongs here").first).to_be_visible()


def test_naming_a_cluster(corel, data, visit):
    corel.label(data / "corel", [])
    with visit() as page:
        click(page, "Clusters", "link")
        page.get_by_label("Groups").fill("10")
        page.keyboard.press("Enter")
        expect(page).to_have_url(re.compile("count=10"))
        expect(page.locator("main:not([aria-busy]) .cluster")).to_have_count(10)
        page.get_by_label("Name cluster 2").fill("second")
        page.keyboard.press("Enter")
        expect(page.locator(".cluster h2").nth(1)).to_contain_text("second")
        look(page, "clusters")
        assert sorted(corel.ids(label="second")) == sorted(each.id for each in corel.cluster(10) if each.cluster == 2)
        click(page, "Open cluster 2", "link")
        expect(page.locator(".tile .chip").first).to_have_text("second")
        page.locator("#undo").click()
        expect(page.locator(".tile .chip")).to_have_count(0)


def test_runs_and_the_empty_and_error_states(cirec, photos, visit):
    cirec("init", "--method", "grid")
    with visit() as page:
        expect(page.locator(".state")).to_contain_text("cirec add FOLDER")
        look(page, "empty")
        cirec("add", photos)
        expect(page.locator(".tile")).to_have_count(12)
        click(page, "Runs", "link")
        expect(page.locator(".state")).to_contain_text("No experiments yet")
        cirec("experiment", "precision")
        page.reload()
        page.locator(".run").click()
        report = page.frame_locator(".report")
        expect(report.locator("table").first).to_contain_text("blue")
        expect(report.locator("th").first).to_have_css("white-space", "nowrap")
        look(page, "run")
        page.server.stop()
        expect(page.get_by_role("status")).to_contain_text("not answering")


def test_every_view_fits_a_phone(corel, visit):
    with visit(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True) as page:
        for name, view, part in [
            ("browse", "browse", ".tile"),
            ("search", "search?id=311", ".example"),
            ("enlarged", "search?id=311&view=312", "#viewer img"),
            ("clusters", "clusters?count=4", ".cluster"),
            ("audit", "suggestions?kind=outlier", ".no"),
        ]:
            page.goto(f"{page.server.address}#/{view}")
            expect(page.locator(part).first).to_be_visible()
            look(page, f"phone-{name}")
        background = page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
        page.get_by_label("Switch between light and dark").tap()
        expect(page.locator("body")).not_to_have_css("background-color", background)

"""The pages in a real browser. Needs Chromium or Chrome on PATH."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from projects import metrics
from samples import numbered_video, prediction_of, read_numbers

from polyphony.cli import main
from polyphony.data.timeline import Timeline
from polyphony.evaluation.analysis import Results
from polyphony.files import read_xml
from polyphony.report.exports import EXPORTERS
from polyphony.report.overlay import write_preview
from polyphony.report.pictures import draw_timeline
from polyphony.report.prediction_page import write_prediction_page
from polyphony.report.style import Palette, font_for
from polyphony.report.training_page import Training, write_training_page
from polyphony.study.errors import study_errors
from polyphony.study.times import Study
from polyphony.video.source import read_edges

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
HOSTILE = [
    "</script><script>window.run = 1</script>",
    "=cmd()",
    "<img src=x onerror='window.run=1'>",
]


@pytest.fixture
def page():
    if BROWSER is None:
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    errors = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(offline=True)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture
def hostile():
    labels = np.repeat([[0, 1, 2]], 4, 1)
    prediction = prediction_of(labels, ["action"], HOSTILE, Timeline.regular(12, 4))
    return Results([HOSTILE[0]], [np.roll(labels, 1)], [prediction], HOSTILE, [])


def open_report(page, results, folder):
    timelines = {
        name: said.timeline for name, said in zip(results.names, results.predictions, strict=True)
    }
    truths = dict(zip(results.names, results.truths, strict=True))
    study = Study(results.streams, results.classes, [], truths, timelines)
    training = Training(
        results.names[0], "", Palette(results.classes), {}, study_errors(study, study), [], [], []
    )
    write_training_page(folder / "index.html", results, training)
    page.goto((folder / "index.html").as_uri())


def pictured_number(page):
    """As `numbered_video` drew it, in what the player shows."""
    page.wait_for_function("film.readyState > 1 && !film.seeking")
    page.evaluate(
        """() => {
          const canvas = Object.assign(document.createElement("canvas"), {width: 160, height: 160});
          canvas.getContext("2d").drawImage(film, 0, 0, 160, 160);
          canvas.id = "copy";
          canvas.style = "position: fixed; top: 0; left: 0; z-index: 9";
          document.getElementById("copy")?.remove();
          document.body.append(canvas);
        }"""
    )
    picture = Image.open(io.BytesIO(page.locator("#copy").screenshot())).convert("RGB")
    return read_numbers(np.asarray(picture)[None])[0]


def test_the_report_explains_itself_and_leads_to_a_confusions_moments(trained, page):
    page.goto((trained / "outputs/report/index.html").as_uri())
    header = page.inner_text("header")
    assert "the synthetic demo" in header
    assert "Split 1" in header
    assert f"{metrics(trained)['mean']['average']:.1f}\nOverall score" in header
    videos = metrics(trained, "videos")
    shown = page.locator("#videos td.text").all_inner_texts()
    assert shown == sorted(videos, key=lambda name: videos[name]["average"])
    assert page.locator("#curves svg").count() == 6

    first = page.locator("#confusions tbody tr").first
    true, said, stream = first.locator("td").all_inner_texts()[:3]
    first.click()
    row = 2 * ["left", "right"].index(stream)
    assert page.locator(".now").all_inner_texts()[row : row + 2] == [true, said]
    position = page.inner_text("#position")
    page.reload()
    assert page.inner_text("#position") == position
    page.click("#play")
    page.wait_for_function("text => byId('position').textContent != text", arg=position)


@pytest.mark.parametrize("rate", ["29.97", "variable"])
def test_each_step_shows_the_next_frame(rate, page, tmp_path):
    frames = 700
    intervals = np.random.default_rng(0).choice([0.008, 0.033, 0.21], frames)
    times = np.arange(frames) * 1001 / 30000 if rate == "29.97" else intervals.cumsum()
    video = numbered_video(tmp_path / "v.mp4", fps=29.97, times=times)
    write_preview(tmp_path / "v #1.mp4", video)
    labels = (np.arange(frames) // 3 % 2)[None]
    prediction = prediction_of(labels, ["action"], ["a", "b"], Timeline(read_edges(video), 10))
    write_prediction_page(tmp_path / "v.html", "v", prediction, "v #1.mp4", {})
    page.goto((tmp_path / "v.html").as_uri())
    page.focus("#timeline")
    keys = ["ArrowRight"] * 4 + ["ArrowDown", "End"] + ["ArrowLeft"] * 4
    for key, frame in zip(keys, [1, 2, 3, 4, 6, 699, 698, 697, 696, 695], strict=True):
        page.keyboard.press(key)
        assert page.inner_text("#position").endswith(f"frame {frame}")
        assert pictured_number(page) == frame
        assert page.inner_text(".now") == "ab"[labels[0, frame]]
    page.goto(page.evaluate("byId('link').href"))
    page.reload()
    assert page.inner_text("#position").endswith("frame 695")

    (tmp_path / "v #1.mp4").unlink()
    page.reload()
    page.wait_for_selector("text=The video is missing")


def test_pages_fit_400_pixels_and_show_in_the_dark_and_in_print(trained, page, tmp_path):
    segments = trained / "outputs/predictions/segments"
    main(["study", str(segments), "--out", str(tmp_path)])
    page.set_viewport_size({"width": 400, "height": 700})
    for path in (tmp_path / "index.html", trained / "outputs/report/index.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        score = page.locator(".tile .value").first.bounding_box()
        assert score["x"] + score["width"] < 400
        assert score["y"] < 400

    page.emulate_media(color_scheme="dark")
    assert np.asarray(Image.open(io.BytesIO(page.screenshot()))).mean() < 100
    page.emulate_media(media="print")
    band = page.locator("#timeline canvas").first.screenshot()
    assert np.ptp(np.asarray(Image.open(io.BytesIO(band)).convert("RGB")), axis=-1).max() > 50


def test_a_large_report_drops_nothing_and_draws_little(page, tmp_path):
    random = np.random.default_rng(0)
    classes = [f"class {index}" for index in range(200)]
    truths = [random.integers(200, size=(2, n)).repeat(60, 1) for n in [1800] + [20] * 299]
    predictions = []
    for truth in truths:
        timeline = Timeline(np.arange(truth.shape[1] + 1) / 30, 0.1)
        predictions.append(
            prediction_of(np.roll(truth, 7, 1), ["left", "right"], classes, timeline)
        )
    open_report(
        page, Results([f"v{n}" for n in range(300)], truths, predictions, classes, []), tmp_path
    )
    assert page.evaluate("document.querySelectorAll('*').length") < 4000
    assert page.evaluate("document.documentElement.scrollHeight") < 6000
    assert page.evaluate("new Set(page.colours).size") == 200
    page.locator("#classes input").first.fill("class 199")
    assert page.locator("#classes tbody").first.locator(".class").all_inner_texts() == ["class 199"]

    page.goto((tmp_path / "index.html").as_uri() + "#video=v0&t=3000")
    page.focus("#timeline")
    for _ in range(8):
        page.keyboard.press("+")
    start, end = page.evaluate("now.span")
    assert start < 3000 < end < start + 15


def test_labels_stay_text_in_the_page(hostile, page, tmp_path):
    open_report(page, hostile, tmp_path)
    page.click("#confusions tbody tr")
    assert page.evaluate("window.run") is None
    assert page.inner_text("#legend") == "".join(HOSTILE)


def test_labels_stay_text_in_exports_and_pictures(hostile, tmp_path):
    (prediction,) = hostile.predictions
    for kind in ("csv", "vtt"):
        EXPORTERS[kind](prediction, tmp_path, "v", tmp_path / "v.mp4")
    bands = (hostile.truths[0], prediction.labels, prediction.streams)
    picture = draw_timeline("$x$", *bands, prediction.timeline, Palette(HOSTILE))
    assert "action,'=cmd()," in (tmp_path / "v.csv").read_text()
    assert "<" not in (tmp_path / "v.vtt").read_text()
    assert picture.startswith(b"\x89PNG")


def test_groups_and_confidence_by_hand(hostile):
    assert hostile.by_group({"pair": [0, 1]})["pair"] == {"action": 75}
    assert hostile.by_confidence() == dict.fromkeys(
        ("lowest_third", "middle_third", "highest_third"), 75
    )


def test_elan_gets_the_videos_path_as_it_is(hostile, tmp_path):
    video = tmp_path / "my films/тест 100%.mp4"
    EXPORTERS["eaf"](hostile.predictions[0], tmp_path / "out", "v", video)
    media = read_xml(tmp_path / "out/v.eaf").find("HEADER/MEDIA_DESCRIPTOR")
    assert media.get("MEDIA_URL") == f"file://{video}"
    assert media.get("RELATIVE_MEDIA_URL") == "../my films/тест 100%.mp4"


def test_letters_that_no_font_has_get_a_warning(capsys):
    font_for(["é"])
    assert capsys.readouterr().err == ""
    font_for(["\U0010fffd"])  # For private use.
    assert "will be drawn as boxes" in capsys.readouterr().err

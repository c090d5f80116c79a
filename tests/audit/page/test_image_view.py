"""The image view: zooming, correcting and drawing boxes, on a desktop and on a phone."""

import numpy as np
import pytest
from PIL import Image

from mmpu.annotations.sources import open_data
from mmpu.cli import main

from .review_page import PHONE_SIZE
from .samples import CANDIDATES, CAT, DOG, SHARK, summarize


def get_image_width(page):
    ((left, _, right, _),) = page.get_rectangles("#image")
    return right - left


def test_an_image_shows_all_its_boxes_and_zooms_and_pans(page, open_audit):
    open_audit([*CANDIDATES, (0, DOG, 150, 60, 20, 20, 0.05)])
    page.press("g z")
    assert page.get_values(".box", "dataset.status") == ["label", "undecided", "undecided"]
    expected = [*page.to_screen(60, 10), *page.to_screen(80, 30)]
    assert page.get_rectangles(".selected") == [pytest.approx(expected, abs=1)]
    page.drag([page.to_screen(160, 70)])
    assert page.get_selection() == "dog 5% undecided"

    width = get_image_width(page)
    centre = page.get_centre(".selected")
    page.press("+")
    assert page.get_centre(".selected") == pytest.approx(centre, abs=1)
    assert get_image_width(page) == pytest.approx(1.5 * width, abs=1)
    x, y = map(round, page.to_screen(100, 50))
    scroll = {"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": -120}
    page.send_command("input.performActions", actions=[{"type": "wheel", "id": "wheel", "actions": [scroll]}])
    page.wait_for(f"document.getElementById('image').width > {1.6 * width}")
    assert page.to_screen(100, 50) == pytest.approx((x, y), abs=1)
    page.drag([(x, y), (x - 50, y + 20)])
    assert page.to_screen(100, 50) == pytest.approx((x - 50, y + 20), abs=1)
    assert page.get_counts() == (0, 0, 4)


def get_modes(page):
    return page.get_values("[data-action=toggleBoxes], [data-action=toggleDrawing]", "ariaPressed")


@pytest.mark.parametrize("key", ["h", "n", "+"])
def test_a_key_pressed_before_the_first_frame_of_the_view_keeps_its_effect(page, open_audit, key):
    open_audit(CANDIDATES)
    page.press("g")
    page.wait_until_ready()
    page.press(key)
    expected = get_modes(page), get_image_width(page)
    page.press("g")
    page.wait_for_layout()

    # One task dispatches both keys, so the browser reports the size of the viewport only after the second.
    dispatch = "(key) => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    page.evaluate(f"['g', '{key}'].map({dispatch})")
    page.wait_for_layout()
    assert (get_modes(page), get_image_width(page)) == expected


@pytest.mark.parametrize("key", ["h", "n"])
def test_resizing_the_window_refits_the_image_and_keeps_the_mode(page, open_audit, key):
    open_audit(CANDIDATES)
    page.press(f"g {key}")
    modes, width = get_modes(page), get_image_width(page)
    assert "true" in modes
    page.resize(PHONE_SIZE)
    page.wait_for_layout()
    assert get_modes(page) == modes
    assert get_image_width(page) < width


def test_corrected_and_drawn_boxes_survive_a_reload_and_are_applied(page, open_audit, tmp_path):
    open_audit(CANDIDATES, other_detections=[(0, DOG, 61, 10, 20, 20, 0.1), (0, SHARK, 60, 11, 20, 20, 0.2)])
    page.press("g z")
    page.wait_until_ready()
    page.drag([page.to_screen(80, 15), page.to_screen(95, 25)])  # the right edge
    page.drag([page.to_screen(60, 10), page.to_screen(50, -4)])  # a corner, past the border of the image
    page.press("c")
    assert page.get_values("#class-choices button", "value") == ["shark", "dog", "cat"]
    page.answer_dialog("")
    page.decide("1")
    assert page.get_selection() == "shark 90% corrected"
    page.press("n")
    page.drag([page.to_screen(170, 80), page.to_screen(120, 40)])
    page.press("d o Enter")
    page.wait_for("document.querySelector('#selected-status').textContent === 'drawn'")
    page.reload()

    path = page.save()
    assert main(["apply", str(tmp_path / "data"), str(path), "--out", str(tmp_path / "out")]) == 0
    table = open_data(tmp_path / "out").table
    assert table.labels.tolist() == [CAT, SHARK, DOG]
    np.testing.assert_allclose(table.boxes, [[10, 10, 40, 40], [50, 0, 95, 30], [120, 40, 170, 80]], atol=0.6)

    open_audit(CANDIDATES, name="other browser")
    page.load(path)
    assert page.get_counts() == (2, 0, 2)


def test_a_second_box_on_an_object_needs_a_choice(page, open_audit, tmp_path):
    open_audit([CANDIDATES[0], (0, DOG, 60, 10, 20, 20, 0.5)])
    page.press("g")
    page.decide("a")
    assert page.is_visible("#empty-state")
    page.set_filter("status", "duplicate")
    page.decide("a")
    assert "accepted box “cat” at IoU 1.00" in page.answer_dialog("cancel")
    page.decide("a")
    page.answer_dialog("replace")
    assert [entry[:2] for entry in summarize(page.save_decisions())] == [("accept", "dog"), ("reject", "cat")]
    page.press("u")
    page.decide("a")
    page.answer_dialog("keep")
    assert main(["apply", str(tmp_path / "data"), str(page.save()), "--out", str(tmp_path / "out")]) == 0
    assert open_data(tmp_path / "out").table.labels.tolist() == [CAT, CAT, DOG]


def test_a_decision_never_moves_to_a_decided_box_and_the_review_ends(page, open_audit):
    open_audit(CANDIDATES)
    page.press("g")
    page.decide("a a")
    page.press("Left Left")
    assert page.get_selection() == "cat 90% accepted"
    page.decide("r")
    assert page.get_selection() == "shark 30% undecided"
    page.decide("r")
    page.press("a r")
    assert (page.get_counts(), page.is_visible("#empty-state"), page.get_text("#empty-title")) == (
        (1, 2, 0),
        True,
        "Done",
    )


def test_the_page_fits_a_phone_and_works_by_touch(page, open_audit):
    page.resize(PHONE_SIZE)
    open_audit(CANDIDATES)

    def assert_controls_fit():
        boxes = np.array(page.get_rectangles("body > :not(dialog) :is(button, select, input, dd, dt)"))
        assert boxes.min() >= 0
        assert (boxes[:, 2:] <= PHONE_SIZE).all()

    def tap(selector, index=0):
        page.click(selector, index, pointer_type="touch")

    assert_controls_fit()
    tap(".open", 1)
    page.wait_until_ready()
    assert_controls_fit()
    page.drag([page.to_screen(140, 60), page.to_screen(150, 60), page.to_screen(160, 60)], pointer_type="touch")
    width = get_image_width(page)
    page.drag([(60, 200), (40, 200)], [(100, 200), (120, 200)], pointer_type="touch")
    assert get_image_width(page) == pytest.approx(2 * width, rel=0.05)
    tap("[data-action=showGrid]")
    tap(".crop", 2)
    page.wait_until_ready()
    tap("[data-action=commitScreen]")
    assert summarize(page.save_decisions()) == [
        ("accept", "cat", [60, 10, 20, 20]),
        ("accept", "dog", pytest.approx([100, 40, 60, 40], abs=1)),
        ("reject", "shark", [10, 50, 30, 30]),
    ]


def test_a_touch_drag_on_the_image_starts_no_browser_gesture(page, open_audit):
    """Chromium would start a fling, and drop the click of the next tap."""
    open_audit(CANDIDATES)
    page.click(".open", 1)
    page.wait_until_ready()
    event = "new Event('touchmove', {bubbles: true, cancelable: true})"
    assert not page.evaluate(f"document.getElementById('image').dispatchEvent({event})")


def test_the_box_lies_on_the_object_in_an_exif_rotated_image(page, open_audit, write_dataset):
    data, pixels, exif = write_dataset(["a.jpg"], labels=[]), np.zeros((100, 200, 3), np.uint8), Image.Exif()
    pixels[10:30, 60:80], exif[274] = (255, 0, 255), 6
    Image.fromarray(np.rot90(pixels)).save(data / "a.jpg", exif=exif, quality=95, subsampling=0)
    open_audit(CANDIDATES[:1], data)
    for selector in (".outline", ".selected"):
        page.wait_until_ready()
        rows, columns = np.nonzero(abs(np.array(page.take_screenshot(), int) - (255, 0, 255)).max(axis=2) < 100)
        actual = [columns.min(), rows.min(), columns.max(), rows.max()]
        assert page.get_rectangles(selector) == [pytest.approx(actual, abs=4)]
        page.press("g")

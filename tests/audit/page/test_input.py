"""Input that must not decide a box that the user has not seen."""

import numpy as np

from .review_page import select
from .samples import CANDIDATES, create_candidates


def test_keys_in_a_filter_are_not_shortcuts(page, open_audit):
    open_audit([*CANDIDATES, (0, 2, 100, 50, 30, 30, 0.2)])
    page.press("g")
    page.wait_until_ready()
    page.evaluate(f"{select('#class-filter')}.focus()")
    page.press("s h a r k")
    assert page.get_selection() == "shark 30% undecided"
    page.press("Left")
    assert (page.get_values("#class-filter", "value"), page.get_counts()) == (["shark"], (0, 0, 2))
    assert not page.get_values("dialog[open]")

    page.set_filter("class", "dog")
    page.press("Left")
    page.decide("a")
    assert [entry["category"] for entry in page.save_decisions()] == ["dog"]


def test_a_double_click_or_a_held_key_decides_once(page, open_audit, write_dataset):
    open_audit(create_candidates(np.linspace(0.99, 0.9, 200)), write_dataset(labels=[]))
    accepted_count = 0
    for action, key, step_size in (("commitScreen", "Enter", len(page.get_captions())), ("acceptSelected", "a", 1)):
        button = select(f"[data-action={action}]")
        page.wait_until_ready()
        page.click(f"[data-action={action}]", repeat_count=2)
        page.wait_until_ready()
        page.evaluate(f"{button}.dispatchEvent(new MouseEvent('click', {{bubbles: true, detail: 2}}))")  # a slow one
        page.dispatch_keydown(key=key, repeat=True)
        page.evaluate(f"{button}.focus()")
        is_default_allowed = page.dispatch_keydown(key="Enter", repeat=True)
        assert not is_default_allowed
        assert page.get_counts()[0] == accepted_count + step_size

        page.evaluate(f"[{button}.click(), {button}.click()]")  # the second comes before the next box is displayed
        accepted_count += 2 * step_size
        assert page.get_counts()[0] == accepted_count
        page.press("g")


def test_a_hidden_or_offscreen_box_is_shown_instead_of_decided(page, open_audit):
    open_audit(CANDIDATES)
    page.press("g h")
    assert not page.get_values(".box")
    page.decide("a")
    assert (page.get_counts(), len(page.get_values(".selected"))) == ((0, 0, 3), 1)
    page.press("h Right")
    assert len(page.get_values(".selected")) == 1
    page.press("Right")
    page.drag([(600, 200), (300, 200)])
    page.decide("a")
    assert page.get_counts() == (0, 0, 3)
    page.decide("a")
    assert page.get_counts() == (1, 0, 2)


def test_a_candidate_whose_image_does_not_load_is_not_decided(page, open_audit):
    directory = open_audit(CANDIDATES)
    page.press("g")
    (url,) = page.get_values("#image", "getAttribute('src')")
    page.press("g")
    (directory / url).unlink()
    page.open(directory.rename(directory.with_name("moved #1")))
    page.decide("Enter")
    assert page.get_counts() == (2, 0, 1)
    page.press("g")
    page.wait_for(f"!{select('#image-error')}.hidden")
    page.press("a")
    assert page.get_counts() == (2, 0, 1)


def test_shortcuts_follow_the_letter_or_else_the_position_of_a_key(page, open_audit):
    open_audit(CANDIDATES)
    page.press("g")
    # Russian A and R positions; the AZERTY letter q at the A position, and its letter a.
    for key, code, expected in [
        ("ф", "KeyA", (1, 0, 2)),
        ("к", "KeyR", (1, 1, 1)),
        ("q", "KeyA", (1, 1, 1)),
        ("a", "KeyQ", (2, 1, 0)),
    ]:
        page.wait_until_ready()
        page.dispatch_keydown(key=key, code=code)
        assert page.get_counts() == expected


def test_markup_in_names_stays_text(page, open_audit, write_dataset):
    classes = ("</script><script>alert(1)</script>", '=1+"1"&\'', "__proto__")
    file_names = ("<img src=x onerror=alert(1)>#%.png", "__proto__.png")
    open_audit(CANDIDATES, write_dataset(file_names, classes))
    assert page.get_values(".caption span") == list(classes)
    page.press("g")
    assert page.get_values("#selected-class, #file-name") == [classes[0], file_names[0]]
    page.press("g")
    page.decide("Enter")
    saved_names = [(entry["file_name"], entry["category"]) for entry in page.save_decisions()]
    assert saved_names == [(file_names[image], classes[label]) for image, label, *_ in CANDIDATES]

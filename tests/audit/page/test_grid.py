"""The crop grid, the filters and the progress display."""

import numpy as np

from .review_page import PHONE_SIZE, select
from .samples import CANDIDATES, CAT, DOG, SHARK, create_candidates, summarize


def test_a_screen_is_committed_and_undone_in_one_step(page, open_audit):
    open_audit(CANDIDATES)
    page.click(".crop", 1)
    assert page.get_text("#commit-label") == "Accept 2, reject 1"
    page.decide("Enter")
    assert (page.get_counts(), page.get_text("#empty-title"), page.is_visible("#empty-state")) == (
        (2, 1, 0),
        "Done",
        True,
    )
    page.press("u")
    assert page.get_counts() == (0, 0, 3)
    assert page.get_values(".crop", "ariaChecked") == ["true", "false", "true"]
    page.press("i Right Right Right Space")
    page.decide("Enter")
    page.press("u Shift+u")
    assert summarize(page.save_decisions()) == [
        ("accept", "dog", [100, 40, 40, 40]),
        ("accept", "shark", [10, 50, 30, 30]),
        ("reject", "cat", [60, 10, 20, 20]),
    ]


def test_crops_are_grouped_by_class_within_score_bands_and_filtered_by_the_displayed_score(page, open_audit):
    open_audit(create_candidates([0.9999, 0.996, 0.9899, 0.85, 0.58, 0.5, 0.004], [DOG, CAT]))
    assert page.get_captions() == ["dog 99%", "dog 98%", "cat 99%", "cat 85%", "dog 58%", "cat 50%", "dog <1%"]
    page.set_filter("score", 99)
    assert page.get_captions() == ["dog 99%", "cat 99%"]
    page.set_filter("score", 58)  # 0.58 * 100 is below 58 in floating point
    page.set_filter("class", "dog")
    assert page.get_captions() == ["dog 99%", "dog 98%", "dog 58%"]
    page.decide("Enter")
    assert page.get_text("#empty-title") == "Nothing to show"
    page.set_filter("status", "accepted")
    page.click(".crop", 0)
    page.decide("Enter")
    assert (page.get_counts(), page.get_text("#status-line")) == (
        (2, 1, 1),
        "Accepted 0, rejected 1, which reverses 1 decision.",
    )


def test_a_thousand_of_ten_thousand_candidates_are_seen_and_accepted_in_fifty_actions(page, open_audit, write_dataset):
    data = write_dataset([f"{index}.png" for index in range(50)], [f"class {index}" for index in range(80)], [])
    scores = np.concatenate([np.linspace(0.99, 0.8, 1000), np.linspace(0.3, 0.01, 9000)])
    page.resize(PHONE_SIZE)  # the fewest crops per screen
    open_audit(create_candidates(scores, range(80)), data)
    assert page.evaluate("document.querySelectorAll('*').length") < 1000
    # Counts the crops that are drawn and wholly inside the workspace when a key is pressed.
    page.evaluate(f"""addEventListener("keydown", () => {{
      const area = {select("main")}.getBoundingClientRect();
      window.seenCount = (window.seenCount ?? 0) + [...document.querySelectorAll("[data-crop=ready] canvas")]
        .map((canvas) => canvas.getBoundingClientRect())
        .filter((box) => box.top >= area.top && box.bottom <= area.bottom && box.right <= innerWidth && box.height > 40)
        .length;
    }}, true)""")
    action_count = 0
    while action_count < 50 and page.get_counts()[0] < 1000:
        page.decide("Enter")
        action_count += 1
    decisions = page.save_decisions()
    assert sum(entry["score"] >= 0.8 for entry in decisions) == 1000
    assert page.evaluate("seenCount") >= len(decisions) < 1024


def test_skipped_screens_stay_undecided_and_come_back(page, open_audit, write_dataset):
    open_audit(create_candidates(np.linspace(0.99, 0.6, 40)), write_dataset(labels=[]))
    first_screen = page.get_captions()
    page.click(".crop", 1)
    page.evaluate(f"{select('.tile:nth-child(4) .crop')}.dispatchEvent(new MouseEvent('click', {{shiftKey: true}}))")
    page.press("PageDown PageUp")
    assert page.get_values(".tile", "dataset.tick")[:5] == ["on", "off", "off", "off", "on"]
    assert page.get_captions() == first_screen
    page.press("PageDown")
    page.decide("Enter")
    assert page.get_counts() == (40 - len(first_screen), 0, len(first_screen))
    assert page.get_captions() == first_screen
    page.press("+ +")
    assert 0 < len(page.get_captions()) < len(first_screen)


def test_progress_follows_the_decisions_and_suggests_stopping(page, open_audit, write_dataset):
    open_audit(create_candidates([0.5] * 200), write_dataset(labels=[]))
    assert page.get_text("#expected-count") == "≈ 100"
    assert "probability" in page.get_text("#advice")
    screen_size = len(page.get_captions())
    page.decide("Enter")
    assert page.get_text("#accept-rate") == "100%"
    # Twice the predicted number was accepted, so nearly all the others are expected to be right.
    assert 0.95 * (200 - screen_size) < int(page.get_text("#expected-count")[2:]) <= 200 - screen_size
    while (rejected_count := page.get_counts()[1]) < 100:
        assert rejected_count > 80 or page.get_text("#advice").startswith("Continue")
        page.press("i")
        page.decide("Enter")
    assert page.get_values("#accept-rate, #accept-rate-label") == ["of last 100 accepted", "0%"]
    assert page.get_text("#advice").startswith("You can stop")
    page.press("?")
    assert "not the detector's confidence" in page.answer_dialog("close")


def test_rejections_in_one_class_do_not_suggest_stopping_for_another(page, open_audit, write_dataset):
    open_audit(create_candidates([0.5] * 200, [CAT, DOG]), write_dataset(labels=[]))
    while page.get_counts()[1] < 40:
        page.press("i")
        page.decide("Enter")
    assert page.get_text("#advice").startswith("Continue: about 50 of the best 100")
    page.set_filter("class", "cat")
    assert page.get_text("#advice").startswith("You can stop")


def test_the_grid_accepts_one_box_per_object(page, open_audit):
    same_box, shifted_box = (0, DOG, 60, 10, 20, 20, 0.85), (0, CAT, 63, 10, 20, 20, 0.8)
    on_label = (0, SHARK, 10, 10, 30, 30, 0.8)
    open_audit([CANDIDATES[0], same_box, shifted_box, on_label])
    assert page.get_captions() == ["cat 90%", "cat 80%", "dog 85%"]
    assert page.get_values(".tile", "dataset.tick") == ["on", "locked", "locked"]
    page.click(".crop", 0)
    assert page.get_values(".tile", "dataset.tick") == ["off", "locked", "on"]
    page.decide("Enter")
    assert page.get_counts() == (1, 1, 0)
    page.set_filter("status", "duplicate")
    assert page.get_captions() == ["cat 80%", "shark 80%"]
    page.decide("Enter")
    assert page.get_counts() == (1, 1, 0)


def test_a_crop_changes_its_class_or_opens_its_image_and_the_screen_stays(page, open_audit):
    open_audit(CANDIDATES)
    page.wait_until_ready()
    page.click(".caption", 0)
    page.press("s h Enter")  # this Enter must not also commit the screen
    page.wait_for(f"{select('.badge')}.textContent")
    page.click(".open", 1)
    assert page.get_selection() == "dog 60% undecided"
    page.decide("r")
    assert page.get_captions() == ["shark 90%", "dog 60%", "shark 30%"]
    assert page.get_values(".badge") == ["corrected", "rejected", ""]
    page.decide("Enter")
    assert page.get_counts() == (2, 1, 0)

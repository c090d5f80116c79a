"""Decisions across reloads, tabs, later audits and files."""

import json

from mmpu.annotations.sources import open_data
from mmpu.cli import main

from .review_page import ReviewPage, select
from .samples import CANDIDATES, CAT, DOG, SHARK, summarize

CAT_ENTRY = {"file_name": "a.png", "bbox": [60, 10, 20, 20], "category": "cat", "score": 0.9, "decision": "accept"}
DOG_ENTRY = {"file_name": "b.png", "bbox": [100, 40, 40, 40], "category": "dog", "score": 0.6, "decision": "reject"}


def write_decisions(path, decisions, format_version=1):
    path.write_text(json.dumps({"format_version": format_version, "decisions": decisions}))
    return path


def test_a_reload_keeps_the_filters_position_ticks_and_undo_and_a_decision_can_be_cleared(page, open_audit):
    open_audit(CANDIDATES)
    page.click(".crop", 2)
    page.set_filter("score", 20)
    page.press("g")
    page.decide("a r")
    page.press("Left")
    page.reload()
    assert (page.get_selection(), page.get_text("#score-output")) == ("dog 60% rejected", "20%")
    page.press("u")
    assert (page.get_selection(), page.get_counts()) == ("dog 60% undecided", (1, 0, 2))
    page.press("Left Delete g")
    assert page.get_counts() == (0, 0, 3)
    assert page.get_values(".crop", "ariaChecked") == ["true", "true", "false"]


def test_an_applied_box_that_was_tightened_by_hand_is_not_added_again(page, open_audit, tmp_path):
    open_audit([(0, CAT, 60, 10, 60, 60, 0.9)])
    page.decide("Enter")
    assert main(["apply", str(tmp_path / "data"), str(page.save()), "--out", str(tmp_path / "second")]) == 0
    content = json.loads((tmp_path / "second/labels.json").read_text())
    content["annotations"][-1]["bbox"] = [70, 20, 30, 30]  # IoU 0.25 with the accepted box
    (tmp_path / "second/labels.json").write_text(json.dumps(content))

    open_audit(CANDIDATES[1:2], tmp_path / "second")
    assert "not saved again: 1." in page.answer_dialog("close")
    page.decide("Enter")
    assert summarize(page.save_decisions()) == [("accept", "dog", [100, 40, 40, 40])]
    page.set_filter("status", "earlier")
    assert page.get_values(".badge") == ["in the labels"]


def test_a_later_audit_lists_earlier_decisions_and_replaces_none(page, open_audit):
    open_audit(CANDIDATES)
    page.press("g")
    page.decide("a r r")
    similar_dog, tighter_shark = (1, DOG, 101, 40, 40, 40, 0.6), (1, SHARK, 10, 50, 30, 20, 0.3)
    open_audit([(0, CAT, 61, 11, 20, 20, 0.9), (0, CAT, 62, 12, 20, 20, 0.8), similar_dog, tighter_shark])
    assert "not in the labels yet: 1." in page.answer_dialog("keep")
    assert page.get_captions() == ["shark 30%"]
    page.set_filter("status", "duplicate")
    page.press("g Right")
    page.decide("r")
    assert summarize(page.save_decisions()) == [
        ("accept", "cat", [60, 10, 20, 20]),
        ("reject", "cat", [62, 12, 20, 20]),
        ("reject", "dog", [100, 40, 40, 40]),
        ("reject", "shark", [10, 50, 30, 30]),
    ]

    open_audit([tighter_shark])  # a.png has no candidate any more
    page.answer_dialog("show")
    page.wait_until_ready()
    assert sorted(page.get_values("[data-crop=ready] .badge")) == ["accepted", "rejected", "rejected", "rejected"]
    open_audit([similar_dog])
    page.answer_dialog("withdraw")
    assert {entry["decision"] for entry in page.save_decisions()} == {"reject"}


def test_an_older_file_replaces_decisions_only_on_request(page, open_audit, tmp_path):
    open_audit(CANDIDATES)
    page.press("g")
    page.decide("r")
    path = write_decisions(tmp_path / "old.json", [CAT_ENTRY, DOG_ENTRY, CAT_ENTRY | {"file_name": "unknown.png"}])
    text = page.load(path)
    assert "on this page: 1 (a.png)" in text
    assert "image or class: 1 (unknown.png)" in text
    assert page.get_counts() == (0, 2, 1)
    page.load(path, "replace")
    saved_path = page.save()
    assert json.loads(saved_path.read_text()) == {"format_version": 2, "decisions": [CAT_ENTRY, DOG_ENTRY]}
    assert main(["apply", str(tmp_path / "data"), str(saved_path), "--out", str(tmp_path / "out")]) == 0
    assert open_data(tmp_path / "out").table.boxes.tolist() == [[10, 10, 40, 40], [60, 10, 80, 30]]
    page.press("u")
    assert page.get_counts() == (0, 2, 1)
    assert page.save().name != saved_path.name  # a browser would rename a second file of the same name


def test_an_invalid_file_changes_nothing(page, open_audit, tmp_path):
    open_audit(CANDIDATES)
    for decisions, format_version, expected in [
        ([CAT_ENTRY], 3, "format_version is 3; expected 1 or 2"),
        ([CAT_ENTRY, DOG_ENTRY | {"bbox": [1, 1, 0, 5]}], 2, "decisions[1] has no valid bbox"),
        ([CAT_ENTRY, CAT_ENTRY | {"decision": "reject"}], 1, "decisions[1] contradicts"),
        (None, 1, 'no "decisions" list'),
    ]:
        assert expected in page.load(write_decisions(tmp_path / "a.json", decisions, format_version), "close")
    assert page.get_counts() == (0, 0, 3)


def test_decisions_that_version_1_stored_in_the_browser_are_kept(page, open_audit):
    audit_id = json.loads((open_audit(CANDIDATES) / "audit.json").read_text())["id"]
    for entry in (CAT_ENTRY, DOG_ENTRY, CAT_ENTRY | {"file_name": "unknown.png"}):
        identity = json.dumps([entry["file_name"], entry["category"], entry["bbox"]], separators=(",", ":"))
        page.evaluate(f"localStorage.setItem({f'mmpu/1/{audit_id}/{identity}'!r}, {json.dumps(entry)!r})")
    open_audit(CANDIDATES[:2])
    assert "not saved: 1 (unknown.png)" in page.answer_dialog("close")
    assert page.save_decisions() == [CAT_ENTRY, DOG_ENTRY]


def test_full_storage_is_announced_and_the_decisions_can_be_saved(page, open_audit):
    open_audit(CANDIDATES)
    page.evaluate("void (Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); })")
    page.decide("Enter")
    assert "not storing your decisions" in page.answer_dialog("close")
    assert len(page.save_decisions()) == 3


def test_two_tabs_share_decisions_and_undo_spares_the_other_tabs(page, open_audit):
    directory = open_audit(CANDIDATES)
    page.decide("Enter")
    other_tab = ReviewPage(page.session, page.download_directory)
    try:
        other_tab.open(directory)
        other_tab.set_filter("status", "accepted")
        other_tab.click(".crop", 0)
        other_tab.decide("Enter")
    finally:
        other_tab.send_command("browsingContext.close")
        page.send_command("browsingContext.activate")
    page.wait_for(f"{select('#rejected-count')}.textContent === '1'")
    page.press("u")
    assert page.get_counts() == (0, 1, 2)
    assert "Kept 1 that another tab changed" in page.get_text("#status-line")

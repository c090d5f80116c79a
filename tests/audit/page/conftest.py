"""One browser and one tab per session. Each test has its own audit, and so its own keys in the browser's storage."""

import json

import numpy as np
import pytest
from PIL import Image

from mmpu.annotations.sources import open_data
from mmpu.audit.output import AuditOutput
from mmpu.audit.ranking import Audit
from mmpu.scoring import Detections

from .bidi import launch_browser
from .review_page import DESKTOP_SIZE, ReviewPage

REPORT_VIOLATIONS = """() => {
  addEventListener("securitypolicyviolation", (event) => console.error(`Blocked ${event.blockedURI}`));
  addEventListener("unhandledrejection", (event) => console.error(String(event.reason)));
}"""


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser_page(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with launch_browser(request.param, tmp_path_factory.mktemp(request.param)) as session:
        behavior = {"type": "allowed", "destinationFolder": str(downloads)}
        session.send_command("browser.setDownloadBehavior", downloadBehavior=behavior)
        session.send_command("session.subscribe", events=["log.entryAdded", "browsingContext.userPromptOpened"])
        session.send_command("script.addPreloadScript", functionDeclaration=REPORT_VIOLATIONS)
        yield ReviewPage(session, downloads)


@pytest.fixture
def page(browser_page):
    """The tab. A script error, a native dialog or a request to the network fails the test."""
    browser_page.resize(DESKTOP_SIZE)
    browser_page.session.events.clear()
    yield browser_page
    browser_page.evaluate("0")  # receives the pending events
    assert not [event["params"].get("text", event) for event in browser_page.session.events]


@pytest.fixture
def write_dataset(tmp_path):
    """Write a COCO directory of gray 200 x 100 images. `labels` holds (image, class, x, y, width, height)."""

    def write(file_names=("a.png", "b.png"), classes=("cat", "dog", "shark"), labels=((0, 0, 10, 10, 30, 30),)):
        directory = tmp_path / "data"
        directory.mkdir(exist_ok=True)
        for file_name in file_names:
            Image.new("RGB", (200, 100), (90, 90, 90)).save(directory / file_name)
        content = {
            "images": [{"id": i, "file_name": name, "width": 200, "height": 100} for i, name in enumerate(file_names)],
            "categories": [{"id": index + 1, "name": name} for index, name in enumerate(classes)],
            "annotations": [
                {"id": index, "image_id": image, "category_id": label + 1, "bbox": bbox}
                for index, (image, label, *bbox) in enumerate(labels)
            ],
        }
        (directory / "labels.json").write_text(json.dumps(content))
        return directory

    return write


def to_detections(rows):
    rows = np.array(rows, float).reshape(-1, 7)
    return Detections(rows[:, 0], np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]), rows[:, 1], rows[:, 6])


@pytest.fixture
def open_audit(page, write_dataset, tmp_path):
    """Write an audit with exactly the given rows of (image, class, x, y, width, height, score), and open its page."""

    def write_and_open(candidates, data=None, other_detections=(), name="audit"):
        source = open_data(data or write_dataset())
        output = AuditOutput.prepare_output(tmp_path / name, source.table, source.path)
        detections = to_detections([*candidates, *other_detections])
        output.write(source, Audit(to_detections(candidates), []), "model", detections)
        page.open(output.path)
        return output.path

    return write_and_open

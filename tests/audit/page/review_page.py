"""A page object for the review page. It acts through real key and pointer events, and reads only the DOM."""

import base64
import io
import json
import re

from PIL import Image

from .bidi import wait_until

DESKTOP_SIZE, PHONE_SIZE = (1000, 640), (360, 640)
KEY_VALUES = {
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Control": "\ue009",
    "Escape": "\ue00c",
    "Space": " ",
    "PageUp": "\ue00e",
    "PageDown": "\ue00f",
    "End": "\ue010",
    "Left": "\ue012",
    "Up": "\ue013",
    "Right": "\ue014",
    "Down": "\ue015",
    "Delete": "\ue017",
}
POLL_SCRIPT = """new Promise((resolve, reject) => {
  const deadline = Date.now() + 30000;
  const poll = () => (%s) ? resolve(true) : Date.now() > deadline ? reject(new Error("timeout")) : setTimeout(poll, 20);
  poll();
})"""


def select(selector):
    return f"document.querySelector({json.dumps(selector)})"


class ReviewPage:
    def __init__(self, session, download_directory):
        self.session, self.download_directory = session, download_directory
        self.context = session.send_command("browsingContext.create", type="tab")["context"]
        self.size = None
        self.resize(DESKTOP_SIZE)

    def send_command(self, method, **parameters):
        return self.session.send_command(method, context=self.context, **parameters)

    def resize(self, size):
        if size != self.size:
            self.send_command("browsingContext.setViewport", viewport={"width": size[0], "height": size[1]})
        self.size = size

    def open(self, directory):
        self.send_command("browsingContext.navigate", url=(directory / "index.html").as_uri(), wait="complete")

    def reload(self):
        self.send_command("browsingContext.reload", wait="complete")

    def evaluate_remote(self, expression):
        response = self.session.send_command(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True
        )
        assert response["type"] == "success", (expression, response["exceptionDetails"]["text"])
        return response["result"]

    def evaluate(self, expression):
        script = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        return json.loads(self.evaluate_remote(script)["value"])

    def wait_for(self, condition):
        self.evaluate(POLL_SCRIPT % condition)

    def wait_until_ready(self):
        """Wait until the page lets the user decide what it displays."""
        self.wait_for(select('footer .accept[aria-disabled="false"]'))

    def wait_for_layout(self):
        """Wait for two frames, by which time every pending ResizeObserver callback has run."""
        self.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")

    def get_values(self, selector, attribute="textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.{attribute})")

    def get_text(self, selector):
        (text,) = self.get_values(selector)
        return text

    def get_rectangles(self, selector):
        """Return [left, top, right, bottom] of each matching element."""
        rectangles = self.get_values(selector, "getBoundingClientRect()")
        return [[rectangle[side] for side in ("left", "top", "right", "bottom")] for rectangle in rectangles]

    def is_visible(self, selector):
        return self.evaluate(f"{select(selector)}.checkVisibility()")

    def get_counts(self):
        """Return the displayed numbers of accepted, rejected and undecided boxes."""
        texts = self.get_values("#accepted-count, #rejected-count, #undecided-count")
        return tuple(int(text.replace(",", "")) for text in texts)

    def get_captions(self):
        return self.get_values(".tile .crop", "ariaLabel")

    def get_selection(self):
        """Return the selected box's class, score and status."""
        return " ".join(filter(None, self.get_values("aside h2 span")))

    def press(self, keys):
        """Press space-separated keys or chords, such as "Right Shift+u"."""
        actions = []
        for chord in keys.split():
            values = [KEY_VALUES.get(key, key) for key in re.split(r"(?<=.)\+", chord)]
            actions += [{"type": "keyDown", "value": value} for value in values]
            actions += [{"type": "keyUp", "value": value} for value in reversed(values)]
        self.send_command("input.performActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def decide(self, keys):
        """Press each key once the page is ready for a decision."""
        for key in keys.split():
            self.wait_until_ready()
            self.press(key)

    def dispatch_keydown(self, **properties):
        """Dispatch a synthetic event, for the properties that WebDriver cannot set."""
        options = json.dumps(properties | {"bubbles": True, "cancelable": True})
        return self.evaluate(f"document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {options}))")

    def drag(self, *paths, pointer_type="mouse", repeat_count=1):
        """Press, move and release one pointer along each path of (x, y) points, simultaneously."""
        sources = []
        for index, path in enumerate(paths):
            start, *moves = ({"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0} for x, y in path)
            stroke = [{"type": "pointerDown", "button": 0}, *moves, {"type": "pointerUp", "button": 0}]
            source = {"type": "pointer", "id": f"{pointer_type}{index}", "parameters": {"pointerType": pointer_type}}
            sources.append(source | {"actions": [start, *stroke * repeat_count]})
        self.send_command("input.performActions", actions=sources)
        self.send_command("input.releaseActions")  # the next click is not part of a double click

    def get_centre(self, selector, index=0):
        left, top, right, bottom = [box for box in self.get_rectangles(selector) if box[2] > box[0]][index]
        return (left + right) / 2, (top + bottom) / 2

    def click(self, selector, index=0, **options):
        self.drag([self.get_centre(selector, index)], **options)

    def to_screen(self, x, y, image_width=200):
        """Convert a point on the displayed image to viewport coordinates."""
        ((left, top, right, _),) = self.get_rectangles("#image")
        scale = (right - left) / image_width
        return left + x * scale, top + y * scale

    def set_filter(self, name, value):
        """Set a filter as a pointer does. WebDriver cannot reach the native popup of a select element."""
        self.evaluate(f"""((control) => {{
          control.dispatchEvent(new PointerEvent("pointerdown", {{bubbles: true}}));
          control.focus();
          control.value = {json.dumps(value)};
          for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, {{bubbles: true}}));
        }})({select(f"#{name}-filter")})""")

    def answer_dialog(self, value):
        """Click the button `value` of the open dialog, and return the dialog's text."""
        self.wait_for(select("dialog[open]"))
        text = self.get_text("dialog[open]")
        self.evaluate(f"""void (window.dialogClosed = new Promise((resolve) =>
          {select("dialog[open]")}.addEventListener("close", () => setTimeout(resolve), {{once: true}})))""")
        self.click(f'dialog[open] button[value="{value}"]')
        self.evaluate("dialogClosed")
        return text

    def save(self):
        """Save the decisions, and return the path of the file that the displayed command names."""
        for path in self.download_directory.iterdir():
            path.unlink()
        self.press("Control+s")
        file_name = re.search(r"mmpu apply DATA (\S+) --out", self.answer_dialog("close"))[1]
        path = self.download_directory / file_name
        wait_until(lambda: path.exists() and path.read_bytes().endswith(b"]}\n"), path)
        return path

    def save_decisions(self):
        return json.loads(self.save().read_bytes())["decisions"]

    def load(self, path, answer="add"):
        """Load a decisions file, and return the text of the page's dialog."""
        element = {"sharedId": self.evaluate_remote(select("#file-input"))["sharedId"]}
        self.send_command("input.setFiles", element=element, files=[str(path)])
        return self.answer_dialog(answer)

    def take_screenshot(self):
        content = base64.b64decode(self.send_command("browsingContext.captureScreenshot")["data"])
        return Image.open(io.BytesIO(content)).convert("RGB")

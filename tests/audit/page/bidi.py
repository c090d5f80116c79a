"""A WebDriver BiDi client. Unlike Playwright it drives stock Firefox, and unlike Selenium needs no geckodriver."""

import itertools
import json
import os
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager

from websockets.sync.client import connect

from .browsers import require_program

TIMEOUT_SECONDS = 120
CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.download.alwaysOpenPanel": False,
    "browser.safebrowsing.downloads.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "ui.prefersReducedMotion": 1,
    "layout.frame_rate": 20,  # software rendering is most of the tests' processor time
}


class Session:
    def __init__(self, socket):
        self.socket, self.command_ids, self.events = socket, itertools.count(), []

    def send_command(self, method, **parameters):
        command_id = next(self.command_ids)
        self.socket.send(json.dumps({"id": command_id, "method": method, "params": parameters}))
        while (message := json.loads(self.socket.recv(TIMEOUT_SECONDS))).get("id") != command_id:
            self.events.append(message)
        if message["type"] == "error":
            raise RuntimeError(f"{method}: {message['error']}: {message['message']}")
        return message["result"]


def wait_until(get_value, description):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := get_value()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Timed out waiting for {description}")
        time.sleep(0.05)
    return value


@contextmanager
def launch_browser(name, directory):
    """Start headless "chromium" or "firefox" with its profile in `directory`, and yield its `Session`."""
    profile, log_path = directory / "profile", directory / "browser.log"
    profile.mkdir()
    if name == "firefox":
        lines = (f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in FIREFOX_PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        command = [require_program("MMPU_FIREFOX"), "--headless", "--no-remote", "--profile", profile]
        command += ["--remote-debugging-port", "0"]
        port_pattern, capabilities = r"listening on ws://127\.0\.0\.1:(\d+)", {}
    else:
        flags = [*CHROMIUM_FLAGS, f"--user-data-dir={profile}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")  # Chromium does not start as root without it
        command, port_pattern = [require_program("MMPU_CHROMEDRIVER"), "--port=0"], r"successfully on port (\d+)"
        capabilities = {"goog:chromeOptions": {"binary": require_program("MMPU_CHROMIUM"), "args": flags}}
    with ExitStack() as stack:
        log = stack.enter_context(log_path.open("w"))
        process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        stack.callback(process.terminate)

        def find_port():
            assert process.poll() is None, log_path.read_text()
            return re.search(port_pattern, log_path.read_text())

        url = f"ws://127.0.0.1:{wait_until(find_port, f'{name} to start')[1]}/session"
        socket = connect(url, proxy=None, max_size=None, ping_interval=None, open_timeout=TIMEOUT_SECONDS)
        session = Session(stack.enter_context(socket))
        session.send_command("session.new", capabilities={"alwaysMatch": capabilities})
        stack.callback(session.send_command, "browser.close")
        yield session

"""Drives Debian's Chromium, as a user of the web page would."""

import os
import shutil
import time

from e2e.harness import ENVIRONMENT, PATIENCE
from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common import utils
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

WIDE, NARROW = 1280, 360
# Charts are drawn in the frame after their panel has loaded.
SETTLED = """
    const done = arguments[0];
    requestAnimationFrame(() => requestAnimationFrame(() => done(
        !!document.querySelector("main > *") && !document.querySelector("[aria-busy]"))));
"""


class LoopbackService(Service):
    """Selenium's own asks for "localhost", which a bare root cannot resolve."""

    @property
    def service_url(self):
        return f"http://127.0.0.1:{self.port}"

    def is_connectable(self):
        return utils.is_connectable(self.port, "127.0.0.1")


class Browser:
    """Each action returns once the page has stopped loading."""

    def __init__(self, folder):
        driver = shutil.which("chromedriver")
        if not driver:
            raise AssertionError("chromedriver is missing; run contrib/setup test")
        options = webdriver.ChromeOptions()
        options.add_argument("--headless")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # Chromium has none for root
        options.add_argument("--remote-debugging-pipe")  # the port would be on "localhost"
        options.add_argument("--disable-dev-shm-usage")
        options.add_argument("--disable-gpu")
        options.add_argument("--disable-ipc-flooding-protection")  # or it ignores rapid links
        options.add_argument(f"--user-data-dir={folder / 'profile'}")
        # Chromium's own services stay off the network.
        for service in "background-networking", "component-update", "sync", "quic":
            options.add_argument(f"--disable-{service}")
        options.add_argument("--no-proxy-server")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.ignore_local_proxy_environment_variables()
        for name in os.environ.keys() - ENVIRONMENT.keys():
            if name.lower().endswith("_proxy"):
                del os.environ[name]  # Selenium stops its driver through urllib
        self.driver = webdriver.Chrome(options=options, service=LoopbackService(driver))
        self.driver.set_script_timeout(PATIENCE)
        self.downloads = folder / "downloads"
        self.devtools(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads)
        )

    def quit(self):
        self.driver.quit()

    def devtools(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def emulate(self, width=WIDE, scheme="light", height=900):
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        features = [
            {"name": "prefers-color-scheme", "value": scheme},
            {"name": "prefers-reduced-motion", "value": "reduce"},  # fewer frames to draw
        ]
        self.devtools("Emulation.setEmulatedMedia", features=features)

    def wait(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                if value := condition():
                    return value
            except (NoSuchElementException, StaleElementReferenceException):
                pass
            time.sleep(0.02)
        raise AssertionError(f"gave up waiting for {what}; the page says:\n{self.text('body')}")

    def settle(self):
        self.wait(lambda: self.driver.execute_async_script(SETTLED), "the page to load")

    def expect(self, text, within="main"):
        self.wait(lambda: text in self.text(within), repr(text))
        self.settle()

    def open(self, url):
        self.driver.get(url)
        self.settle()

    def reload(self):
        self.driver.refresh()
        self.settle()

    def back(self):
        self.driver.back()
        self.settle()

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        source = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.script(source, selector)

    def values(self, selector):
        source = "return [...document.querySelectorAll(arguments[0])].map((e) => e.value)"
        return self.script(source, selector)

    def text(self, selector="main"):
        return "\n".join(self.texts(selector))

    def rows(self, within="main"):
        rows = self.texts(f"{within} tbody tr")
        return [[cell.strip() for cell in row.split("\t")] for row in rows]

    def figures(self):
        return dict(zip(self.texts(".figures dt"), self.texts(".figures dt + dd"), strict=True))

    def control(self, label, within="body"):
        """The first link or button with this text."""
        source = """
            return [...document.querySelectorAll(`${arguments[1]} :is(a, button)`)]
                .find((element) => element.innerText.trim() === arguments[0])"""
        return self.wait(lambda: self.script(source, label, within), f"the control {label!r}")

    def click(self, label, within="body"):
        self.control(label, within).click()
        self.settle()

    def choose(self, label, option):
        Select(self.find(f'select[data-key="{label}"]')).select_by_visible_text(option)
        self.settle()

    @property
    def focused(self):
        return self.driver.switch_to.active_element

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def enter(self, text):
        """Pastes it, which is much quicker than typing, and presses Enter."""
        self.devtools("Input.insertText", text=text)
        self.press(Keys.ENTER)

    def fill(self, label, text):
        """Replaces the text in the box of this name."""
        self.find(f'[aria-label="{label}"]').send_keys(Keys.CONTROL, "a")
        self.enter(text)

    def pick(self, path):
        self.find("[type=file]").send_keys(str(path))
        self.expect(f"{path.name}, as it was")

    def saved(self, name):
        """Takes a download's content."""
        path = self.downloads / name
        # Chromium reserves the name with an empty file.
        self.wait(lambda: path.exists() and path.stat().st_size, f"the download {name}")
        content = path.read_bytes()
        path.unlink()
        return content

    def complaints(self):
        """Script errors and breaches of the policy since the last call."""
        entries = self.driver.get_log("browser")
        return [
            e["message"] for e in entries if e["level"] == "SEVERE" and e["source"] != "network"
        ]

"""What the tests of the web page share. Importing it starts Chromium, and simulates a fleet."""

import atexit
import json
import shlex
import shutil
import tempfile
import unittest
import urllib.parse
from pathlib import Path

from daemon.web.browser import Browser
from e2e.harness import Daemon, simulate
from selenium.webdriver.common.keys import Keys

BUILD = "demo/one:14"
HOSTILE_METHOD = "<img/src=x>"
TEXT_FILE = "boot-image-profile.txt"
OVERFLOWING = """
    return [...document.querySelectorAll("html, .table")]
        .filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.innerText.slice(0, 60))"""

folder = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, folder, ignore_errors=True)
jars, profiles = simulate(folder / "fleet", "--devices=8", "--packages=6", "--methods=6000")
browser = Browser(folder)
atexit.register(browser.quit)


def number(text):
    return int(text.replace(",", ""))


class PageTest(unittest.TestCase):
    """Each class has its own daemon. A test starts signed in as a reader, and must log no error."""

    @classmethod
    def setUpClass(cls):
        cls.daemon = Daemon(folder / cls.__name__).start()
        cls.addClassCleanup(cls.daemon.stop)
        cls.tokens = {role: cls.daemon.token(role, role) for role in ("read", "admin", "submit")}
        cls.origin = f"http://127.0.0.1:{cls.daemon.port}"

    def setUp(self):
        browser.emulate()
        self.visit("")
        if "token read · read" not in browser.text("header"):
            self.sign_in(self.tokens["read"])

    def tearDown(self):
        self.assertEqual(browser.complaints(), [])

    @classmethod
    def add_fleet(cls, build=BUILD, uploads=profiles):
        cls.daemon.client("build", "add", build, *jars)
        cls.submit(build, uploads)

    @classmethod
    def submit(cls, build, uploads, *words):
        cls.daemon.client("submit", "--build", build, "--device-from-name", *words, *uploads)

    @classmethod
    def merge(cls, **options):
        options = {"build": BUILD, "boot_image_merge": True, "force_merge": True} | options
        body = json.dumps({key: value for key, value in options.items() if value is not None})
        answer = cls.daemon.request("POST", "/v1/merges", body.encode())
        assert answer.status == 200, answer.body
        return cls.newest()["id"]

    @classmethod
    def newest(cls):
        return cls.daemon.request("GET", "/v1/results").json["results"][0]

    def current(self, job):
        query = {"build": BUILD, "boot_image_merge": 1, "job": job}
        return self.daemon.request("GET", "/v1/result", **query).json.get("id")

    def file_of(self, result, name=TEXT_FILE):
        return self.daemon.request("GET", "/v1/result/file", id=result, name=name).body

    def lines_of(self, result):
        return self.file_of(result).decode().splitlines()

    def methods_in(self, result):
        return [line for line in self.lines_of(result) if "->" in line]

    def run_the_command(self, *more):
        """Returns the report of the merge that the page offers to copy."""
        words = shlex.split(browser.texts(".command code")[0])
        return self.daemon.json(*words[1:], *more, cwd="/")

    def visit(self, view, **query):
        browser.open(f"{self.origin}/#/{view}?{urllib.parse.urlencode(query)}")

    def sign_in(self, token, expected="Sign out"):
        if "Sign out" in browser.text("header"):
            browser.click("Sign out")
        browser.enter(token)
        browser.expect(expected, "body")

    def assert_shown_as_text(self, text=HOSTILE_METHOD):
        self.assertIn(text, browser.text())
        self.assertEqual(browser.texts("main :is(img, script, .notice.bad)"), [])
        self.assertEqual(browser.script(OVERFLOWING), [])

    def confirm(self, verb, outcome):
        browser.click(verb)
        browser.click(verb, "dialog")
        browser.expect(outcome, "body")

    def tab_to(self, label):
        for _ in range(40):
            browser.press(Keys.TAB)
            if browser.focused.accessible_name.startswith(label):
                return
        self.fail(f"Tab does not reach {label}")

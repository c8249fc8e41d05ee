"""The web page, in Chromium, against a daemon that holds a small simulated fleet."""

import hashlib
import json
import shlex
import struct
import unittest
import zipfile
import zlib

from daemon.web.browser import NARROW, WIDE
from daemon.web.page import (
    BUILD,
    HOSTILE_METHOD,
    OVERFLOWING,
    TEXT_FILE,
    PageTest,
    browser,
    folder,
    jars,
    number,
    profiles,
)
from e2e import aot, recordings
from e2e.harness import simulate
from selenium.webdriver.common.keys import Keys

HOSTILE = "<img src=x onerror=alert(1)>\"'&#?%41 </script>$(x)"


def with_hostile_method(jar, name):
    """The jar's dex file, with the end of a method's name replaced."""
    dex = zipfile.ZipFile(jar).read("classes.dex")
    renamed = name[: -len(HOSTILE_METHOD)] + HOSTILE_METHOD
    rest = dex[32:].replace(f"{name}\0".encode(), f"{renamed}\0".encode())
    signed = hashlib.sha1(rest).digest() + rest
    return dex[:8] + struct.pack("<I", zlib.adler32(signed)) + signed


class EmptyDaemon(PageTest):
    def test_the_browser_refuses_text_as_markup(self):
        self.assertIn("TrustedHTML", browser.script(MARKUP_ATTEMPT))
        self.assertTrue(browser.complaints())

    def test_empty_views_say_what_to_do(self):
        for cure in "fleetprof submit", "fleetprof merge", "No uploads", "Nothing needs attention":
            self.assertIn(cure, browser.text())
        for view, query, cure in (
            ("results", {}, "fleetprof merge"),
            ("devices", {}, "fleetprof submit"),
            ("refusals", {}, "No upload has been refused"),
            ("build", {"build": "none"}, "Choose one from the overview"),
            ("result", {"id": 9}, "There is no result 9"),
            ("result", {"id": "x"}, "Check what you entered"),
            ("diff", {}, "List the results"),
            ("nowhere", {}, "Start again"),
        ):
            self.visit(view, **query)
            self.assertIn(cure, browser.text())

    def test_signing_in_needs_a_token_that_may_read(self):
        self.visit("results")
        self.sign_in("fp_0", "unknown or revoked")
        self.sign_in("é", "not a token")
        self.sign_in(self.tokens["submit"], "role read or admin")
        self.sign_in(self.daemon.token("brief", "read"), "token brief · read")
        self.assertEqual(browser.text("h1"), "Results")
        browser.reload()
        self.assertEqual(browser.text("h1"), "Results")
        self.assertEqual(browser.script("return localStorage['fleetprof-token']"), None)

        self.daemon.request("DELETE", "/v1/tokens", name="brief")
        browser.click("Devices")
        browser.expect("You were signed out")
        self.assertEqual(browser.script("return sessionStorage.length"), 0)

    def test_staying_signed_in_lasts_until_signing_out(self):
        browser.click("Sign out")
        browser.press(self.tokens["read"], Keys.TAB, Keys.SPACE, Keys.TAB, Keys.ENTER)
        browser.expect("Overview")
        browser.script("sessionStorage.clear()")
        browser.reload()
        browser.click("Sign out")
        browser.reload()
        self.assertEqual(browser.text("h1"), "Sign in")

    def test_waiting_and_failing_show_and_a_retry_recovers(self):
        browser.devtools("Fetch.enable", patterns=[{"urlPattern": "*/v1/results*"}])
        browser.control("Results").click()
        browser.wait(lambda: "Loading results" in browser.text(), "the loading state")
        browser.devtools("Fetch.disable")
        browser.expect("No results yet")

        self.daemon.stop()
        try:
            browser.click("Devices")
            self.assertIn("Check that fleetprofd is running", browser.text("[role=alert]"))
        finally:
            self.daemon.start("--listen", self.origin.removeprefix("http://"))
        browser.click("Try again")
        self.assertIn("No devices yet", browser.text())

    def test_the_theme_follows_the_system_until_chosen(self):
        def is_dark():
            colour = browser.script("return getComputedStyle(document.body).backgroundColor")
            return int(colour.removeprefix("rgb(").split(",")[0]) < 128

        self.assertFalse(is_dark())
        browser.emulate(scheme="dark")
        self.assertTrue(is_dark())
        browser.click("Theme: auto")
        browser.reload()
        self.assertFalse(is_dark())
        browser.click("Theme: light")
        browser.click("Theme: dark")

    def test_treemap_boxes_fill_their_frame_in_proportion(self):
        sizes = [[5], [1] * 50, [10**6, 1, 1], [n * n for n in range(200, 0, -1)]]
        layouts = browser.driver.execute_async_script(SQUARIFY, sizes)
        for wanted, boxes in zip(sizes, layouts, strict=True):
            for i, (size, (left, top, right, bottom)) in enumerate(zip(wanted, boxes, strict=True)):
                self.assertAlmostEqual((right - left) * (bottom - top) / 240000, size / sum(wanted))
                self.assertLess(max(-left, -top, right - 800, bottom - 300), 1e-6)
                for other in boxes[:i]:
                    gaps = other[0] - right, other[1] - bottom, left - other[2], top - other[3]
                    self.assertGreater(max(gaps), -1e-6)


MARKUP_ATTEMPT = """
    try { document.createElement("p").innerHTML = "<b>"; }
    catch (error) { return error.message; }"""
SQUARIFY = """
    import("./web/lib/treemap.js").then(({squarify}) => arguments[1](arguments[0].map((sizes) =>
        squarify(sizes, 800, 300).map((b) => [b.x, b.y, b.x + b.width, b.y + b.height]))));"""


class Fleet(PageTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.add_fleet()
        cls.usual = cls.merge()
        cls.strict = cls.merge(method_threshold=30)

    def test_the_overview_counts_what_has_arrived(self):
        self.assertEqual(browser.figures()["Devices"], "8")
        browser.wait(lambda: browser.reload() or "8 accepted" in browser.text(), "the uploads")
        self.assertTrue(browser.texts(".chart rect"))
        self.assertIn(["manual", BUILD, "boot image", "published"], [r[:4] for r in browser.rows()])
        browser.choose("Last", "30 days")
        self.assertIn("8 accepted, 0 refused. A bar is a day", browser.text())

    def test_the_keyboard_leads_down_the_treemap_to_a_reason(self):
        self.tab_to(BUILD)
        browser.press(Keys.ENTER)
        self.assertIn(f"{len(self.methods_in(self.usual)):,} methods", browser.text(".summary"))
        for depth in range(1, 5):
            self.assertEqual(len(browser.texts(".trail > *")), depth)
            links = browser.script("return [...document.querySelectorAll('td a')].map(a => a.href)")
            self.tab_to("Size by")
            browser.press(Keys.TAB, *[Keys.ARROW_RIGHT] * (depth == 1))
            self.assertEqual(browser.focused.get_attribute("href"), links[depth == 1])
            browser.press(Keys.ENTER)
        descriptor = browser.texts(".facts code")[0]
        self.assertTrue(any(line.endswith(descriptor) for line in self.lines_of(self.usual)))
        self.assertEqual(browser.text("h2 .badge"), "in")
        browser.driver.back()
        browser.expect("Explain this class")

    def test_a_jar_shows_its_java_packages(self):
        self.visit("selection", build=BUILD)
        inner = browser.find("a.inner")
        package, size = inner.get_attribute("title").split(": ")
        inner.click()
        browser.expect(f"{size} of dex code", ".summary")
        self.assertEqual(browser.texts(".trail > *")[2], package)

    def test_a_slider_gives_the_figures_command_and_job_of_its_threshold(self):
        self.visit("thresholds", build=BUILD)
        self.assertEqual(browser.values(".exact"), ["", "10", "10", "5", "10"])
        self.tab_to("Method threshold")
        browser.press(*[Keys.ARROW_RIGHT] * 20)
        expected = len(self.methods_in(self.strict))
        self.assertLess(expected, len(self.methods_in(self.usual)))
        for _ in "moved", "reloaded":
            self.assertEqual(number(browser.figures()["Methods"]), expected)
            command, job = browser.texts(".command code")
            self.assertEqual(json.loads(job)["method_threshold"], 30)
            browser.reload()
        self.daemon.client(*shlex.split(command)[1:], "--job=copied", "--out", folder / "copied")
        self.assertEqual((folder / "copied" / TEXT_FILE).read_bytes(), self.file_of(self.strict))

        browser.click("Selection")
        self.assertIn(f"{expected:,} methods", browser.text(".summary"))
        browser.click("Reset thresholds")
        self.assertIn(f"{len(self.methods_in(self.usual)):,} methods", browser.text(".summary"))

    def test_a_file_that_no_threshold_moves_has_no_sliders(self):
        self.visit("thresholds", build=BUILD)
        browser.choose("File", "art-profile")
        self.assertIn("--jars services.jar", browser.text(".notice.warn"))
        self.assertNotIn("Method threshold", browser.text())
        browser.choose("File", TEXT_FILE)
        self.assertIn("Method threshold", browser.text())

    def test_search_explains_a_name_by_the_figures_of_a_result(self):
        dropped = min(set(self.methods_in(self.usual)) - set(self.methods_in(self.strict)))
        descriptor = dropped.lstrip("HSP")
        self.visit("search", build=BUILD, result=self.strict)
        browser.enter(descriptor)
        self.assertEqual([row[-1] for row in browser.rows()], ["out below threshold"])
        browser.press(Keys.TAB, Keys.TAB, Keys.ENTER)
        self.assertIn(descriptor, browser.saved("votes.csv").decode())
        browser.press(Keys.TAB, Keys.ENTER)
        self.assertIn("The threshold is 30%", browser.text())
        self.assertEqual(browser.text("h2 .badge"), "out")

        browser.click("← Search")
        browser.press(Keys.END, "x", Keys.ENTER)
        self.assertIn("The nearest names", browser.text(".empty"))

        self.visit("search", build=BUILD, result=self.strict, text=descriptor, only="in")
        browser.click("Export CSV")
        self.assertEqual(browser.saved("votes.csv").count(b"\n"), 1)

    def test_a_list_keeps_its_page_and_its_focus(self):
        self.visit("search", build=BUILD)
        first = browser.rows()
        browser.click("Next")
        second = browser.rows()
        self.assertNotEqual(first, second)
        self.assertEqual(browser.focused.text, "Next")
        browser.reload()
        self.assertEqual(browser.rows(), second)
        self.visit("devices", devices_offset=999)
        self.assertEqual(len(browser.rows()), 8)
        browser.press("/", "0003")
        browser.wait(lambda: len(browser.rows()) == 1, "the filter")

    def test_convergence_ends_at_the_whole_fleet(self):
        self.visit("convergence", build=BUILD)
        rows = browser.rows()
        self.assertEqual((rows[-1][0], rows[-1][3]), ("8", "100.0%"))
        self.assertEqual(len(browser.texts(".chart circle")), 3 * len(rows) - 1)

    def test_a_result_has_its_files_and_its_diff(self):
        browser.click("Results")
        browser.click(f"Result {self.strict}")
        browser.find(f'[data-key="save {TEXT_FILE}"]').click()
        self.assertEqual(browser.saved(TEXT_FILE), self.file_of(self.strict))

        browser.click("See what changed")
        removed = len(self.methods_in(self.usual)) - len(self.methods_in(self.strict))
        self.assertEqual(browser.figures()["Methods"], f"+0 −{removed:,}")
        package = browser.texts("td button")[0]
        browser.click(package)
        for line in browser.texts("td a code"):
            self.assertIn(line, self.lines_of(self.usual))
            self.assertIn(f"L{package.replace('.', '/')}/", line)
        browser.click("Save as Markdown")
        self.assertIn(package, browser.saved(f"diff-{self.strict}.md").decode())

        mine = folder / "mine.txt"
        mine.write_text("\n".join(self.methods_in(self.strict)[3:]))
        browser.choose("Compare with", "a file of mine")
        browser.find("[type=file]").send_keys(str(mine))
        browser.expect("+3 −0")

    def test_every_view_fits_a_narrow_window_and_names_its_controls(self):
        browser.emulate(NARROW)
        name = self.methods_in(self.usual)[0].lstrip("HSP")
        for view, query in all_views(BUILD, self.strict, name):
            with self.subTest(view):
                self.visit(view, **query)
                self.assertEqual(browser.text(".notice.bad"), "")
                self.assertEqual(browser.script(OVERFLOWING), [])
                tree = browser.devtools("Accessibility.getFullAXTree")["nodes"]
                controls = [n for n in tree if n.get("role", {}).get("value") in CONTROL_ROLES]
                self.assertTrue(all(control["name"]["value"] for control in controls))
        loaded = browser.script("return performance.getEntriesByType('resource').map(e => e.name)")
        self.assertEqual({url[: len(self.origin)] for url in loaded}, {self.origin})


CONTROL_ROLES = {"button", "combobox", "image", "link", "searchbox", "slider"}


def all_views(build, result, name):
    tabs = "selection", "thresholds", "search", "packages", "convergence", "mismatches"
    return [
        ("", {}),
        *((view, {"build": build}) for view in (*tabs, "devices", "results")),
        ("why", {"build": build, "name": name}),
        ("result", {"id": result}),
        ("diff", {"to": result}),
    ]


class Admin(PageTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.add_fleet()

    def test_only_an_admin_releases_a_held_result(self):
        held = self.merge(job="gated", min_devices=99)
        browser.reload()
        browser.click(f"Open result {held}")
        self.assertIn("sign in with an admin's token", browser.text())
        self.assertNotIn("Release", browser.texts("button"))

        self.sign_in(self.tokens["admin"])
        browser.click("Release")
        browser.press(Keys.ESCAPE)
        self.assertIsNone(self.current("gated"))
        self.confirm("Release", "current")
        self.assertEqual(self.current("gated"), held)

    def test_a_hold_shows_after_a_later_run_until_it_is_rejected(self):
        published = self.merge(job="doubted")
        held = self.merge(job="doubted", min_devices=99)
        self.merge(job="doubted", force_merge=False)
        browser.reload()
        browser.expect("still held")
        self.sign_in(self.tokens["admin"])
        self.visit("result", id=held)
        self.confirm("Reject", "Results")
        results = self.daemon.json("results", "--job=doubted")["results"]
        self.assertEqual([result["id"] for result in results], [published])

    def test_a_result_that_replaced_the_reviewed_one_is_not_released(self):
        self.sign_in(self.tokens["admin"])
        self.visit("result", id=self.merge(job="raced", min_devices=99))
        browser.click("Release")
        agree = browser.control("Release", "dialog")
        self.merge(job="raced", min_devices=99, method_threshold=50)
        agree.click()
        browser.expect("is now the held one", "dialog")
        self.assertIsNone(self.current("raced"))
        browser.click("Close")
        browser.click("See the job's results")
        self.assertEqual([row[1] for row in browser.rows()], ["held"])

    def test_a_pin_makes_an_older_result_current(self):
        older, newer = self.merge(), self.merge(method_threshold=50)
        self.sign_in(self.tokens["admin"])
        self.visit("result", id=older)
        self.confirm("Pin", "Unpin")
        self.assertEqual(self.current("manual"), older)
        self.confirm("Unpin", "Pin")
        self.assertEqual(self.current("manual"), newer)

    def test_an_app_has_its_own_stream_and_slider(self):
        apks, uploads = simulate(folder / "app", "--app")
        self.daemon.client("submit", "--build=a", "--package=p", "--device-from-name", *uploads)
        self.visit("thresholds", build="a")
        self.assertIn("fleetprof build add --package p a", browser.text(".empty"))
        self.assertEqual(browser.texts(".tabs a"), [])
        self.daemon.client("build", "add", "elsewhere", "--package=p", *apks)
        self.daemon.upload(profiles[0].read_bytes(), build="a")
        browser.reload()
        browser.choose("Stream", "p")
        browser.click("Thresholds")
        browser.find("[name=min_device_share]").send_keys(Keys.END)
        browser.expect("--package p --min-device-share 100")


class OtherKinds(PageTest):
    """Their names are hostile too, and their window narrow."""

    def setUp(self):
        super().setUp()
        browser.emulate(NARROW)

    def test_a_mono_stream_leads_from_its_slider_to_a_released_result(self):
        common = aot.numbered(range(5))
        rare = aot.Method(aot.Type("Rare", "Rare.Type"), HOSTILE_METHOD)
        for device, methods in ("one", common), ("two", [*common, rare]):
            self.daemon.upload(aot.profile(methods), device, "m", package="app")
        stream = {"build": "m", "package": "app", "format": "aprof", "boot_image_merge": None}
        self.merge(**stream)
        held = self.merge(**stream, min_device_share=60, min_devices=3)

        browser.reload()
        browser.click("Mono: app")
        self.assertEqual(browser.figures(), {"Methods": "6"})
        browser.find("[name=min_device_share]").send_keys(Keys.END)
        browser.expect("--min-device-share 100")
        self.assertEqual(browser.figures(), {"Methods": "5"})
        browser.click("Search")
        browser.choose("Verdict", "only out")
        self.assertEqual(len(browser.rows()), 1)
        self.assert_shown_as_text()

        self.sign_in(self.tokens["admin"])
        self.visit("result", id=held)
        self.confirm("Release", "current")
        browser.find('[data-key="save profile.aotprofile"]').click()
        self.assertCountEqual(aot.parse(browser.saved("profile.aotprofile"))[0], common)
        browser.click("See what changed")
        self.assertEqual(browser.figures(), {"Methods": "+0 −1"})
        browser.click(browser.texts("td a code")[0])
        self.assert_shown_as_text()
        self.assertIn("1 of 2 votes (50.0%). The threshold is 60%", browser.text())
        browser.click("Thresholds")
        self.assertEqual(browser.text(".readout"), "5 methods")
        self.assertEqual(browser.values(".exact"), ["60"])

    def test_recordings_are_ranked_and_set_beside_the_selection(self):
        self.add_fleet()
        found = self.daemon.json("search", "--build", BUILD, "--only=out", "--limit=1000", "(")
        missed = found["items"][0]["java_name"].split("(")[0]
        hostile = f"a.B.{HOSTILE_METHOD}"
        for app, stack, weight in (HOSTILE, (missed, hostile), 3), ("p", (hostile,), 1):
            report = recordings.report([recordings.Sample(stack, weight * 10**6)], app)
            self.assertEqual(self.daemon.upload(report, app, BUILD).status, 200)

        self.visit("build", build=BUILD)
        browser.click("Time")
        self.assertEqual(browser.figures()["In other code"], "25.0%")
        self.assertEqual(browser.rows()[0][1], "75.0%")
        browser.click(missed)
        self.assert_shown_as_text("3.00\u00a0ms (75.0%) in 1 sample")

        browser.choose("Stream", "simpleperf")
        self.assertEqual(
            [row[:2] for row in browser.rows()], [[missed, "75.0%"], [hostile, "25.0%"]]
        )
        browser.choose("Rank by", "inclusive")
        self.assertEqual(browser.rows()[0], [hostile, "100.0%", "4.00\u00a0ms"])
        browser.choose("Package", "p")
        browser.reload()
        self.assertEqual(browser.rows(), [[hostile, "100.0%", "1.00\u00a0ms"]])
        self.assert_shown_as_text(HOSTILE)
        self.visit("result", id=self.merge(format="simpleperf", boot_image_merge=None))
        self.assert_shown_as_text("weights.txt")


class Strangers(PageTest):
    def test_names_stay_text_in_every_view(self):
        self.add_fleet()
        lines = self.lines_of(self.merge(jars=[jars[0].name]))
        methods = [line.lstrip("HSP") for line in lines if "->" in line]
        method, name = max(((m, m.split("->")[1].split("(")[0]) for m in methods), key=by_name)
        method = method.replace(name, name[: -len(HOSTILE_METHOD)] + HOSTILE_METHOD)
        dex = with_hostile_method(jars[0], name)
        self.daemon.request("POST", "/v1/builds/jars", dex, build=HOSTILE, name="<img src=x>.dex")
        query = {"build": HOSTILE, "package": HOSTILE, "label": f"k={HOSTILE}", "boot": 1}
        for device in HOSTILE, "x" * 255:
            answer = self.daemon.upload(
                f"HSP{method.split('->')[0]}->**(**)**".encode(), device, **query
            )
            self.assertEqual(answer.status, 200, answer.body)
        self.daemon.upload(b"pro\0<img", HOSTILE, HOSTILE)
        self.daemon.upload(profiles[0].read_bytes(), "stale", HOSTILE)
        self.merge(build=HOSTILE, job=HOSTILE, min_matched_percent=0)
        result = self.merge(build=HOSTILE, job=HOSTILE, min_devices=9, min_matched_percent=0)

        self.sign_in(self.daemon.token(HOSTILE, "admin"))
        self.assertIn(HOSTILE, browser.text("header"))
        for width in NARROW, WIDE:
            browser.emulate(width)
            for view, query in all_views(HOSTILE, result, method):
                with self.subTest(view=view, width=width):
                    self.visit(view, **query)
                    self.assert_shown_as_text(HOSTILE)

        browser.wait(lambda: self.visit("refusals") or browser.reload() or browser.rows(), "a row")
        self.assertEqual(browser.rows()[0][:2], [HOSTILE, HOSTILE])
        self.visit("mismatches", build=HOSTILE)
        self.assertEqual([row[0] for row in browser.rows()], ["stale"])

        self.visit("")
        browser.click(HOSTILE)
        for _ in range(4):
            browser.find("a.tile").send_keys(Keys.ENTER)
            browser.settle()
        self.assertIn(HOSTILE_METHOD, browser.text("h2"))
        browser.click("Thresholds")
        self.assertIn(HOSTILE, shlex.split(browser.texts(".command code")[0]))
        self.visit("results", build=HOSTILE, job="none")
        self.assertIn(HOSTILE, shlex.split(browser.text(".command code")))
        self.visit("build", build="a\u202eb")
        self.assertEqual(browser.text("h1"), "a\\u202eb")


def by_name(pair):
    return len(pair[1]), pair


if __name__ == "__main__":
    unittest.main()

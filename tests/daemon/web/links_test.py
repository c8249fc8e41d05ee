"""No link of the web page leads to a dead end, and Back returns to where the user was."""

import re
import unittest
import urllib.parse

from daemon.web.page import BUILD, TEXT_FILE, PageTest, browser, folder, jars, profiles
from e2e import aot, recordings
from e2e.harness import simulate, wait_for
from e2e.merging import bare_profile

DEAD_END = re.compile(
    r"nothing to show|no such|No results yet|no common|NaN|undefined|\bnull\b|\[object"
)
# Each link, and where the menu of files would lead.
TARGETS = """
    const files = [...document.querySelectorAll("select[data-key=File] option:not(:checked)")];
    return [...document.querySelectorAll("a[href^='#']")].map((a) => a.hash).concat(
        location.hash.includes("file=") ? []
            : files.map((file) => `${location.hash}&file=${encodeURIComponent(file.value)}`))"""
ALL_VIEWS = """
    import("./web/views.js").then(({VIEWS, TABS}) =>
        arguments[0]([...VIEWS, ...TABS].map((view) => view.path)))"""
PLACE_IN_CODE = {"name", "text", "jar", "java_package", "class"}


def sort_of(address):
    """Links that differ only in which method, class or jar they name are of one sort."""
    path, _, query = address.partition("?")
    pairs = urllib.parse.parse_qsl(query)
    return path, frozenset(key if key in PLACE_IN_CODE else (key, value) for key, value in pairs)


class Everything(PageTest):
    """A daemon with each kind of stream, and each outcome of a merge."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.add_fleet()
        cls.add_boot_results()
        cls.add_other_kinds()
        cls.add_troubles()

    @classmethod
    def add_boot_results(cls):
        cls.plain = cls.merge(job="grown")
        outputs = [{"name": "art", "jars": ["core-*"]}, {"name": "rest", "skip_jars": ["core-*"]}]
        cls.named = cls.merge(job="grown", outputs=outputs, method_threshold=20)
        cls.merge(job="gated")
        cls.held = cls.merge(job="gated", preloaded_class_threshold=90, max_shrinkage=5)
        cls.daemon.client("build", "add", "next", *jars)
        cls.pooled = cls.merge(build="next", also_build=[BUILD])
        cls.submit("no jars", profiles[:2])
        cls.merge(build="no jars")
        cls.nameless = cls.merge(build="no jars")

    @classmethod
    def add_other_kinds(cls):
        apks, uploads = simulate(folder / "app", "--app")
        for app in "timed", "untimed":
            cls.daemon.client("build", "add", "apps", "--package", app, *apks)
            cls.submit("apps", uploads, "--package", app)
        cls.submit("no jars", uploads, "--package=unregistered")
        found = cls.daemon.json("search", "--build=apps", "--package=timed", "--limit=1000", "(")
        cls.rare = found["items"][-1]["java_name"].split("(")[0]
        report = recordings.report([recordings.Sample((cls.rare,), 10**6)], "timed")
        cls.daemon.upload(report, "d", "apps")
        for device in range(1, 3):
            cls.daemon.upload(aot.profile(aot.numbered(range(device))), device, "apps", package="m")

        of_apps = {"build": "apps", "boot_image_merge": None}
        for share in 0, 100:
            cls.merge(**of_apps, package="timed", min_device_share=share)
            cls.merge(**of_apps, package="m", format="aprof", min_device_share=share)
        cls.merge(**of_apps, format="simpleperf")

    @classmethod
    def add_troubles(cls):
        cls.daemon.client("pin", cls.plain)
        cls.daemon.client("device", "set-aside", profiles[-1].stem)
        cls.daemon.upload(b"pro\0", "refused", BUILD)
        job = {"every": "24h", "build": "no jars", "boot_image_merge": True}
        jobs = [
            job | {"name": "failing", "margin": 1},
            job | {"name": "empty", "label": ["no=such"]},
            job | {"name": "bare", "label": ["no=such"], "min_devices": 1},
            job | {"name": "lost", "build": "gone"},
        ]
        cls.daemon.reload({"jobs": jobs})
        wait_for(
            lambda: all(job["next_run"] for job in cls.daemon.json("jobs")["schedules"]), "the jobs"
        )

    def test_every_link_leads_somewhere(self):
        waiting, seen, views = ["#/?jobs_offset=10", "#/"], set(), set()
        while waiting:
            address = waiting.pop()
            browser.script("location.hash = arguments[0]", address)
            browser.settle()
            with self.subTest(address):
                self.assertEqual(browser.text(".notice.bad"), "")
                self.assertNotRegex(browser.text(), DEAD_END)
            views.add(sort_of(browser.script("return location.hash"))[0].removeprefix("#/"))
            for target in browser.script(TARGETS):
                if (sort := self.coarse_sort_of(target)) not in seen:
                    seen.add(sort)
                    waiting.append(target)
        self.assertEqual(views - {"build"}, set(browser.driver.execute_async_script(ALL_VIEWS)))

    @staticmethod
    def coarse_sort_of(address):
        """The levels of the treemap are alike for all results and files of a build."""
        path, members = sort_of(address)
        if "jar" in members:
            members = {m for m in members if m in PLACE_IN_CODE or m[0] == "build"}
        return path, frozenset(members)

    def test_a_result_offers_only_what_it_can_show(self):
        self.visit("result", id=self.pooled)
        browser.click("Explore its selection")
        self.assertIn(f"{len(self.methods_in(self.pooled)):,} methods", browser.text(".summary"))
        self.assertEqual(
            browser.texts(".tabs a"), ["Selection", "Thresholds", "Search", "Packages"]
        )
        self.visit("result", id=self.nameless)
        self.assertEqual(browser.texts("a.button"), [])

    def test_a_diff_opens_the_file_that_matters(self):
        self.visit("diff", to=self.held)
        self.assertIn(f"to preloaded-classes of result {self.held}", browser.text())
        browser.choose("File", "the one that fits")
        self.assertIn(f"Nothing differs in {TEXT_FILE}", browser.text())
        self.visit("diff", to=self.named)
        self.assertIn(f"of result {self.plain} to rest/{TEXT_FILE}", browser.text())

    def test_a_failed_job_says_why(self):
        browser.reload()
        browser.click("failing")
        self.assertIn("has no registered jars", browser.text(".notice"))

    def test_an_app_has_its_recordings_beside_its_code(self):
        self.visit("build", build="apps", kind="regular", package="timed", min_device_share=100)
        browser.click("Time")
        self.assertEqual(browser.figures()["Missed"], "100.0%")
        browser.click(self.rare)
        self.assertIn("1.00\u00a0ms (100.0%) in 1 sample", browser.text())
        browser.choose("Stream", "untimed")
        self.assertNotIn("Time", browser.texts(".tabs a"))

    def test_an_address_opens_its_own_view_or_says_why_not(self):
        self.visit("top", build="apps")
        self.assertEqual(browser.rows()[0][0], self.rare)
        self.visit("top", build=BUILD)
        self.assertIn("no such stream for “Top methods”", browser.text())
        self.visit("convergence", result=self.plain)
        self.assertIn("“Convergence” has nothing to show", browser.text())
        for bad in "abc", "", "-1", "101", "1e1", "NaN":
            self.visit("thresholds", build=BUILD, method_threshold=bad)
            self.assertIn(f"The address has “{bad}” for the method threshold", browser.text())
        browser.click("Reset thresholds")
        self.assertEqual(browser.values(".exact")[1], "10")

    def test_back_keeps_the_local_file_the_filter_and_the_place(self):
        mine = folder / "mine.txt"
        mine.write_text("\n".join(self.lines_of(self.plain)[::2]))
        self.visit("diff", to=self.plain, **{"from": ""})
        browser.pick(mine)
        browser.find(".card:has(button.link) summary").click()
        browser.click(browser.texts("td button")[0])
        browser.click("Next")
        line = browser.find("tr:last-child a:has(code)")
        browser.script("arguments[0].scrollIntoView()", line)
        before = browser.script(PLACE)
        self.assertGreater(before[0], 0)
        line.click()
        browser.expect("Who used it")
        self.assertEqual(browser.script("return scrollY"), 0)
        browser.back()
        browser.wait(lambda: browser.script(PLACE) == before, "the same place")
        browser.click("Forget it")

    def test_back_keeps_a_filter_that_was_just_typed(self):
        self.visit("devices")
        browser.script(TYPE_AND_LEAVE, "0003")
        browser.expect("Result 1")
        browser.back()
        browser.expect("device-0003")
        self.assertEqual(len(browser.rows(".card:has([type=search])")), 1)


PLACE = """return [scrollY, document.querySelector("main").innerText.replace(/as it was.*/, "")]"""
TYPE_AND_LEAVE = """
    const box = document.querySelector("[type=search]");
    box.value = arguments[0];
    box.dispatchEvent(new Event("input"));
    location.hash = "#/results";"""


class Mismatched(PageTest):
    def test_a_build_whose_samples_match_no_jar_leads_to_them_and_to_its_hold(self):
        self.daemon.client("build", "add", BUILD, *jars)
        self.daemon.upload(bare_profile("016", [("okhttp.jar:android", 1, [1], [])]), "d", BUILD)
        self.daemon.client("merge", "--build", BUILD, "--boot-image-merge", status=1)
        self.visit("thresholds", build=BUILD)
        browser.click("See the mismatches")
        self.assertEqual(len(browser.rows()), 1)
        browser.click("results")
        self.assertRegex(browser.text(".notice"), "the job manual .* ended as held")


if __name__ == "__main__":
    unittest.main()

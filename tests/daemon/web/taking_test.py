"""What a user takes away from the web page is what it showed."""

import csv
import io
import json
import re
import unittest

from daemon.web.page import BUILD, TEXT_FILE, PageTest, browser, folder, number, profiles
from e2e import aot
from e2e.harness import wait_for
from selenium.webdriver.common.keys import Keys

MOVE = """
    for (const [option, value] of arguments[0]) {
        const slider = document.querySelector(`[name=${option}]`);
        slider.value = value;
        slider.dispatchEvent(new Event("input"));
    }"""


def counts_on_page():
    figures = browser.figures()
    return [number(figures[label]) for label in ("Methods", "Classes", "Preloaded classes")]


def counts_in(report, output=""):
    files = {file["name"]: file for file in report["files"]}
    profile = files[output + TEXT_FILE]
    return [profile["methods"], profile["classes"], files[f"{output}preloaded-classes"]["classes"]]


class Publishing(PageTest):
    def tuned_result(self, build, *more):
        """It has a margin, a special package and a denylist that is gone. Then more is uploaded."""
        self.add_fleet(build, profiles[:5])
        earlier = self.merge(build=build, job="tuned", method_threshold=5)
        denylist = folder / "denylist"
        denylist.write_bytes(b"\n".join(self.file_of(earlier, "preloaded-classes").split()[:40]))
        self.options = [
            *("--build", build, "--boot-image-merge", "--method-threshold=30", "--margin=4"),
            *("--special-package=com.android.systemui:1", "--job=tuned", *more),
        ]
        self.daemon.client("merge", *self.options, f"--preloaded-classes-denylist={denylist}")
        denylist.unlink()
        self.submit(build, profiles[5:])
        self.visit("result", id=self.newest()["id"])
        browser.click("Explore its selection")
        browser.click("Thresholds")

    def test_the_command_for_a_result_gives_its_counts_after_new_uploads(self):
        outputs = json.dumps([{"name": "small", "class_threshold": 50}, {"name": "large"}])
        for output, more in ("", []), ("small/", [f"--outputs={outputs}"]):
            with self.subTest(output):
                self.tuned_result(f"command {output}", *more)
                browser.fill("Exact method threshold", "20")
                for _ in "first", "with nothing changed":
                    report = self.run_the_command()
                    self.assertEqual((report["outcome"], report["devices"]), ("published", 5))
                    self.assertEqual(counts_in(report, output), counts_on_page())

    def test_the_live_samples_keep_a_results_options(self):
        self.tuned_result("live")
        kept = counts_on_page()
        browser.click("Use the live samples")
        self.assertNotEqual(counts_on_page(), kept)
        report = self.run_the_command()
        self.assertEqual((counts_in(report), report["devices"]), (counts_on_page(), 8))
        self.assertEqual(report["options"]["special_package"], ["com.android.systemui:1"])
        self.assertEqual(report["options"]["preloaded_classes_denylist"]["name"], "denylist")
        browser.click("Selection")
        self.assertIn(f"{counts_in(report)[0]:,} methods", browser.text(".summary"))

    def test_an_admin_publishes_a_results_selection_to_its_job(self):
        self.tuned_result("button")
        self.assertNotIn("Publish", browser.texts("button"))
        self.sign_in(self.tokens["admin"])
        browser.fill("Exact budget", "1,500")
        shown = counts_on_page()
        browser.click("Publish")
        browser.expect("1,500 methods", "dialog")
        browser.press("tuned")
        browser.click("Publish", "dialog")
        browser.expect("See what changed")
        made = self.newest()
        self.assertEqual(browser.text("h1"), f"Result {made['id']}")
        self.assertEqual((made["job"], made["current"], made["devices"]), ("tuned", True, 5))
        self.assertEqual([made["methods"], made["classes"]], shown[:2])

    def test_publishing_to_a_scheduled_job_says_that_its_gates_do_not_apply(self):
        self.add_fleet("gated", profiles[:2])
        job = {"name": "nightly", "every": "24h", "build": "gated", "boot_image_merge": True}
        self.daemon.reload({"jobs": [job]})
        self.addCleanup(self.daemon.reload, {})
        self.sign_in(self.tokens["admin"])
        self.visit("thresholds", build="gated")
        browser.click("Publish")
        browser.control("Cancel")
        self.assertEqual(browser.texts("dialog .notice"), [])
        browser.press("nightly")
        self.assertIn("none of its options, outputs or gates", browser.text("dialog .notice"))
        browser.click("Cancel")

    def test_every_file_that_publishing_changes_is_shown_first(self):
        outputs = [{"name": "core", "jars": ["core-*"]}, {"name": "rest", "skip_jars": ["core-*"]}]
        self.add_fleet("split", profiles[:3])
        self.sign_in(self.tokens["admin"])
        for options, shown, other in [
            ({"outputs": outputs}, f"core/{TEXT_FILE}", f"rest/{TEXT_FILE}"),
            ({}, "art-profile", TEXT_FILE),
        ]:
            with self.subTest(shown):
                result = self.merge(build="split", job="split", **options)
                before = self.file_of(result, other).count(b"->")
                self.visit("thresholds", result=result, file=shown, budget_methods=100)
                [row] = browser.rows(".perishable:has(.command)")
                self.assertEqual(row[:2], [other, f"100 (−{before - 100:,})"])
                browser.click("Publish")
                browser.control("Cancel")
                self.assertEqual(browser.rows("dialog"), [row])
                browser.click("Publish", "dialog")
                browser.expect("See what changed")
                self.assertEqual(self.file_of(self.newest()["id"], other).count(b"->"), 100)

    def test_tuning_a_scheduled_jobs_result_offers_that_jobs_replacement(self):
        self.add_fleet("daily-1", profiles[:2])
        job = {"name": "daily", "every": "12h", "build": "daily-*", "boot_image_merge": True}
        job["max_shrinkage"] = 10
        self.daemon.reload({"jobs": [job]})
        self.addCleanup(self.daemon.reload, {})
        wait_for(lambda: self.daemon.json("results", "--job=daily")["total"], "the job")
        for source in "result", "from_result":
            self.visit("thresholds", **{source: self.newest()["id"]}, method_threshold=11)
            offered = json.loads(browser.texts(".command code")[1])
            self.assertEqual(offered, offered | job | {"method_threshold": 11})
            self.assertIn("in the place of the job daily", browser.text())
            self.assertRegex(browser.text(), "as the job manual. For .* add --job daily")

    def test_a_results_other_budgets_show_and_can_be_removed(self):
        self.tuned_result("bytes", "--budget-bytes=40kB")
        browser.fill("Exact budget", "1500")
        browser.fill("Exact method threshold", "0")
        self.assertLess(counts_on_page()[0], 1500)
        self.assertIn("a budget of 40.0\u00a0kB of dex code", browser.text(".notice.plain"))
        browser.click("Remove it")
        self.assertEqual(counts_on_page()[0], 1500)
        self.assertEqual(counts_in(self.run_the_command()), counts_on_page())

    def test_publishing_the_live_samples_counts_them_again_first(self):
        self.add_fleet("moving", profiles[:5])
        self.sign_in(self.tokens["admin"])
        self.visit("thresholds", build="moving")
        self.submit("moving", profiles[5:])
        browser.click("Publish")
        browser.expect("have changed since the page counted", "dialog")
        promised = number(re.search(r"gets ([\d,]+) methods", browser.text("dialog"))[1])
        browser.click("Publish", "dialog")
        browser.expect("See what changed")
        self.assertEqual(number(browser.figures()["Methods"]), promised)
        self.assertNotIn("have changed", browser.text())


class Figures(PageTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.add_fleet()
        cls.large = cls.merge(method_threshold=0)
        cls.small = cls.merge(method_threshold=40)

    def what_if(self, **options):
        body = json.dumps({"build": BUILD} | options).encode()
        answer = self.daemon.request("POST", "/v1/query/what-if", body).json
        return [answer["methods"], answer["classes"], answer["preloaded_classes"]]

    def test_no_earlier_figure_or_command_shows_while_sliders_move(self):
        self.visit("thresholds", build=BUILD)
        browser.devtools("Fetch.enable", patterns=[{"urlPattern": "*/what-if*"}])
        try:
            browser.script(MOVE, [["method_threshold", 30]])
            self.assertEqual(counts_on_page(), self.what_if(method_threshold=30))
            browser.script(MOVE, [["class_threshold", value] for value in range(61)])
            self.assertEqual(set(browser.figures().values()), {"…"})
            self.assertEqual(browser.text(".command").strip(), "")
        finally:
            browser.devtools("Fetch.disable")
        for settle in browser.settle, browser.reload:
            settle()
            both = self.what_if(method_threshold=30, class_threshold=60)
            self.assertEqual(counts_on_page(), both)
            self.assertIn("--class-threshold 60", browser.text(".command"))

    def test_no_part_of_a_wrong_entry_stays_in_force(self):
        def type_in(label, text):
            """Key by key, so that each beginning of it takes effect."""
            browser.find(f'[aria-label="{label}"]').send_keys(Keys.CONTROL, "a")
            browser.press(text)
            self.assertNotEqual(counts_on_page(), before)
            browser.press(Keys.ENTER)

        self.visit("thresholds", build=BUILD, method_threshold=20)
        before = counts_on_page()
        type_in("Exact method threshold", "150")
        self.assertIn("“150” is not a percentage", browser.text("[role=alert]"))
        self.assertEqual(counts_on_page(), before)
        self.assertIn("--method-threshold 20 ", browser.text(".command"))
        browser.fill("Exact budget", "1.200")
        before = counts_on_page()
        for wrong in "12k", "1,5":
            type_in("Exact budget", wrong)
            self.assertIn(f"“{wrong}” is not a whole number", browser.text(".budget"))
            self.assertEqual(counts_on_page()[0], 1200)
        browser.fill("Exact budget", "900")
        self.assertEqual((counts_on_page()[0], browser.texts(".budget .notice")), (900, []))

    def test_a_budget_and_other_profiles_stand_on_the_curve(self):
        mine = folder / "tree.txt"
        mine.write_text("\n".join(self.lines_of(self.large)[::2]))
        self.visit("thresholds", build=BUILD, method_threshold=50)
        browser.pick(mine)
        scores = self.daemon.json("evaluate", "--build", BUILD, mine, self.small)["profiles"]
        for pin, score in zip(browser.texts(".legend .pin"), scores, strict=True):
            self.assertIn(f"{score['methods']:,} methods, {score['coverage_percent']:.1f}%", pin)
        self.assertEqual(len(browser.texts(".chart .pin")), 2)

        moved = browser.script(
            MOVE + 'return document.querySelector(".readout").innerText', [["budget_methods", 1000]]
        )
        browser.settle()
        self.assertEqual(browser.text(".budget .readout"), moved)
        self.assertEqual(counts_in(self.run_the_command("--job=sized")), counts_on_page())
        self.assertEqual(counts_on_page()[0], 1000)
        [sized] = self.daemon.json("evaluate", "--build", BUILD, self.newest()["id"])["profiles"]
        self.daemon.client("job", "remove", "--build", BUILD, "--boot-image-merge", "--job=sized")
        self.assertIn(f"cover {sized['coverage_percent']:.1f}%", moved)
        row = next(row for row in browser.rows() if row[0] == "Method votes covered")
        self.assertEqual(row[1:4], [f"{s['coverage_percent']:.2f}%" for s in (*scores, sized)])
        mine.write_text("HSPLa/B;->broken(")
        browser.pick(mine)
        browser.expect("tree.txt: line 1", ".budget")
        self.assertEqual(browser.texts(".chart .pin"), [])
        browser.click("Forget it")
        self.assertEqual(len(browser.texts(".chart .pin")), 1)

    def test_the_budgets_curve_follows_the_threshold_only_while_both_hold(self):
        def reach():
            return int(browser.find("[name=budget_methods]").get_attribute("max"))

        self.visit("thresholds", build=BUILD)
        whole = reach()
        browser.fill("Exact budget", "1000")
        browser.fill("Exact method threshold", "60")
        self.assertLess(reach(), whole)
        browser.fill("Exact budget", " ")
        self.assertEqual((reach(), counts_on_page()), (whole, self.what_if(method_threshold=60)))

    def test_markdown_has_every_line_that_passes_the_filter(self):
        def saved_lines():
            browser.click("Save as Markdown")
            text = browser.saved(f"diff-{self.small}.md").decode()
            return {line[2:] for line in text.splitlines() if re.match(r"- [HSP]*L", line)}

        removed = set(self.lines_of(self.large)) - set(self.lines_of(self.small))
        self.assertGreater(len(removed), 1000)
        self.visit("diff", to=self.small)
        self.assertEqual(saved_lines(), removed)

        package = browser.texts("td button")[0]
        browser.click(package)
        within = re.compile(rf"[HSP]*L{package.replace('.', '/')}/[^/;]*;")
        self.assertGreater(len(saved := saved_lines()), 50)
        self.assertEqual(saved, set(filter(within.match, removed)))

    def test_a_diff_scores_both_sides(self):
        self.visit("diff", to=self.small)
        answer = self.daemon.json("evaluate", "--result", self.small, self.large, self.small)
        row = next(row for row in browser.rows() if row[0] == "Method votes covered")
        self.assertEqual(row[1:3], [f"{s['coverage_percent']:.2f}%" for s in answer["profiles"]])

    def test_the_export_has_the_names_that_are_listed(self):
        owner = self.methods_in(self.small)[0].lstrip("HSP").split("->")[0]
        self.visit("search", build=BUILD, result=self.small, text=f"{owner}->")
        everything = len(browser.rows())
        browser.choose("Verdict", "only out")
        self.assertLess(0, len(browser.rows()))
        self.assertLess(len(browser.rows()), everything)
        listed = browser.script(LINKED_NAMES)
        browser.click("Export CSV")
        rows = list(csv.DictReader(io.StringIO(browser.saved("votes.csv").decode())))
        self.assertEqual({(r["name"], r["selected"]) for r in rows}, {(n, "false") for n in listed})

    def test_a_local_list_of_classes_is_compared_with_the_results(self):
        mine = folder / "preloaded-classes"
        mine.write_bytes(b"\n".join(self.file_of(self.small, mine.name).split()[7:]))
        self.visit("diff", to=self.small, file=TEXT_FILE)
        browser.choose("Compare with", "a file of mine")
        browser.pick(mine)
        self.assertIn(f"to preloaded-classes of result {self.small}", browser.text())
        self.assertEqual(browser.figures()["Classes"], "+7 −0")

        # It was read once, so all answers stay about the same file until it is chosen again.
        mine.write_bytes(b"\n".join(mine.read_bytes().split()[1:]))
        browser.click("Save as Markdown")
        self.assertEqual(browser.saved(f"diff-{self.small}.md").count(b"\n+ "), 7)
        browser.pick(mine)
        browser.expect("+8 −0")
        browser.click("Forget it")


LINKED_NAMES = """
    return [...document.querySelectorAll("td a")].map((a) =>
        new URLSearchParams(a.hash.split("?")[1]).get("name"))"""


class Shares(PageTest):
    @classmethod
    def setUpClass(cls):
        """Of 93 devices, all run one method, 13 a second and 31 a third."""
        super().setUpClass()
        methods = aot.numbered(range(3))
        for device in range(93):
            ran = [m for m, devices in zip(methods, (93, 13, 31), strict=True) if device < devices]
            cls.daemon.upload(aot.profile(ran), f"d{device}", "m", package="app")

    def test_a_share_looks_below_the_threshold_only_if_it_is(self):
        for threshold, share, verdict in (
            (14, "13.9%", "out"),
            (13.98, "13.97%", "out"),
            (13.9784, "13.9784%", "in"),
        ):
            self.visit("search", build="m", min_device_share=threshold)
            self.assertEqual(browser.rows()[2][3], "13.9%")
            browser.click(browser.rows()[2][0])
            self.assertIn(
                f"13 of 93 votes ({share}). The threshold is {threshold}%", browser.text()
            )
            self.assertEqual(browser.text("h2 .badge"), verdict)

    def test_a_share_with_decimals_has_its_own_figures(self):
        stream = {"build": "m", "package": "app", "format": "aprof", "boot_image_merge": None}
        self.visit("thresholds", result=self.merge(**stream, min_device_share=33.4))
        self.assertEqual(
            (browser.values(".exact"), browser.text(".readout")), (["33.4"], "1 method")
        )
        browser.fill("Exact minimum device share", "33,3")
        self.assertEqual(browser.figures(), {"Methods": "2"})
        self.assertEqual(self.run_the_command()["files"][0]["methods"], 2)


if __name__ == "__main__":
    unittest.main()

"""The web page claims only what happened."""

import re
import signal
import unittest
from contextlib import contextmanager

from daemon.web.page import BUILD, PageTest, browser, profiles
from e2e import aot, database, recordings
from e2e.harness import wait_for
from safety.fleets import dex_files, made_up
from selenium.webdriver.common.keys import Keys

LONG_AGO = "UPDATE devices SET last_upload = 1"
LOSE_NEXT_ANSWER = """
    const real = fetch;
    window.fetch = async (...request) => {
        window.fetch = real;
        await real(...request);
        throw new TypeError("lost");
    };"""


class Tabs(PageTest):
    def test_signing_out_ends_every_tab(self):
        browser.click("Sign out")
        browser.press(self.tokens["admin"], Keys.TAB, Keys.SPACE, Keys.TAB, Keys.ENTER)
        browser.expect("Overview")
        first = browser.driver.current_window_handle
        browser.driver.switch_to.new_window("tab")
        self.visit("results")
        self.assertIn("token admin", browser.text("header"))
        browser.click("Sign out")
        browser.driver.close()
        browser.driver.switch_to.window(first)
        browser.expect("You were signed out")
        self.assertNotIn("admin", browser.text("header"))
        browser.reload()
        self.assertEqual(browser.text("h1"), "Sign in")

    def test_signing_out_ends_a_tab_that_is_elsewhere_meanwhile(self):
        first = browser.driver.current_window_handle
        browser.driver.get(f"{self.origin}/healthz")
        browser.driver.switch_to.new_window("tab")
        self.visit("")
        self.sign_in(self.tokens["admin"])
        browser.click("Sign out")
        browser.driver.close()
        browser.driver.switch_to.window(first)
        browser.back()
        browser.expect("Sign in", "h1")


class Decisions(PageTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.add_fleet()

    def setUp(self):
        super().setUp()
        self.sign_in(self.tokens["admin"])

    @contextmanager
    def frozen(self):
        self.daemon.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)

    def test_a_release_under_a_pin_says_what_people_get(self):
        pinned = self.merge(job="pinned")
        newer = self.merge(job="pinned", method_threshold=20)
        held = self.merge(job="pinned", method_threshold=30, min_devices=99)
        self.visit("result", id=held)
        self.daemon.client("pin", pinned)
        browser.click("Release")
        browser.expect(f"still get the pinned result {pinned}", "dialog")
        browser.click("Release", "dialog")
        browser.expect("An admin released it")
        self.assertIn(f"Those who fetch this job's result get result {pinned}.", browser.text())
        self.assertEqual(self.current("pinned"), pinned)

        browser.click("See what changed")
        self.assertIn(f"of result {pinned} to", browser.text())
        self.assertIn(f"result {pinned} (current, pinned)", browser.text("select"))
        last = self.merge(job="pinned", min_devices=99)
        self.visit("results", job="pinned")
        self.assertEqual(
            {int(row[0].split()[1]): row[1] for row in browser.rows()},
            {last: "held", held: "released", newer: "", pinned: "currentpinned"},
        )

    def test_a_release_that_fails_shows_the_true_state(self):
        self.visit("result", id=self.merge(job="twice", min_devices=99))
        self.daemon.client("release", "--build", BUILD, "--boot-image-merge", "--job=twice")
        self.confirm("Release", "Release: failed")
        browser.click("Close")
        self.assertEqual(browser.texts("main .badge"), ["current", "released"])

    def test_a_release_that_gets_no_answer_shows_the_true_state(self):
        held = self.merge(job="lost", min_devices=99)
        self.visit("result", id=held)
        browser.click("Release")
        agree = browser.control("Release", "dialog")
        browser.script(LOSE_NEXT_ANSWER)
        agree.click()
        browser.expect("It may have taken effect", "dialog")
        self.assertEqual(self.current("lost"), held)
        browser.click("Close")
        self.assertEqual(browser.texts("main .badge"), ["current", "released"])

    def test_a_hung_daemon_gives_a_message(self):
        with self.frozen():
            browser.click("Results")
            browser.expect("The daemon has stopped answering")
        browser.click("Try again")
        self.assertEqual(browser.texts("[role=alert]"), [])


class Names(PageTest):
    def test_a_method_without_votes_is_found(self):
        self.add_fleet()
        unvoted = self.daemon.json("search", "--build", BUILD, "--offset=0", "--limit=1", "(")
        offset = f"--offset={unvoted['total']}"
        [item, *_] = self.daemon.json("search", "--build", BUILD, offset, "(")["unvoted"]["items"]
        self.visit("search", build=BUILD, text=item["name"])
        self.assertEqual(browser.rows()[0][-1], "out no votes")
        browser.click(item["java_name"])
        self.assertIn("No device has reported it", browser.text())

    def test_a_mono_result_is_headed_with_all_of_its_packages(self):
        for app in "shop", "bank":
            self.daemon.upload(aot.profile(aot.numbered(range(3))), "d", "m", package=app)
        mono = {"build": "m", "format": "aprof", "boot_image_merge": None}
        result = self.merge(**mono, package="shop", also_package=["bank"])
        for view, query in (
            ("results", {}),
            ("result", {"id": result}),
            ("build", {"result": result}),
        ):
            self.visit(view, **query)
            self.assertIn("Mono: shop, bank", browser.text())
        self.assertIn("Minimum package share", browser.text())

    def test_methods_that_are_hidden_are_not_called_absent(self):
        self.daemon.upload(recordings.report([recordings.Sample(("a.B.c",))], "app"), "d", "timed")
        self.daemon.reload({"packages": {"min_devices": 2}})
        self.addCleanup(self.daemon.reload, {})
        self.visit("top", build="timed")
        self.assertIn("hidden for having few devices", browser.text(".empty"))

    def test_filters_ignore_case_in_any_script(self):
        method = aot.Method(aot.Type("App", "App.Окно"), "Показать")
        self.daemon.upload(aot.profile([method]), "Телефон-1", "Сборка", package="app")
        self.daemon.upload(b"pro\0", "Телефон-2", "Сборка")
        wait_for(lambda: self.daemon.request("GET", "/v1/refusals").json["total"], "the refusal")
        for view, query, found in (
            ("devices", {"devices_match": "телефон"}, ["Телефон-1", "Телефон-2"]),
            ("refusals", {"refusals_match": "ТЕЛЕФОН"}, ["Телефон-2"]),
            ("", {"builds_match": "сборка"}, ["Сборка"]),
            ("search", {"build": "Сборка", "text": "окно:показать"}, ["App.Окно:Показать"]),
        ):
            self.visit(view, **query)
            rows = browser.rows(".card:has([type=search])")
            self.assertEqual([row[0].split(" (")[0] for row in rows], found)


class Devices(PageTest):
    def rows(self):
        return {row[0]: row for row in browser.rows(".card:has([type=search])")}

    def test_a_refused_device_is_listed_and_is_not_silent(self):
        for device in "pixel-1", "asleep":
            self.daemon.upload(profiles[0].read_bytes(), device, "old")
        database.execute(self.daemon, LONG_AGO)
        for device in "pixel-1", "pixel-11":
            self.daemon.upload(b"pro\0", device, "old")
        wait_for(lambda: self.daemon.json("devices", "--refused")["total"] == 2, "the refusals")

        browser.reload()
        self.assertIn("1 device has sent nothing", browser.text())
        self.visit("devices", build="old", quiet="7d")
        self.assertEqual([*self.rows()], ["asleep"])
        browser.choose("Show", "all devices")
        self.assertEqual(self.rows()["pixel-11"][-2:], ["never", "1, last just now"])
        browser.click("1", ".card:has([type=search])")
        self.assertEqual([row[0] for row in browser.rows()], ["pixel-1"])

    def test_an_admin_admits_a_device_that_was_set_aside(self):
        self.add_fleet()
        self.daemon.client(
            "device", "set-aside", profiles[0].stem, "--reason=It runs stress tests."
        )
        browser.reload()
        browser.click("Open devices", ".concerns li:first-child")
        self.assertIn("It runs stress tests.", browser.text(".columns"))
        self.assertNotIn("Admit", browser.texts("button"))

        self.sign_in(self.tokens["admin"])
        self.confirm("Admit", "No device is set aside")
        self.merge()
        self.assertEqual(self.newest()["devices"], len(profiles))
        self.assertEqual(browser.texts(".card:has([type=search]) .badge"), ["admitted"])
        browser.click("Reset")
        browser.click("Reset", "dialog")
        browser.wait(lambda: not browser.texts(".card:has([type=search]) .badge"), "the reset")


class Outliers(PageTest):
    def test_the_figures_name_one_that_no_merge_has_found_yet(self):
        self.add_fleet()
        crowd = dex_files(profiles[0])["okhttp.jar"].profile(made_up(1500), [1], [1])
        self.daemon.upload(crowd, "odd", BUILD)
        self.sign_in(self.tokens["admin"])
        self.visit("thresholds", build=BUILD)
        self.assertRegex(browser.text(".notice"), "the device odd. It has 1500 packages")
        without = browser.figures()
        browser.click("Admit")
        browser.click("Admit", "dialog")
        browser.wait(lambda: "leave out" not in browser.text(), "the recount")
        browser.settle()
        self.assertNotEqual(browser.figures(), without)
        self.assertEqual(self.run_the_command()["devices"], len(profiles) + 1)


class Agents(PageTest):
    def test_each_token_shows_how_its_agents_fare(self):
        self.visit("devices")
        self.assertIn("--role enrol", browser.text())
        token = self.daemon.token("dogfood", "enrol")
        self.daemon.token("spare", "enrol")
        for identity in "012":
            body = identity.encode() * 64
            answer = self.daemon.request_as(token, "POST", "/v1/agent/enrolment", body, build="b")
        plan = answer.body.decode()
        database.execute(self.daemon, LONG_AGO)
        credential = re.search("credential (.*)", plan)[1]
        report = {"build": "b", "trouble": "the disk is full", "current": 1}
        self.daemon.request_as(credential, "POST", "/v1/agent/report", **report)
        self.daemon.client("token", "revoke", "dogfood")

        browser.reload()
        self.assertEqual(
            browser.rows(".columns"),
            [
                ["dogfood", "revoked", "3", "1", "2"],
                ["spare", "open", "0", "0", "0"],
                ["The disk is full.", "b", "1"],
            ],
        )
        browser.click("1")
        [row] = browser.rows(".card:has([type=search])")
        self.assertEqual(row[0], re.search("device (.*)", plan)[1])
        self.assertEqual(row[-3:-1], ["The disk is full.", "never"])


if __name__ == "__main__":
    unittest.main()

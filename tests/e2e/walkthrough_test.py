"""Runs the manual's commands, and the ready jobs, against the real daemon."""

import json
import re
import unittest
import zipfile

from e2e import apks
from e2e.harness import CLIENT, ENVIRONMENT, SOURCE, TOOL, run, simulate
from e2e.merging import MergeTest

FINGERPRINT = "acme/phone/phone:16/AB1.2/34:userdebug/dev-keys"
# What needs a device or a checkout. `place` would ask on a terminal.
STAND_INS = f"""
m() {{ :; }}
adb() {{ echo '{FINGERPRINT}'; }}
fleetprof-adb() {{
    [[ $1 != collect ]] || fleetprof submit --build "$build" --device-from-name ~/sim/uploads
}}
fleetprof() {{
    [[ $1 != place ]] || set -- "$@" --yes
    command fleetprof "$@"
}}
"""
BREAK = "-- the next block --"


def blocks_of(page, start=None, end=None):
    """Each fenced block's language and text, from the section `start` up to the section `end`."""
    text = (SOURCE / "docs" / page).read_text()
    first = text.index(f"\n## {start}\n") if start else 0
    last = text.index(f"\n## {end}\n") if end else len(text)
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text[first:last])


def commands_of(page, **sections):
    return [text for language, text in blocks_of(page, **sections) if language == "sh"]


class WalkthroughTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def bash(self, *blocks):
        """Runs them in one shell, and returns each one's output."""
        script = f"echo '{BREAK}'\n".join(blocks)
        script = script.replace("/usr/share/fleetprof", '"$ETC"')
        env = {
            "PATH": f"{CLIENT.parent}:{TOOL.parent}:{ENVIRONMENT['PATH']}",
            "FLEETPROF_SERVER": f"unix:{self.daemon.socket}",
            "HOME": str(self.folder),
            "ETC": str(SOURCE / "etc"),
        }
        return run("bash", "-euc", script, env=env, cwd=self.folder).stdout.split(BREAK)

    def follow(self, page, **sections):
        """Each line of a text block must be in the output of the commands before it."""
        outputs = iter(self.bash(*commands_of(page, **sections)))
        for language, text in blocks_of(page, **sections):
            if language == "sh":
                output = next(outputs)
            elif language == "text":
                for line in text.splitlines():
                    self.assertRegex(output, re.escape(line) + r"(?!\w)")

    def test_the_questions(self):
        self.follow("queries.md", end="The web page")

    def test_merging(self):
        self.follow("merging.md")
        self.run_jobs(json.loads(blocks_of("merging.md")[-1][1]))
        self.assertEqual([job["outcome"] for job in self.jobs("nightly")], ["published"])

    def test_a_release_cycle(self):
        self.follow("releases.md")
        self.run_jobs(json.loads(blocks_of("releases.md")[-1][1]))
        outcomes = {job["build"]: job["outcome"] for job in self.jobs("release")}
        self.assertEqual(outcomes, {"R1": "published", "R2": "published"})

    def test_scores_and_the_recipe_for_ci(self):
        """The recipe runs over TCP, where it has only the rights of its token."""
        self.follow("review.md", end="A recipe for CI")
        sections = {"start": "A recipe for CI", "end": "What a budget buys"}
        token, recipe = commands_of("review.md", **sections)
        over_tcp = f"FLEETPROF_SERVER=http://127.0.0.1:{self.daemon.port}\n"
        output = self.bash(token, over_tcp + recipe)[1]
        for line in blocks_of("review.md", **sections)[-1][1].splitlines():
            self.assertIn(line, output)
        for name in "boot-image-profile.txt", "preloaded-classes":
            placed = self.folder / "aosp/frameworks/base/config" / name
            self.assertEqual(placed.read_text(), (self.folder / "result" / name).read_text())
        self.assertIn("Votes are not boot time", (self.folder / "review.md").read_text())
        self.bash(over_tcp + recipe)  # as when a pipeline is run again

    def make_platform(self):
        jars, _ = simulate(self.folder / "sim")
        other, _ = simulate(self.folder / "other", "--seed=2", "--jars-only")
        with zipfile.ZipFile(self.folder / "boot.zip", "w") as archive:
            for jar in jars:
                place = "system/framework" if jar.stem == "services" else "dex_bootjars_input"
                archive.write(jar, f"{place}/{jar.name}")
            archive.write(other[0], "dex_mainlinejars_input/conscrypt.jar")
        with zipfile.ZipFile(self.folder / "system_server.zip", "w") as archive:
            archive.write(other[1], "service-wifi.jar")
        for place in "frameworks/base/config", "frameworks/base/services", "art/build/boot":
            (self.folder / "aosp" / place).mkdir(parents=True)
        (self.folder / "aosp/out").mkdir()
        (self.folder / "aosp/out/dist").symlink_to(self.folder)
        self.file("aosp/frameworks/base/config/preloaded-classes-denylist", "java.lang.String\n")

    def placed(self):
        """The texts that are in the checkout, which loses them."""
        paths = [p for p in self.folder.glob("aosp/[af]*/*/*/*") if "denylist" not in p.name]
        texts = {str(p.relative_to(self.folder / "aosp")): p.read_text() for p in paths}
        for path in paths:
            path.unlink()
        return texts

    def test_the_ready_jobs_place_what_the_commands_by_hand_do(self):
        self.make_platform()
        steps = commands_of("boot-profiles.md", end="Registering code")
        register, collect, *merges, place, nightly = steps
        files = ["frameworks/base/services/art-profile"]
        for folder in "frameworks/base/config", "art/build/boot":
            files += [f"{folder}/boot-image-profile.txt", f"{folder}/preloaded-classes"]
        for layout, merge in zip(["before", "since"], merges, strict=True):
            self.bash(STAND_INS, register, collect, "rm -rf result\n", merge, place)
            by_hand = self.placed()
            self.assertEqual(by_hand.keys(), set(files))
            self.assertTrue(all(by_hand.values()))
            self.assertEqual("+]" in by_hand[files[1]], layout == "since")

            ready = json.loads((SOURCE / f"etc/jobs/{layout}-android-16.json").read_text())
            ready["jobs"][0]["min_devices"] = 1  # the stand-ins are no fleet
            self.daemon.stop()
            self.daemon = self.new_daemon(layout).start()
            self.bash(STAND_INS, register, collect)
            self.run_jobs(ready)
            self.assertEqual(self.daemon.json("status")["problems"], [])
            self.bash(STAND_INS, register, "rm -rf result\n", nightly)
            self.assertEqual(self.placed(), by_hand)

    def test_registering_builds(self):
        self.make_platform()
        for name, seed in ("base.apk", 1), ("split_camera.apk", 2):
            (apk,), _ = simulate(self.folder / f"app-{seed}", "--app", f"--seed={seed}")
            self.file(name, apks.with_manifest(apk.read_bytes(), apks.manifest("com.example.app")))
        self.bash("build=b\n", *commands_of("boot-profiles.md", start="Registering code"))
        roles = {jar["name"]: jar["role"] for jar in self.boot().report["builds"][0]["jars"]}
        servers = {name for name, role in roles.items() if role == "system-server"}
        self.assertEqual((len(roles), servers), (10, {"services.jar", "service-wifi.jar"}))
        app = self.app(package="com.example.app").report["builds"][0]["jars"]
        self.assertEqual([jar["name"] for jar in app], ["base.apk"])

    def test_apps(self):
        (apk,), (profile, *_) = simulate(self.folder / "sim", "--app")
        for folder in "apks", "pulled/cur/0/com.example.app", "aosp/vendor/acme/profiles":
            (self.folder / folder).mkdir(parents=True)
        manifest = apks.manifest("com.example.app")
        self.file("apks/shop.apk", apks.with_manifest(apk.read_bytes(), manifest))
        profile.rename(self.folder / "pulled/cur/0/com.example.app/primary.prof")
        one, many = commands_of("apps.md", end="Minified apps")
        nightly = "fleetprof merge --build b --package '*' --job nightly\n"
        self.bash(STAND_INS, "build=b\n", one, nightly, many)
        self.assertTrue((self.folder / "result/shop.dm").exists())
        placed = (self.folder / "aosp/vendor/acme/profiles/shop.prof").read_bytes()
        self.assertEqual(placed, (self.folder / "result/primary.prof").read_bytes())


if __name__ == "__main__":
    unittest.main()

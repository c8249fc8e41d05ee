"""Holds merges of a simulated fleet against what a real profman made of the same files.

profman_answers.json has the digest and the number of lines of each answer. If the simulator
changes, run this file with a profman's path in RECORD_PROFMAN, and it writes that file anew.
"""

import hashlib
import json
import os
import shutil
import unittest
from pathlib import Path

from e2e import model
from e2e.harness import run
from e2e.merging import MergeTest

ANSWERS = Path(__file__).with_name("profman_answers.json")
PROFMAN = os.environ.get("RECORD_PROFMAN")
FLEET = "--devices=12", "--packages=8", "--methods=6000"
BOOT_FILES = "boot-image-profile.txt", "preloaded-classes"
# Each is spelled as both programs take it.
SELECTIONS = {
    "default": [],
    "platform": ["--special-package=android:1", "--special-package=com.android.systemui:1"],
    "strict": [
        "--method-threshold=60",
        "--class-threshold=75",
        "--clean-class-threshold=25",
        "--preloaded-class-threshold=90",
        "--upgrade-startup-to-hot=false",
    ],
}


def summary(text):
    return {"lines": len(text.splitlines()), "sha256": hashlib.sha256(text.encode()).hexdigest()}


def without_caches(text):
    """Android 13 and 14 list receivers in the order of a hash table."""
    return "".join(sorted(f"{line.partition('+')[0]}\n" for line in text.splitlines()))


class ProfmanTest(MergeTest):
    @classmethod
    def setUpClass(cls):
        cls.answers = json.loads(ANSWERS.read_text())

    @classmethod
    def tearDownClass(cls):
        if PROFMAN:
            ANSWERS.write_text(json.dumps(cls.answers, indent=2, sort_keys=True) + "\n")

    def setUp(self):
        super().setUp()
        self.start()

    def expect(self, name, text, ask_profman):
        if PROFMAN:
            self.answers[name] = summary(ask_profman())
        self.assertEqual(summary(text), self.answers[name], name)

    def check_inputs(self, name, jars, profiles):
        """So that a change to the simulator does not pass for a fault of the merge."""
        dumps = json.dumps([model.dump(path, *jars)["groups"] for path in profiles], indent=0)
        self.expect(f"simulator: {name}", dumps, lambda: dumps)

    def profman_unites(self, profiles, *options):
        union = self.folder / f"union-{next(self.numbers)}.prof"
        shutil.copy(profiles[0], union)
        others = [f"--profile-file={path}" for path in profiles[1:]]
        run(PROFMAN, "--force-merge", *options, *others, f"--reference-profile-file={union}")
        return union

    def profman_selects(self, name, jars, profiles, options):
        paths = {file: self.folder / file for file in BOOT_FILES}
        run(
            PROFMAN,
            "--generate-boot-image-profile",
            *(f"--profile-file={path}" for path in profiles),
            *(f"--apk={jar}" for jar in jars),
            f"--out-profile-path={paths['boot-image-profile.txt']}",
            f"--out-preloaded-classes-path={paths['preloaded-classes']}",
            *options,
        )
        return paths[name].read_text()

    def check_boot_files(self, case, jars, profiles, options, own_options=()):
        out = self.folder / f"result-{next(self.numbers)}"
        words = "--build=b", "--boot-image-merge", "--force-merge", f"--out={out}"
        self.daemon.client("merge", *words, *options, *own_options)
        for name in BOOT_FILES:
            self.expect(
                f"{case}: {name}",
                (out / name).read_text(),
                lambda name=name: self.profman_selects(name, jars, profiles, options),
            )
        return out

    def test_the_platforms_files(self):
        jars, profiles = self.simulate(*FLEET)
        self.check_inputs("first day", jars, profiles)
        self.register(*jars)
        self.send_all(profiles)
        (services,) = [jar for jar in jars if jar.name == "services.jar"]
        boot_jars = [jar for jar in jars if jar != services]

        for case, options in SELECTIONS.items():
            out = self.check_boot_files(case, boot_jars, profiles, options)
        everything = "--method-threshold=0", "--class-threshold=0"
        self.expect(
            "art-profile",
            (out / "art-profile").read_text(),
            lambda: self.profman_selects(BOOT_FILES[0], [services], profiles, everything),
        )
        core = [jar for jar in jars if jar.name.startswith("core-")]
        self.check_boot_files("some jars", core, profiles, [], ["--jars=core-*"])

        denylist = self.lines_file(self.boot().lines("preloaded-classes")[::7])
        options = [f"--preloaded-classes-denylist={denylist}"]
        self.check_boot_files("denylist", boot_jars, profiles, options)

    def test_a_device_votes_with_the_union_of_its_uploads(self):
        jars, first = self.simulate(*FLEET)
        _, second = self.simulate(*FLEET, "--day=1")
        self.check_inputs("second day", jars, second)
        self.register(*jars)
        self.send_all([*second, *first, *second[:3]])
        pairs = zip(first, second, strict=True) if PROFMAN else []
        unions = [self.profman_unites(pair, "--boot-image-merge") for pair in pairs]
        boot_jars = [jar for jar in jars if jar.name != "services.jar"]
        self.check_boot_files("two days", boot_jars, unions, [])

    def test_an_apps_profile(self):
        (apk,), profiles = self.simulate(*FLEET, "--app")
        self.check_inputs("app", [apk], profiles)
        self.register("--package=app", apk)
        self.send_all(profiles, package="app")

        def ask_profman():
            union = self.profman_unites(profiles)
            words = f"--profile-file={union}", f"--apk={apk}", f"--dex-location={apk.name}"
            return without_caches(run(PROFMAN, "--dump-classes-and-methods", *words).stdout)

        text = self.app().bytes("baseline-prof.txt").decode()
        self.expect("app: baseline-prof.txt", text, ask_profman)


if __name__ == "__main__":
    unittest.main()

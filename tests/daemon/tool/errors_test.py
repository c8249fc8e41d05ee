"""What fleetprof-tool says, and how it exits, when something is wrong."""

import os
import pty
import re
import resource
import signal
import unittest
import zipfile
from pathlib import Path

from daemon.tool.harness import ToolTest


class Usage(ToolTest):
    def test_wrong_usage_exits_2_and_names_the_fault(self):
        for words, fault in [
            ("", "a command is missing"),
            ("conver", 'no command "conver"'),
            ("convert in -o out", "needs --format"),
            ("convert --format 014 in -o out", "the other formats are text"),
            ("convert --format 015 in", "needs -o"),
            ("convert --format 015 -o out", "was given 0"),
            ("convert --format 015 in in -o out", "was given 2"),
            ("convert --format text in -o out", "with --apk"),
            ("convert --format 015 --dm-version 010 in -o out", "goes with --format dm"),
            ("convert --format 015 --boot in -o out", "--boot goes with"),
            ("convert in --format", "--format needs a value"),
            ("dump --colour in", "dump has no option --colour"),
            ("dump -x in", "dump has no option -x"),
            ("dump", "was given 0"),
        ]:
            with self.subTest(words):
                self.assertEqual(self.tool(*words.split(), status=2), b"")
                self.assertIn(fault, self.notes)

    def test_the_manual_has_every_option_of_the_help(self):
        docs = Path(__file__).parents[3] / "docs"
        manual = (docs / "commands.md").read_text() + (docs / "mono.md").read_text()
        for command in "convert", "dump":
            self.assertIn(f"  {command} ", self.tool("--help").decode())
            options = re.findall(r"--[a-z-]+", self.tool(command, "--help").decode())
            self.assertIn("--apk", options)
            self.assertEqual([option for option in options if f"`{option}" not in manual], [])

    def test_binary_output_stays_off_a_terminal(self):
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        self.tool("convert", "--format=015", self.regular, "-o", "-", stdout=ends[1], status=2)
        self.assertIn("not for a terminal", self.notes)


class Failures(ToolTest):
    def expect_failure(self, fault, *words, **options):
        """Also expects the old output to stay, with nothing new beside it."""
        out = self.file("results/out", "old")
        self.tool("convert", *words, "-o", out, status=1, **options)
        self.assertIn(fault, self.notes)
        self.assertEqual([path.read_text() for path in out.parent.iterdir()], ["old"])

    def test_a_missing_file(self):
        self.expect_failure("gone: No such file", "--format=015", "gone")
        self.expect_failure("gone: No such file", "--format=015", "--apk=gone", self.regular)

    def test_a_cut_profile(self):
        cut = self.file("cut", self.regular.read_bytes()[:-9])
        self.expect_failure(f"{cut}: ", "--format=010", cut)
        self.assertEqual(self.tool("dump", "--json", cut, status=1), b"")

    def test_a_malformed_line(self):
        rules = self.file("rules.txt", "La/B;\njava.util.List\n")
        self.expect_failure(
            'rules.txt: line 2: "java.util.List" has dots', "--format=015", "--apk", self.apk, rules
        )

    def test_text_in_utf16(self):
        rules = self.file("rules.txt", "La/B;\n".encode("utf-16"))
        self.expect_failure("save it as UTF-8", "--format=015", "--apk", self.apk, rules)

    def test_text_without_code(self):
        self.expect_failure("with --apk", "--format=015", self.file("rules.txt", "La/B;"))

    def test_code_of_another_build(self):
        self.expect_failure(
            "matches no dex file", "--format=text", "--apk", self.jars, self.regular
        )

    def test_a_version_that_needs_the_dex_file(self):
        self.expect_failure("--apk", "--format=015", self.convert(self.regular, "010"))

    def test_a_boot_profile_in_a_dm(self):
        self.expect_failure("--dm-version", "--format=dm", self.boot)

    def test_code_and_profile_swapped(self):
        self.expect_failure("without a baseline profile", "--format=015", self.apk)
        self.expect_failure(f"--apk {self.boot}: ", "--format=015", "--apk", self.boot, self.boot)

    def test_code_without_dex_files(self):
        self.expect_failure("the folder has no .jar", "--format=015", "--apk=.", self.regular)
        with zipfile.ZipFile(self.folder / "stripped.jar", "w") as archive:
            archive.writestr("META-INF/MANIFEST.MF", "")
        self.expect_failure("stripped.jar holds no dex", "--format=015", "--apk=.", self.regular)

    def test_a_write_that_fails_halfway(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.expect_failure("too large", "--format=016", self.boot, preexec_fn=limit_file_size)

    def test_a_full_standard_output(self):
        with open("/dev/full", "wb") as full:
            self.tool("dump", self.regular, stdout=full, status=1)
        self.assertEqual(self.notes, "fleetprof-tool: standard output: No space left on device\n")


if __name__ == "__main__":
    unittest.main()

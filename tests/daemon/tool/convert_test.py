"""fleetprof-tool convert, between every version and text."""

import gzip
import itertools
import os
import re
import unittest
import zipfile

from daemon.tool.harness import ToolTest, letters, methods

REGULAR = ["001", "005", "009", "010", "015"]
BOOT = ["012", "016"]


def as_held_by(version, lines):
    """What a version keeps of these lines: before 009 just hot methods, and in 001 no caches."""
    if version < "009":
        lines = [re.sub(r"^HS?P?", "H", line) for line in lines if line[0] in "HL["]
    if version == "001":
        lines = [line.partition("+")[0] for line in lines]
    return sorted(lines)


class Versions(ToolTest):
    def test_each_pair_of_versions_keeps_what_both_hold(self):
        lines = self.text(self.regular, self.apk, "--inline-caches")
        self.assertTrue(any("+]" in line for line in lines))
        first = {v: self.convert(self.regular, v, "--apk", self.apk) for v in REGULAR + BOOT}
        for old, new in itertools.product(first, repeat=2):
            with self.subTest(old=old, new=new):
                out = self.convert(first[old], new, "--apk", self.apk)
                self.assertEqual(out.read_bytes()[:8], f"pro\0{new}\0".encode())
                self.assertEqual(
                    self.text(out, self.apk, "--inline-caches"), as_held_by(min(old, new), lines)
                )

    def test_boot_versions_keep_packages_and_every_flag(self):
        old = self.convert(self.boot, "012", "--apk", self.jars)
        self.assertEqual(self.notes, "")
        back = self.convert(old, "016", "--apk", self.jars)
        self.assertEqual(back.read_bytes(), self.boot.read_bytes())

    def test_losses_are_counted(self):
        before = methods(self.dump(self.regular))
        cold = sum("hot" not in method["flags"] for method in before)
        calls = sum(len(method["calls"]) for method in before)
        self.convert(self.regular, "001")
        self.assertIn(f": {cold} methods were left out", self.notes)
        self.assertIn(f": {calls} inline caches were left out", self.notes)

    def test_a_dm_holds_the_chosen_version(self):
        for options, version in ([], "015"), (["--dm-version", "010"], "010"):
            with zipfile.ZipFile(self.convert(self.regular, "dm", *options)) as archive:
                inside = archive.read("primary.prof")
            self.assertEqual(inside, self.convert(self.regular, version).read_bytes())

    def test_a_profile_is_found_by_content_in_any_wrapper(self):
        plain = self.regular.read_bytes()
        apk = self.file("app", self.apk.read_bytes())
        with zipfile.ZipFile(apk, "a") as archive:
            archive.writestr("assets/dexopt/baseline.prof", plain)
        for wrapped in self.regular, apk, self.convert(self.regular, "dm"):
            for content in wrapped.read_bytes(), gzip.compress(wrapped.read_bytes()):
                out = self.tool("convert", "--format=015", "-", "-o", "-", input=content)
                self.assertEqual(out, plain)

    def test_an_empty_file_converts_to_a_profile_without_groups(self):
        for version in REGULAR + BOOT:
            dump = self.dump(self.convert(self.file("empty", b""), version))
            self.assertEqual((dump["version"], dump["groups"]), (version, []))


class Text(ToolTest):
    def test_text_has_the_lines_that_dump_names(self):
        wanted = []
        for group in self.dump(self.boot, "--apk", self.jars)["groups"]:
            lines = [item["name"] for item in group["classes"]]
            lines += [letters(item) + item["name"] for item in group["methods"] if letters(item)]
            wanted += ["{" + group["package"] + "}" + line for line in lines]
        self.assertGreater(len(wanted), 100)
        self.assertEqual(self.text(self.boot, self.jars), sorted(set(wanted)))

    def test_text_compiles_to_every_version_and_back(self):
        text = self.convert(self.regular, "text", "--apk", self.apk)
        for version in REGULAR + BOOT:
            out = self.convert(text, version, "--apk", self.apk)
            wanted = as_held_by(version, text.read_text().splitlines())
            self.assertEqual(self.text(out, self.apk), wanted)

    def test_annotations_compile_to_groups(self):
        text = self.convert(self.boot, "text", "--apk", self.jars)
        out = self.convert(text, "016", "--apk", self.jars)
        self.assertEqual(self.notes, "")
        self.assertEqual(self.text(out, self.jars), text.read_text().splitlines())

    def test_boot_text_unites_packages_and_puts_classes_first(self):
        classes, flags = set(), {}
        for group in self.dump(self.boot, "--apk", self.jars)["groups"]:
            classes |= {item["name"] for item in group["classes"]}
            for method in filter(letters, group["methods"]):
                flags.setdefault(method["name"], []).extend(method["flags"])
        wanted = [letters({"flags": flags[name]}) + name for name in sorted(flags)]
        self.assertEqual(self.text(self.boot, self.jars, "--boot"), sorted(classes) + wanted)
        self.assertIn("groups lost their package annotation", self.notes)

    def test_a_wildcard_names_what_a_regular_expression_does(self):
        everything = self.text(self.file("all", "HL**;->**(**)**"), self.apk)
        wanted = [line for line in everything if re.match(r"HL.*/ui/[^/]*;->.e[^/]*\(", line)]
        self.assertTrue(0 < len(wanted) < len(everything))
        self.assertEqual(self.text(self.file("some", "L**/ui/*;->?e*(**)**"), self.apk), wanted)

    def test_a_file_saved_on_windows_means_the_same(self):
        lines = self.text(self.regular, self.apk)
        saved = self.file("saved", "\ufeff# mine\r\n" + " \r\n\r\n\t".join(lines))
        self.assertEqual(self.text(saved, self.apk), lines)

    def test_unmatched_lines_are_counted_and_listed(self):
        known = self.text(self.regular, self.apk)[0]
        rules = self.file("rules", f"{known}\n\nLno/Such;\n")
        self.assertEqual(self.text(rules, self.apk), [known])
        self.assertIn("1 of 2 lines matched nothing; --list-unmatched", self.notes)
        self.text(rules, self.apk, "--list-unmatched")
        self.assertIn("line 3 matched nothing: Lno/Such;", self.notes)

    def test_groups_without_their_jar_are_reported(self):
        groups = self.dump(self.boot)["groups"]
        others = sum(not group["key"].startswith("framework.jar") for group in groups)
        self.assertTrue(self.text(self.boot, self.jars / "framework.jar"))
        self.assertIn(f": {others} groups match no dex file", self.notes)

    def test_code_may_be_a_boot_zip_or_a_bare_dex(self):
        with zipfile.ZipFile(self.folder / "boot.zip", "w") as archive:
            for jar in self.jars.iterdir():
                archive.write(jar, f"dex_bootjars_input/{jar.name}")
        self.assertEqual(self.text(self.boot, "boot.zip"), self.text(self.boot, self.jars))
        with zipfile.ZipFile(self.apk) as archive:
            dex = archive.extract("classes.dex", self.folder)
        self.assertEqual(self.text(self.regular, dex), self.text(self.regular, self.apk))


class Output(ToolTest):
    def write(self, out, **options):
        return self.tool("convert", "--format=015", self.regular, "-o", out, **options)

    def test_a_link_stays_one_and_its_target_keeps_its_mode(self):
        target = self.file("target", "old")
        target.chmod(0o640)
        (self.folder / "link").symlink_to(target)
        self.write("link")
        self.assertEqual(target.read_bytes(), self.regular.read_bytes())
        self.assertEqual(target.stat().st_mode & 0o777, 0o640)
        self.assertEqual(sorted(os.listdir(self.folder)), ["link", "target"])

    def test_a_new_file_follows_the_umask(self):
        self.write("new", umask=0o027)
        self.assertEqual((self.folder / "new").stat().st_mode & 0o777, 0o640)

    def test_a_pipe_is_written_to(self):
        self.assertEqual(self.write("/dev/stdout"), self.regular.read_bytes())

    def test_a_file_can_be_converted_in_place(self):
        path = self.file("primary.prof", self.regular.read_bytes())
        self.tool("convert", "--format=010", path, "-o", path)
        self.assertEqual(path.read_bytes(), self.convert(self.regular, "010").read_bytes())


if __name__ == "__main__":
    unittest.main()

"""fleetprof-tool dump, as text and as JSON."""

import struct
import unittest
import zipfile
import zlib

from daemon.tool.harness import ToolTest, methods


def version_010(key):
    """Two groups. The first has class 2 and hot startup method 4, which calls into both."""
    types = struct.pack("<HB BBH BBH", 3, 2, 0, 1, 1, 1, 1, 7)
    megamorphic = struct.pack("<HB", 9, 7)
    hot = struct.pack("<HH", 4, 2) + types + megamorphic
    plain = struct.pack("<HHIII", len(key), 1, len(hot), 0xABC, 8) + key
    plain += struct.pack("<HHIII", 5, 0, 0, 0xDEF, 8) + b"b.apk"
    plain += hot + struct.pack("<H", 2) + bytes([1 << 4, 0]) + bytes(2)
    packed = zlib.compress(plain)
    return b"pro\x00010\x00" + struct.pack("<BII", 2, len(plain), len(packed)) + packed


class Dump(ToolTest):
    def test_text_shows_all_that_a_file_holds(self):
        self.assertEqual(
            self.tool("dump", "-", input=version_010(b"a.apk")).decode().splitlines(),
            [
                "regular profile, version 010, groups: 2",
                "group a.apk: checksum 00000abc, 8 method ids",
                "  class 2",
                "  method 4 hot,startup",
                "    call at 3: types 1, 7 in b.apk",
                "    call at 9: megamorphic",
                "group b.apk: checksum 00000def, 8 method ids",
            ],
        )

    def test_json_shows_the_same(self):
        dump = self.dump(self.file("in", version_010(b"a.apk:pkg")))
        self.assertEqual((dump["kind"], dump["version"]), ("regular", "010"))
        calls = [
            {"pc": 3, "state": "types", "types": [{"index": 1}, {"index": 7, "key": "b.apk"}]},
            {"pc": 9, "state": "megamorphic", "types": []},
        ]
        self.assertEqual(
            dump["groups"][0],
            {
                "key": "a.apk:pkg",
                "package": "pkg",
                "checksum": "00000abc",
                "method_ids": 8,
                "matched": False,
                "classes": [{"index": 2}],
                "no_preload_classes": [],
                "methods": [{"index": 4, "flags": ["hot", "startup"], "calls": calls}],
            },
        )

    def test_a_key_cannot_reach_the_terminal_raw(self):
        profile = self.file("in", version_010(b"\x1b[2J\xff"))
        self.assertIn(rb"group \x1b[2J\xff: checksum", self.tool("dump", profile))
        self.assertEqual(self.dump(profile)["groups"][0]["key"], r"\x1b[2J\xff")

    def test_the_dex_file_gives_every_item_a_name(self):
        dump = self.dump(self.regular, "--apk", self.apk)
        with zipfile.ZipFile(self.apk) as archive:
            checksum = archive.getinfo("classes.dex").CRC
        self.assertEqual(dump["groups"][0]["checksum"], f"{checksum:08x}")
        self.assertTrue(dump["groups"][0]["matched"] and methods(dump))
        shown = self.tool("dump", "--apk", self.apk, self.regular).decode()
        for method in methods(dump):
            flags = ",".join(method["flags"])
            self.assertIn(f"  method {method['index']} {method['name']} {flags}\n", shown)

    def test_a_group_of_other_code_says_so(self):
        shown = self.tool("dump", "--apk", self.jars, self.regular).decode()
        self.assertRegex(shown, "group base.apk: .*, matches no dex file\n")
        self.assertNotIn("->", shown)

    def test_a_boot_profile_has_packages_and_boot_flags(self):
        dump = self.dump(self.boot)
        self.assertEqual((dump["kind"], dump["version"]), ("boot", "016"))
        self.assertIn("android", {group["package"] for group in dump["groups"]})
        self.assertTrue(any("64bit" in method["flags"] for method in methods(dump)))

    def test_an_empty_file_is_an_empty_profile(self):
        self.assertEqual(self.dump(self.file("in", b"")), {"kind": "empty", "groups": []})

    def test_text_without_code_lists_its_rules(self):
        rules = self.file("in", "# mine\nLa/B;\nHLa/**;->*\n")
        wanted = [{"line": 2, "text": "La/B;"}, {"line": 3, "text": "HLa/**;->*"}]
        self.assertEqual(self.dump(rules), {"kind": "text", "rules": wanted})
        self.assertEqual(
            self.tool("dump", rules), b"text profile, rules: 2\nline 2: La/B;\nline 3: HLa/**;->*\n"
        )

    def test_text_with_code_shows_its_groups(self):
        method = methods(self.dump(self.regular, "--apk", self.apk))[0]
        dump = self.dump(self.file("in", f"P{method['name']}\nLno/Such;"), "--apk", self.apk)
        self.assertEqual(methods(dump), [{**method, "flags": ["post_startup"], "calls": []}])
        self.assertIn("1 of 2 lines matched nothing", self.notes)


if __name__ == "__main__":
    unittest.main()

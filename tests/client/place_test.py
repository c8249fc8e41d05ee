"""place, on a folder laid out like an Android checkout."""

import json
import unittest

from client.mock import SOURCE, ClientTest

PLACE = ("place", "--tree", "tree", "result")
PROFILE = "frameworks/base/config/boot-image-profile.txt"
PRELOADED = "frameworks/base/config/preloaded-classes"
ART_PRELOADED = "art/build/boot/preloaded-classes"
LICENCE = "#\n# Licence\n#\n"


class Place(ClientTest):
    def setUp(self):
        super().setUp()
        self.write(f"tree/{PROFILE}", LICENCE + "Lgone;\nLkept;\n")
        self.write("result/boot-image-profile.txt", "Lkept;\nLnew;\n")

    def read(self, path=PROFILE):
        return (self.folder / "tree" / path).read_text()

    def places(self, *options, status=0):
        files = self.client_json(*PLACE, *options, status=status)["files"]
        return {entry["path"]: entry["file"] for entry in files}

    def test_shows_the_change_and_writes_nothing(self):
        shown = self.client(*PLACE, stdin="y\n").stdout
        self.assertIn(f"{PROFILE}: 1 line added, 1 removed\n  + Lnew;\n  - Lgone;\n", shown)
        self.assertIn("Lgone;", self.read())

    def test_writes_below_the_licence(self):
        self.assertTrue(self.client_json(*PLACE, "--yes")["written"])
        self.assertEqual(self.read(), LICENCE + "Lkept;\nLnew;\n")
        self.assertIn("up to date", self.client(*PLACE, "--yes").stdout)

    def test_asks_on_a_terminal(self):
        for typed, line in ("\n", "Lgone;"), ("y\n", "Lnew;"):
            self.assertIn("Write 1 file? [y/N]", self.on_terminal(*PLACE, typed=typed))
            self.assertIn(line, self.read())

    def test_a_link_stays_a_link(self):
        link = self.folder / "tree" / PROFILE
        link.symlink_to(link.rename(self.folder / "tree/real.txt"))
        self.client(*PLACE, "--yes")
        self.assertTrue(link.is_symlink())
        self.assertIn("Lnew;", self.read("real.txt"))

    def test_named_outputs_go_to_their_projects(self):
        wanted = {
            PROFILE: "framework/boot-image-profile.txt",
            "frameworks/base/boot/boot-image-profile.txt": "framework/boot-image-profile.txt",
            PRELOADED: "framework/preloaded-classes",
            "art/build/boot/boot-image-profile.txt": "art/boot-image-profile.txt",
            ART_PRELOADED: "art/preloaded-classes",
            "frameworks/base/services/art-profile": "art-profile",
            "packages/modules/Wifi/service/art-profile": "service-wifi.art-profile",
        }
        for path, file in wanted.items():
            self.write(f"tree/{path}", "old\n")
            self.write(f"result/{file}", file.replace("/preloaded-classes", ".C") + "\n")
        self.assertEqual(self.places("--yes"), wanted)
        contents = wanted | {PRELOADED: "art.C\nframework.C", ART_PRELOADED: "art.C"}
        self.assertEqual({path: self.read(path).strip() for path in wanted}, contents)

    def test_each_output_of_the_ready_job_has_a_place(self):
        (job,) = json.loads((SOURCE / "etc/jobs/since-android-16.json").read_text())["jobs"]
        (self.folder / "result/boot-image-profile.txt").unlink()
        self.write("tree/art/build/boot/Android.bp")
        names = "boot-image-profile.txt", "preloaded-classes"
        files = [f"{output['name']}/{name}" for output in job["outputs"] for name in names]
        for file in files:
            self.write(f"result/{file}")
        self.assertCountEqual(self.places().values(), files)

    def test_the_checkouts_denylist_holds_however_it_is_saved(self):
        self.write("result/preloaded-classes", "[La.B;\na.B\na.B$C\na.D\na.E\na.F\n")
        denylist = "\ufeffa.B \r\n# a.D\r\n\r\nLa/E; # why\r\na/F// why"
        self.write("tree/vendor/Android.bp")
        places = {PRELOADED: (), "vendor/list": ("--map=preloaded-classes=vendor/list",)}
        for name in "denylist", "blacklist":
            path = self.write(f"tree/{PRELOADED}-{name}", denylist.encode())
            for place, options in places.items():
                self.write(f"tree/{place}", LICENCE)
                self.client(*PLACE, "--yes", *options)
                self.assertEqual(self.read(place), LICENCE + "[La.B;\na.B$C\na.D\n")
            (self.folder / path).unlink()

    def test_zygotes_list_is_never_replaced_by_half_of_one(self):
        whole = "android.app.Old\njava.lang.Old\n"
        self.write(f"tree/{PRELOADED}", whole)
        for half, lack in ("android.app.New\n", "ART's jars"), ("java.lang.New\n", "framework's"):
            self.write("result/preloaded-classes", half)
            (left,) = self.client_json(*PLACE, "--yes", status=1)["not_placed"]
            self.assertIn(lack, left["reason"])
            self.client(*PLACE, "--yes", f"--map=preloaded-classes={PRELOADED}", status=1)
            self.assertEqual(self.read(PRELOADED), whole)

    def test_the_frameworks_profile_may_lack_art_only_where_art_has_its_own(self):
        self.write("result/art-profile", "La;\n")
        self.write("tree/frameworks/base/services/Android.bp")
        self.write(f"tree/{PROFILE}", "Landroid/os/Old;\nHSLjava/Old;->f()V\n")
        for half in "Ljava/New;\n", "HLandroid/os/New;->f()V\n":
            self.write("result/boot-image-profile.txt", half)
            self.assertNotIn(PROFILE, self.places(status=1))
        self.write("tree/art/build/boot/Android.bp")
        self.assertIn(PROFILE, self.places())

    def test_an_output_named_art_must_have_arts_jars(self):
        path = "art/build/boot/boot-image-profile.txt"
        self.write(f"tree/{path}", "HSLjava/Old;->f()V\n")
        self.write("result/art/boot-image-profile.txt", "HLandroid/icu/New;->f()V\n")
        self.assertNotIn(path, self.places(status=1))
        self.write("result/art/boot-image-profile.txt", "HLjava/New;->f()V\n")
        self.assertIn(path, self.places())

    def test_files_of_an_earlier_result_stay_out(self):
        self.write("result/framework/boot-image-profile.txt", "Lstale;\n")
        self.write(
            "result/report.json", json.dumps({"files": [{"name": "boot-image-profile.txt"}]})
        )
        self.assertEqual(self.places(), {PROFILE: "boot-image-profile.txt"})
        self.assertIn("left from an earlier result", self.client(*PLACE).stdout)

    def test_an_unknown_module_needs_a_map(self):
        self.write("result/acme.art-profile", "La;\n")
        self.write("tree/vendor/acme/Android.bp")
        self.assertIn("use --map acme.art-profile=PATH", self.client(*PLACE).stdout)
        self.client(*PLACE, "--yes", "--map", "acme.art-profile=vendor/acme/art-profile")
        self.assertEqual(self.read("vendor/acme/art-profile"), "La;\n")

    def test_a_map_stays_in_the_checkout(self):
        for path in "../x", f"{self.folder}/x", "frameworks/../../x":
            self.client(*PLACE, "--yes", "--map", f"boot-image-profile.txt={path}", status=2)
        self.assertFalse((self.folder / "x").exists())

    def test_the_wrong_folders_are_named(self):
        done = self.client("place", "--tree", "tree/frameworks", "result", status=1)
        self.assertIn("top of an Android checkout", done.stderr)
        self.write("other/boot.prof")
        self.assertIn("build add", self.client(*PLACE[:3], "other", status=1).stderr)


if __name__ == "__main__":
    unittest.main()

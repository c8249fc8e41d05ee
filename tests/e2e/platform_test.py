"""From what a platform's build or a firmware holds, to the files in a checkout."""

import json
import re
import struct
import unittest
from pathlib import Path

from e2e import apks, crafted, database, model, tiny_dex
from e2e.harness import SOURCE, tool
from e2e.merging import MergeTest, bare_profile

CONFIG, ART = "frameworks/base/config", "art/build/boot"


def jar_with(*methods):
    return tiny_dex.jar(tiny_dex.dex(methods))


def roles_of(answer):
    return {jar["name"]: jar["role"] for jar in answer["jars"]}


class PlatformCase(MergeTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate("--devices=4")
        cls.named = {jar.name: jar for jar in cls.jars}

    def setUp(self):
        super().setUp()
        self.start()

    def tree(self, top, files):
        for name, content in files.items():
            (self.folder / top / name).parent.mkdir(parents=True, exist_ok=True)
            self.file(f"{top}/{name}", content)
        return self.folder / top


class RolesTest(PlatformCase):
    def code_for(self, *paths):
        return {path: jar_with(f"La{n};->f()V") for n, path in enumerate(paths)}

    def test_an_archive_means_the_same_packed_and_unpacked(self):
        archives = {
            "boot": {
                "dex_bootjars_input/acme.jar": "boot",
                "dex_mainlinejars_input/module.jar": "mainline",
                "system/framework/extra.jar": "system-server",
            },
            "system_server": {"services.jar": "system-server", "extra.jar": "system-server"},
            "renamed": {"services.jar": "system-server", "extra.jar": "system-server"},
            "both": {"boot/framework.jar": "boot", "system_server/extra.jar": "system-server"},
            "firmware": {
                "system/framework/framework.jar": "boot",
                "system/framework/services.jar": "system-server",
                "apex/com.android.art/javalib/okhttp.jar": "boot",
                "apex/com.android.art/javalib/service-art.jar": "system-server",
                "apex/com.android.i18n/javalib/core-icu4j.jar": "boot",
                "apex/com.acme/javalib/framework-acme.jar": "mainline",
            },
        }
        for name, roles in archives.items():
            files = self.code_for(*roles)
            wanted = {Path(path).name: role for path, role in roles.items()}
            for given in self.file(f"{name}.zip", apks.zipped(files)), self.tree(name, files):
                with self.subTest(given.name):
                    self.assertEqual(roles_of(self.register(given, build=given.name)), wanted)

    def test_a_firmwares_own_lists_decide(self):
        names = "framework.jar", "framework-nfc.jar", "acme-server.jar", "am.jar"
        code = self.code_for(*(f"system/framework/{name}" for name in names))
        boot = "/system/framework/framework.jar", "/system/framework/framework-nfc.jar"
        server = "/system/framework/acme-server.jar"
        lists = {
            "12": {
                "system/etc/classpaths/bootclasspath.pb": "\n\x1f".join(["", *boot]) + "\x10\x01",
                "system/etc/classpaths/systemserverclasspath.pb": f"\n\x21{server}\x10\x02",
            },
            "11": {
                "init.environ.rc": f"on early-init\n    export BOOTCLASSPATH {':'.join(boot)}\n"
                f"    export SYSTEMSERVERCLASSPATH {server}\n"
            },
        }
        wanted = dict(zip(names, ["boot", "boot", "system-server"], strict=False))
        for release, files in lists.items():
            top = self.tree(release, code | files)
            loose = sorted(top.glob("system/framework/*"))
            for given in [top], [top / "system/framework"], loose:
                self.assertEqual(roles_of(self.register(*given)), wanted)
        self.assertIn("classpaths: am.jar.", self.daemon.client("build", "add", "b", top).stdout)
        self.assertEqual(roles_of(self.register("--boot", loose[1])), {"am.jar": "boot"})

    def test_a_framework_folder_without_lists_gets_a_warning(self):
        top = self.tree("pulled", self.code_for("framework/framework.jar", "framework/am.jar"))
        self.assertIn("guesses: am.jar\n", self.daemon.client("build", "add", "b", top).stderr)

    def test_a_rebuilt_jar_keeps_its_role(self):
        for role in "mainline", "system-server", "boot":
            self.register(f"--{role}", self.file("acme.jar", jar_with("La;->f()V")))
            rebuilt = self.file("acme.jar", jar_with("La;->g()V"))
            self.assertEqual(roles_of(self.register(rebuilt)), {"acme.jar": role})

    def test_a_file_has_one_role(self):
        done = self.daemon.client("build", "add", "b", "--boot", "--mainline", *self.jars, status=1)
        self.assertIn("one role", done.stderr)

    def test_a_mainline_jar_is_matched_and_selected_only_by_name(self):
        others = [jar for jar in self.jars if jar.name != "okhttp.jar"]
        self.register(*others)
        self.register("--mainline", self.named["okhttp.jar"])
        self.register(*self.jars, build="all")
        for build in "b", "all":
            self.send_all(self.profiles, build=build)
        result = self.boot()
        self.assertEqual(result.report["samples_left_out"], 0)
        self.assertEqual(result.texts, self.boot(build="all", skip_jars="okhttp.jar").texts)
        named = self.boot(jars=["okhttp.jar", "framework.jar"]).texts
        self.assertEqual(named, self.boot(build="all", jars=["okhttp.jar", "framework.jar"]).texts)
        self.assertIn("com/android/okhttp", "".join(named["boot-image-profile.txt"]))

    def test_one_file_can_be_unregistered(self):
        self.register(*self.jars)
        self.send_all(self.profiles)
        without = self.boot(skip_jars="okhttp.jar").texts
        self.register("--update", self.file("okhttp.jar", jar_with("La;->f()V")))
        self.daemon.client("build", "unregister", "b", "okhttp.jar")
        result = self.boot()
        self.assertEqual(result.texts, without)
        self.assertNotIn("okhttp.jar", [jar["name"] for jar in result.report["builds"][0]["jars"]])
        self.assertEqual(self.daemon.json("audit")["actions"][1]["action"], "build unregister")
        done = self.daemon.client("build", "unregister", "b", "framwork.jar", status=1)
        self.assertIn("framework.jar", done.stderr)

    def test_a_name_that_two_apps_share_needs_the_package(self):
        apk = self.file("base.apk", jar_with("La;->f()V"))
        for package in "one", "two":
            self.register(f"--package={package}", apk)
        done = self.daemon.client("build", "unregister", "b", "base.apk", status=1)
        self.assertIn("--package", done.stderr)
        self.register(apk)
        self.daemon.client("build", "unregister", "b", "base.apk")
        self.daemon.client("build", "unregister", "b", "--package=one", "base.apk")
        self.assertEqual(self.register("--package=two", apk)["jars"][0]["status"], "unchanged")
        self.assertEqual(self.register("--package=one", apk)["jars"][0]["status"], "added")


class FirstSchemaTest(PlatformCase):
    def setUp(self):
        """A database in which the first release took every file for a boot jar."""
        super().setUp()
        known = re.findall(r'"([\w.*-]+\.jar)"', (SOURCE / "lib/dex/jar_role.c").read_text())
        names = sorted({name.replace("*", "x") for name in known} - {*self.named} | {"base.apk"})
        files = [self.file(name, jar_with(f"La{n};->f()V")) for n, name in enumerate(names)]
        self.register(*files, *self.jars)
        self.send_all(self.profiles)
        self.wanted = self.boot()
        self.daemon.stop()
        self.old = self.new_daemon("old")
        database.copy_into_first_schema(self.daemon, self.old)
        database.execute(self.old, "UPDATE jars SET role = 'boot' WHERE name <> 'services.jar'")

    def check(self, daemon):
        self.daemon = daemon.start()
        result = self.boot()
        self.assertEqual(result.report["builds"], self.wanted.report["builds"])
        self.assertEqual(result.texts, self.wanted.texts)

    def test_its_roles_are_mended(self):
        self.check(self.old)

    def test_its_backup_is_restored(self):
        old = self.new_daemon("file", url=None)
        database.copy_into_first_schema(self.daemon, old)
        restored, scratch = self.new_daemon("restored"), self.folder / "scratch"
        scratch.mkdir()
        tool(
            "restore", "--data-dir", restored.place, database.file_of(old), env={"TMPDIR": scratch}
        )
        self.assertEqual(list(scratch.iterdir()), [])
        self.check(restored)


class TextTest(PlatformCase):
    def test_a_device_and_package_vote_once_under_any_keys(self):
        methods = [f"La;->{name}()V" for name in "fg"]
        (jar,) = self.register(self.file("a.jar", jar_with(*methods)))["jars"]
        (dex,) = jar["dex_files"]
        ids = {"method_ids": dex["methods"], "type_ids": dex["types"]}
        checksum = int(dex["checksum"], 16)
        groups = [("a.jar:p", checksum, [0, 1], []), ("/system/copy.jar:p", checksum, [0], [])]
        self.send(bare_profile("016", groups, **ids))
        result = self.boot(method_threshold=100)
        self.assertEqual(result.lines("boot-image-profile.txt"), [f"H{m}" for m in methods])

        # Different devices under different keys add up, and need no recount.
        for device, group in enumerate(groups):
            self.send(bare_profile("016", [group], **ids), device=device, build="c")
        self.register(self.folder / "a.jar", build="c")
        result = self.boot(method_threshold=100, build="c")
        self.assertEqual(result.lines("boot-image-profile.txt"), [f"H{methods[0]}"])
        self.assertFalse(result.report["recounted"])

    def test_a_boot_profile_from_text_lists_every_dex_file(self):
        self.register(*self.jars)
        method = min(name for name in model.read_code(self.jars).jar_of if "->" in name)
        text = self.lines_file([f"H{method}"])
        self.send(text, boot=1)
        converted = self.folder / "converted.prof"
        tool("convert", "--format=016", "--apk", self.jars[0].parent, text, "-o", converted)
        wanted = {g["key"].partition(":")[0] for g in model.dump(self.profiles[0])["groups"]}
        for profile in converted, self.boot().folder / "boot.prof":
            self.assertEqual({group["key"] for group in model.dump(profile)["groups"]}, wanted)

    def test_receivers_are_sorted_and_defined(self):
        self.register(*(jar for jar in self.jars if jar.name != "core-oj.jar"))
        self.register(*self.jars, build="all")
        for build in "b", "all":
            self.send_all(self.profiles, build=build)
        defined = model.read_code(self.jars).jar_of

        def receiver_lists(build):
            text = "\n".join(sum(self.boot(build=build, inline_caches=True).texts.values(), []))
            return [found.split(",") for found in re.findall(r"\]L[^;]*;(L[^]\n]*)", text)]

        everything = receiver_lists("all")
        self.assertIn("core-oj.jar", {defined[name] for name in sum(everything, [])})
        self.assertNotIn("core-oj.jar", {defined[name] for name in sum(receiver_lists("b"), [])})
        self.assertTrue(any(len({defined[name] for name in names}) > 1 for names in everything))
        self.assertEqual(everything, list(map(sorted, everything)))

    def test_the_tools_boot_text_names_no_foreign_class(self):
        jar = self.file("a.jar", jar_with("La;->f()V"))
        (dex,) = self.register(jar)["jars"][0]["dex_files"]
        extras = [b"Lsecret/App;", b"[La;"]
        names = struct.pack("<H", 2) + b"".join(struct.pack("<H", len(n)) + n for n in extras)
        sections = {crafted.DESCRIPTORS: names} | crafted.first_classes(2, start=dex["types"])
        ids = {"type_ids": dex["types"], "checksum": int(dex["checksum"], 16)}
        profile = self.file("p", crafted.profile([b"a.jar"], dex["methods"], sections, **ids))
        words = "convert", "--format=text", "--apk", jar, profile, "-o-"
        self.assertEqual(tool(*words).stdout, "Lsecret/App;\n[La;\n")
        self.assertEqual(tool(*words, "--boot").stdout, "[La;\n")

    def test_the_stored_denylist_applies_unless_the_merge_names_another(self):
        self.register(*self.jars)
        self.send_all(self.profiles)
        before = self.boot()
        self.assertIn("No denylist applied", before.warnings)
        first, second, *rest = before.lines("preloaded-classes")
        self.daemon.client("file", "put", "denylist", self.lines_file([first]))

        result = self.boot(force_merge=False)
        self.assertEqual(
            (result.lines("preloaded-classes"), result.warnings), ([second, *rest], "")
        )
        outputs = [{"name": "a"}, {"name": "b", "preloaded_classes_denylist": "/dev/null"}]
        result = self.boot(outputs=outputs)
        self.assertEqual(result.lines("a/preloaded-classes"), [second, *rest])
        self.assertEqual(result.lines("b/preloaded-classes"), [first, second, *rest])
        other = self.boot(preloaded_classes_denylist=[second])
        self.assertEqual(other.lines("preloaded-classes"), [first, *rest])
        # A result stays what it was.
        kept = self.daemon.json("what-if", "--result=1")
        self.assertEqual(kept["preloaded_classes"], 2 + len(rest))


class ReadyJobsTest(PlatformCase):
    def setUp(self):
        super().setUp()
        self.register(*self.jars)
        self.send_all(self.profiles)
        self.whole = self.boot(special_package=["android:1", "com.android.systemui:1"]).texts
        self.arts = model.arts_share(self.whole, model.read_code(self.jars))

    def place(self, result, *folders):
        stale = {"boot-image-profile.txt": "Ljava/Stale;\n", "preloaded-classes": "java.Stale\n"}
        files = {f"{folder}/{name}": text for folder in folders for name, text in stale.items()}
        tree = self.tree(f"tree-{next(self.numbers)}", files)
        self.daemon.client("place", "--tree", tree, "--yes", result)
        return {path: (tree / path).read_text().splitlines() for path in files}

    def results_of(self, name):
        """As a scheduled job, and through --outputs."""
        path = SOURCE / "etc/jobs" / name
        self.run_jobs(json.loads(path.read_text()))
        words = "--build=b", "--boot-image-merge", "--out"
        self.assertIn("--min-devices is 10", self.jobs("platform")[0]["message"])
        self.daemon.client("release", "--job=platform", *words[:2])
        self.daemon.client("fetch", "--job=platform", *words, self.folder / "job")
        self.daemon.client("merge", "--outputs", path, *words, self.folder / "merge")
        return self.folder / "job", self.folder / "merge"

    def test_android_11_to_15(self):
        framework = {f"{CONFIG}/{n}": self.whole[n] for n in self.whole if not n.startswith("art")}
        art = {f"{ART}/{name.removeprefix('art.')}": lines for name, lines in self.arts.items()}
        for result in self.results_of("before-android-16.json"):
            self.assertEqual(self.place(result, CONFIG), framework)
            self.assertEqual(self.place(result, CONFIG, ART), framework | art)

    def test_a_warning_that_two_outputs_share_is_given_once(self):
        self.daemon.client("file", "put", "denylist", self.lines_file(["no.such.Class"]))
        result = self.boot(outputs=[{"name": "a"}, {"name": "b"}], special_package=["no.app:1"])
        self.assertEqual(result.warnings.count("no.such.Class"), 1)
        self.assertEqual(result.warnings.count("no.app"), 1)

    def test_android_16(self):
        arts_lines = set(self.arts["art.boot-image-profile.txt"])
        for result in self.results_of("since-android-16.json"):
            tree = self.place(result, CONFIG, ART)
            names = {path: {line.partition("+")[0] for line in tree[path]} for path in tree}
            preloaded = tree[f"{CONFIG}/preloaded-classes"]
            self.assertEqual(preloaded, sorted(preloaded))
            self.assertGreaterEqual(set(preloaded), set(self.whole["preloaded-classes"]))
            self.assertGreaterEqual(names[f"{ART}/boot-image-profile.txt"], arts_lines)
            self.assertFalse(names[f"{CONFIG}/boot-image-profile.txt"] & arts_lines)


if __name__ == "__main__":
    unittest.main()

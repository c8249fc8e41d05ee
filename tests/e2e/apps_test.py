"""Apps: whose code an APK is, which samples count, and what the installer gets."""

import json
import random
import unittest
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from e2e import apks, model, tiny_dex
from e2e.harness import tool, wait_for
from e2e.merging import MergeTest, bare_profile

METHODS = 8


@dataclass
class Apk:
    path: Path
    checksums: list
    ids: dict

    def group(self, key, hot, position=0):
        return key, self.checksums[position], hot, []


def hot_groups(profile):
    return [
        (int(group["checksum"], 16), [method["index"] for method in group["methods"]])
        for group in model.dump(profile)["groups"]
    ]


class AppCase(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def apk(self, path, *classes, package=None, extra="z"):
        """Has a dex file for each class, each with the same id counts. `extra` varies a version."""
        names = [*(f"m{n}" for n in range(METHODS - 1)), extra]
        code = tiny_dex.jar(*(tiny_dex.dex([f"L{c};->{n}()V" for n in names]) for c in classes))
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        file = self.file(
            path, apks.with_manifest(code, apks.manifest(package)) if package else code
        )
        with zipfile.ZipFile(file) as archive:
            checksums = [entry.CRC for entry in archive.infolist()][: len(classes)]
        return Apk(file, checksums, {"method_ids": METHODS, "type_ids": 2})

    def report(self, apk, *groups, version="015", **query):
        query = query if version == "016" else {"package": "app"} | query
        self.send(bare_profile(version, groups, **apk.ids), **query)

    def convert(self, apk, version, *groups):
        source = self.file("source.prof", bare_profile("015", groups, **apk.ids))
        tool("convert", f"--format={version}", source, "-o", self.folder / "converted.prof")
        return self.folder / "converted.prof"

    def dms(self, result):
        return {name: hot_groups(result.folder / name) for name in result.names if ".dm" in name}


class RegisteringTest(AppCase):
    def test_a_folder_or_a_zip_of_apps_needs_no_package(self):
        packages = [f"com.example.app{n}" for n in range(5)]
        files = {f"{p}/base.apk": self.apk(f"apps/{p}/base.apk", "a", package=p) for p in packages}
        self.file(f"apps/{packages[0]}/base.dm", apks.zipped({"primary.prof": b""}))
        archive = apks.zipped({name: apk.path.read_bytes() for name, apk in files.items()})
        for given in self.folder / "apps", self.file("apps.zip", archive):
            jars = self.register(given, build=given.name)["jars"]
            self.assertEqual(
                [(j["package"], j["role"]) for j in jars], [(p, "app") for p in packages]
            )
        done = self.daemon.client("build", "add", "b", self.folder / "apps")
        self.assertEqual(done.stderr, "")

    def test_a_manifest_in_either_encoding(self):
        code = self.apk("code.jar", "a").path.read_bytes()
        for package in "a.b", "a." + "b" * 200:
            for utf8 in False, True:
                apk = self.file("download", apks.with_manifest(code, apks.manifest(package, utf8)))
                self.assertEqual(self.register(apk)["jars"][0]["package"], package)

    def test_an_unreadable_manifest_needs_the_package(self):
        code = self.apk("code.jar", "a").path.read_bytes()
        for manifest in b"", b"<manifest/>", apks.manifest("a.b")[:-9], apks.manifest("../a"):
            apk = self.file("a.apk", apks.with_manifest(code, manifest))
            done = self.daemon.client("build", "add", "b", apk, status=1)
            self.assertIn("a.apk needs --package", done.stderr)
            self.assertEqual(self.register("--package=p", apk)["jars"][0]["package"], "p")

    def test_an_apk_is_never_a_boot_jar(self):
        jar = self.apk("a.jar", "platform")
        named, unnamed = self.apk("b.apk", "named", package="app"), self.apk("c.apk", "unnamed")
        self.register("--boot", jar.path, named.path, unnamed.path)
        groups = [code.group(f"{code.path.name}:app", [0]) for code in (jar, named, unnamed)]
        self.report(jar, *groups, version="016")
        self.assertEqual(self.boot().lines("boot-image-profile.txt"), ["HLplatform;->m0()V"])

    def test_samples_without_a_package_find_the_apk_by_checksum(self):
        apk = self.apk("base.apk", "a", package="com.example")
        self.register(apk.path, self.apk("framework.jar", "platform").path)
        self.send(bare_profile("015", [apk.group("base.apk", [1])], **apk.ids))
        self.assertEqual(self.merge(force_merge=True).lines("baseline-prof.txt"), ["HLa;->m1()V"])


class SharedCodeTest(AppCase):
    def test_code_serves_on_every_build_that_has_its_checksum(self):
        apk = self.apk("shop.apk", "a", package="app")
        self.report(apk, apk.group("base.apk", [1]))
        self.assertNotIn("baseline-prof.txt", self.app().names)
        self.register(apk.path, build="elsewhere")
        self.register(self.apk("newer.apk", "a", package="app", extra="y").path, build="unused")
        result = self.app(force_merge=False, dm=True)
        self.assertEqual(result.lines("baseline-prof.txt"), ["HLa;->m1()V"])
        self.assertEqual(self.dms(result), {"shop.dm": [(apk.checksums[0], [1])]})

    def test_the_version_of_most_devices_is_the_target_and_others_pool_into_it(self):
        old = self.apk("old.apk", "Cart", package="app")
        new = self.apk("new.apk", "Cart", package="app", extra="add")  # shifts each index by one
        for apk in old, new:
            self.register(apk.path, build=apk.path.stem)
        for device in "de":
            self.report(old, old.group("base.apk", [1]), device=device)
        self.report(new, new.group("base.apk", [3]), device="f")
        self.assertEqual(self.dms(self.app(dm=True)), {"old.dm": [(old.checksums[0], [1, 2])]})
        self.register(new.path)
        self.assertEqual(self.dms(self.app(dm=True)), {"new.dm": [(new.checksums[0], [2, 3])]})

    def test_a_device_counts_once_for_its_newest_version(self):
        old = self.apk("old.apk", "Shared", "Old", package="app")
        new = self.apk("new.apk", "Shared", "New", package="app")
        for apk in old, new:
            self.register(apk.path, build=apk.path.stem)

        def run(apk, device, **options):
            suffix = ":app" if options else ""
            groups = [apk.group(f"base.apk!classes{n + 2}.dex{suffix}", [1], n) for n in range(2)]
            self.report(apk, *groups, device=device, **options)
            return list(self.dms(self.app(dm=True)))

        self.assertEqual(run(old, "d"), ["old.dm"])
        self.assertEqual(run(new, "e"), ["new.dm"])
        self.assertEqual(run(old, "d", version="016"), ["new.dm"])
        self.assertEqual(run(old, "f"), ["old.dm"])
        self.assertEqual(run(new, "f", version="016"), ["new.dm"])

    def test_a_version_is_borrowed_whole_whatever_its_keys(self):
        base, split = self.apk("Shop.apk", "Cart"), self.apk("Shop_camera.apk", "Camera")
        older = self.apk("older.apk", "Cart", extra="y"), self.apk("split_old.apk", "Gone")
        self.register("--package=app", *(apk.path for apk in older), build="older")
        self.register("--package=app", base.path, split.path, build="registry")
        self.report(base, split.group("classes.dex", [1]), base.group("classes2.dex", [1]))
        self.report(base, base.group("Shop.apk", [2]), device="e")
        self.report(base, *(apk.group(apk.path.name, [3]) for apk in older), device="old")
        wanted = {
            "Shop.dm": [(base.checksums[0], [1, 2, 3])],
            "Shop_camera.dm": [(split.checksums[0], [1])],
        }
        self.assertEqual(self.dms(self.app(dm=True)), wanted)
        self.register("--package=app", base.path)
        self.assertEqual(self.dms(self.app(dm=True)), wanted)

    def test_an_update_pools_into_borrowed_code(self):
        old, new = self.apk("old.apk", "Cart"), self.apk("base.apk", "Cart", extra="y")
        self.register("--package=app", old.path, build="registry")
        for device, apk, hot in ("d", old, [1]), ("e", old, [1]), ("f", new, [2]):
            self.report(apk, apk.group("base.apk", hot), device=device)
        (entry,) = self.app().report["unregistered"]
        self.daemon.client(*entry["cure"].split()[1:], cwd=self.folder)
        self.assertEqual(self.dms(self.app(dm=True)), {"old.dm": [(old.checksums[0], [1, 2])]})

    def test_retention_keeps_code_that_another_build_uses(self):
        used, unused = (self.apk(f"{c}.apk", c, package=p) for c, p in (("a", "app"), ("b", "b")))
        self.register(used.path, unused.path, build="registry")
        self.report(used, used.group("base.apk", [1]))
        self.daemon.reload({"retention": {"idle_builds": "3s"}})

        def registry_is_gone():
            self.report(used, used.group("base.apk", [1]))
            return [build["name"] for build in self.daemon.json("builds")["builds"]] == ["b"]

        wait_for(registry_is_gone, "retention")
        self.daemon.reload({})
        self.report(used, used.group("base.apk", [1]))
        self.assertEqual(self.app().lines("baseline-prof.txt"), ["HLa;->m1()V"])
        self.report(unused, unused.group("base.apk", [1]), package="b")
        self.assertNotIn("baseline-prof.txt", self.app(package="b").names)
        tool("verify", self.daemon.place)
        self.daemon.client("build", "unregister", "b", "a.apk")
        self.assertNotIn("baseline-prof.txt", self.app().names)

    def test_removing_a_build_takes_its_code_along(self):
        apk = self.apk("a.apk", "a", package="app")
        self.register(apk.path, build="registry")
        self.report(apk, apk.group("base.apk", [1]))
        self.daemon.client("build", "remove", "registry")
        self.assertNotIn("baseline-prof.txt", self.app().names)


class BootFormatTest(AppCase):
    def test_either_format_gives_the_same_result(self):
        (apk,), profiles = self.simulate("--app", "--devices=6")
        rng = random.Random(5)
        self.register("--package=app", apk)
        self.send_all(profiles, package="app")
        for profile in profiles:
            converted = self.folder / profile.name
            tool("convert", "--format=016", profile, "-o", converted)
            for form in rng.choice([[profile], [converted], [converted, profile]]):
                self.send(form, device=profile.stem, package="app", build="mixed")
        self.register("--package=app", apk, build="next")
        for options in {}, {"min_device_share": 50, "hot_threshold": 60, "inline_caches": True}:
            wanted = self.app(**options)
            for build in {"build": "mixed"}, {"build": "next", "also_build": "mixed"}:
                result = self.app(**options, **build)
                self.assertEqual(result.texts, wanted.texts)
                self.assertEqual(result.bytes("primary.prof"), wanted.bytes("primary.prof"))
                self.assertEqual(result.report["devices"], len(profiles))

    def test_only_the_apps_own_groups_count_and_boot_flags_go(self):
        jars, profiles = self.simulate()
        self.register(*jars)
        self.send_all(profiles)
        code = self.file("systemui.apk", jars[0].read_bytes())
        self.register("--package=com.android.systemui", code)
        result = self.app(package="com.android.systemui")
        facts = set()
        for profile in profiles:
            facts |= model.read_facts(profile, code)["com.android.systemui"]
        wanted = {fact for fact in facts if fact[0] != "call"}
        got = model.read_facts(result.folder / "primary.prof", code)[None]
        self.assertEqual({fact for fact in got if fact[0] != "call"}, wanted)
        self.assertEqual((result.report["profiles"][0]["version"], result.warnings), ("015", ""))
        question = "--build=b", "--package=com.android.systemui"
        self.assertEqual(self.daemon.json("what-if", *question)["kind"], "regular")

    def test_a_question_does_not_tell_a_rare_app_from_an_absent_one(self):
        self.daemon.reload({"packages": {"min_devices": 2}})
        apk = self.apk("base.apk", "Cart")
        self.report(apk, apk.group("base.apk:rare", [1]), version="016")
        messages, token = set(), self.daemon.token("reader", "read")
        for package in "rare", "absent":
            self.register(f"--package={package}", apk.path)
            body = json.dumps({"build": "b", "package": package}).encode()
            answer = self.daemon.request_as(token, "POST", "/v1/query/what-if", body)
            messages.add(answer.message.replace(package, "P"))
        self.assertEqual(len(messages), 1, messages)

    def test_without_the_code_the_report_asks_for_it(self):
        apk = self.apk("base.apk", "a")
        self.report(apk, apk.group("base.apk:app", [1]), version="016")
        report = self.app().report
        self.assertEqual(report["outcome"], "skipped-empty")
        cures = [entry["cure"] for entry in report["unregistered"]]
        self.assertEqual(cures, ["fleetprof build add --package app b base.apk"])


class InstallerTest(AppCase):
    def test_a_dex_file_is_one_group_under_any_keys(self):
        apk = self.apk("base.apk", "a")
        self.report(apk, apk.group("classes.dex", [1, 2]), device="gradle")
        self.report(apk, apk.group("base.apk", [0, 1]), apk.group("other.apk", [0]))
        wanted = [(apk.checksums[0], [0, 1, 2])]
        for _ in range(2):
            result = self.app(dm=True)
            self.assertEqual(hot_groups(result.folder / "primary.prof"), wanted)
            self.assertEqual(self.dms(result), {"base.dm": wanted})
            self.assertEqual(result.report["samples"], 2)
            shared = self.app(min_device_share=100).folder / "primary.prof"
            self.assertEqual(hot_groups(shared), [(apk.checksums[0], [1])])
            self.register("--package=app", apk.path)

    def test_each_apk_gets_only_its_own_groups(self):
        base, split = self.apk("shop.apk", "a", "b"), self.apk("split_camera.apk", "c")
        groups = base.group("base.apk", [1]), base.group("base.apk!classes2.dex", [2], 1)
        self.report(base, *groups, split.group("split_camera.apk", [3]))
        of_base = list(zip(base.checksums, [[1], [2]], strict=True))
        wanted = {"split_camera.dm": [(split.checksums[0], [3])]}
        self.assertEqual(self.dms(self.app(dm=True)), wanted | {"base.dm": of_base})
        self.register("--package=app", base.path, split.path, self.apk("split_x.apk", "d").path)
        result = self.app(dm=True)
        self.assertEqual(self.dms(result), wanted | {"shop.dm": of_base})
        self.assertIn("There is no split_x.dm: split_x.apk has no hot method", result.warnings)

    def test_bare_dex_files_are_the_base_apks(self):
        apk = self.apk("base.apk", "a", "b")
        files = [self.folder / "classes.dex", self.folder / "classes2.dex"]
        with zipfile.ZipFile(apk.path) as archive:
            for file in files:
                code = archive.read(file.name)
                file.write_bytes(
                    code[:8] + zlib.adler32(code[12:]).to_bytes(4, "little") + code[12:]
                )
        apk.checksums = [zlib.crc32(file.read_bytes()) for file in files]
        self.register("--package=app", *files)
        self.report(apk, apk.group("base.apk", [1]), apk.group("base.apk!classes2.dex", [2], 1))
        wanted = list(zip(apk.checksums, [[1], [2]], strict=True))
        self.assertEqual(self.dms(self.app(dm=True)), {"base.dm": wanted})

    def test_keys_follow_the_dex_files_positions(self):
        apk = self.apk("base.apk", "a", "b")
        self.register("--package=app", apk.path)
        self.report(apk, apk.group("base.apk!classes2.dex", [1]), apk.group("base.apk", [2], 1))
        groups = model.dump(self.app(dm=True).folder / "base.dm")["groups"]
        keys = "base.apk", "base.apk!classes2.dex"
        found = [(group["key"], int(group["checksum"], 16)) for group in groups]
        self.assertEqual(found, list(zip(keys, apk.checksums, strict=True)))

    def test_the_version_is_todays_unless_devices_or_the_format_say_otherwise(self):
        def version(**options):
            return model.dump(self.app(dm=True, **options).folder / "base.dm")["version"]

        apk = self.apk("base.apk", "a")
        self.send(self.convert(apk, "010", apk.group("classes.dex", [1])), package="app")
        self.assertIn("There is no base.dm: ", self.app(dm=True).warnings)
        self.register("--package=app", apk.path)
        self.assertEqual((version(), version(format="010")), ("015", "010"))
        kept = self.daemon.json("results")["results"][1]["id"]
        self.assertEqual(version(result=kept), "015")
        self.send(self.convert(apk, "010", apk.group("base.apk", [2])), package="app", device="11")
        self.assertEqual(version(), "010")

    def test_no_dm_mixes_versions_or_passes_arts_limit(self):
        one, two = self.apk("1.apk", "a"), self.apk("2.apk", "b", "c")
        for device in "ef":
            self.report(one, one.group("base.apk", [1]), device=device)
        self.report(two, two.group("base.apk", [1]), two.group("base.apk!classes2.dex", [1], 1))
        result = self.app(dm=True)
        self.assertEqual(self.dms(result), {})
        self.assertIn("several versions of base.apk", result.warnings)

        keys = ["base.apk", *(f"base.apk!classes{n}.dex" for n in range(2, 8))]
        groups = [(key, n, range(60000), []) for n, key in enumerate(keys)]
        self.send(bare_profile("015", groups, 60000), package="large")
        result = self.app(dm=True, package="large")
        self.assertEqual((result.outcome, self.dms(result)), ("published", {}))
        self.assertIn("There is no base.dm", result.warnings)

    def test_the_tool_keeps_the_same_rules(self):
        base, split = self.apk("base.apk", "a"), self.apk("split_b.apk", "b")
        groups = base.group("classes.dex", [1]), split.group("classes2.dex", [2])
        words = "convert", "--format=dm", self.convert(base, "010", *groups), "-o"
        dm = self.folder / "base.dm"
        self.assertIn("--apk", tool(*words, dm, status=1).stderr)
        both = f"--apk={base.path}", f"--apk={split.path}"
        self.assertIn("for one APK", tool(*words, dm, *both, status=1).stderr)
        self.assertIn("1 groups are not of base.apk", tool(*words, dm, both[0]).stderr)
        self.assertEqual(hot_groups(dm), [(base.checksums[0], [1])])
        self.assertEqual(model.dump(dm)["version"], "015")

    def test_a_devices_key_is_no_path(self):
        apk = self.apk("base.apk", "a", "b")
        self.report(apk, apk.group("../base.apk", [1]), apk.group("../..apk", [1], 1))
        self.assertEqual(list(self.dms(self.app(dm=True))), ["base.dm"])

    def test_only_the_baseline_has_inline_caches_and_the_report_warns_of_gradle(self):
        (apk,), profiles = self.simulate("--app")
        self.register("--package=app", apk)
        self.send_all(profiles, package="app")
        plain, result = self.app(), self.app(inline_caches=True)
        self.assertEqual(result.lines("startup-prof.txt"), plain.lines("startup-prof.txt"))
        count = sum("+" in line for line in result.lines("baseline-prof.txt"))
        self.assertIn(f"inline caches ({count}). The platform's build reads", result.warnings)
        self.assertNotIn("Gradle", plain.warnings)


class ManyAppsTest(AppCase):
    def setUp(self):
        super().setUp()
        self.apps = {name: self.apk(f"{name.title()}.apk", name, package=name) for name in "abc"}
        self.register(*(apk.path for apk in self.apps.values()), build="registry")
        self.report(self.apps["a"], self.apps["a"].group("A.apk", [1]), package="a")
        self.report(self.apps["b"], self.apps["b"].group("B.apk:b", [2]), version="016")

    def test_merge_fetch_and_place(self):
        merged = self.app(package="*")
        self.assertEqual([report["package"] for report in merged.report["merges"]], ["a", "b"])
        self.assertEqual(merged.lines("b/baseline-prof.txt"), ["HLb;->m2()V"])
        out = self.folder / "fetched"
        fetched = self.daemon.json("fetch", "--build=b", "--package=*", "--out", out)["results"]
        self.assertEqual(len(fetched), 2)
        self.daemon.client("fetch", "--build=b", "--package=x*", "--out", out, status=1)

        profiles = self.folder / "tree/vendor/profiles"
        profiles.mkdir(parents=True)
        place = "place", "--tree", self.folder / "tree", "--yes", out
        self.assertIn("needs --profile-dir", self.daemon.client(*place, status=1).stderr)
        self.daemon.client(*place, "--profile-dir=vendor/profiles")
        wanted = {f"{name.title()}.prof": merged.bytes(f"{name}/primary.prof") for name in "ab"}
        self.assertEqual({path.name: path.read_bytes() for path in profiles.iterdir()}, wanted)

    def test_of_two_modules_for_one_app_the_one_that_runs_gets_the_profile(self):
        first = self.apk("Net.apk", "Net", package="net")
        second = self.apk("NetNext.apk", "Net", package="net", extra="y")
        self.register(first.path, second.path)
        self.report(second, second.group("NetNext.apk", [1]), package="net")
        result = self.app(package="net")
        self.assertIn("Net.apk and NetNext.apk look like two versions", result.warnings)
        placed = self.daemon.json("place", "--tree", self.folder, "--profile-dir=.", result.folder)
        self.assertEqual([file["path"] for file in placed["files"]], ["./NetNext.prof"])

    def test_one_apps_failure_spares_the_others(self):
        result = self.app(package="*", jars="B.apk", status=1)
        outcomes = [report["outcome"] for report in result.report["merges"]]
        self.assertEqual(outcomes, ["failed", "published"])
        self.assertIn("b/primary.prof", result.names)

    def test_a_name_is_no_glob_and_no_path(self):
        for package in "a*", "../up":
            self.report(self.apps["c"], self.apps["c"].group("base.apk", [1]), package=package)
        self.assertEqual(self.app(package="a*").report["package"], "a*")
        self.assertEqual(
            {name.split("/")[0] for name in self.app(package="*").names}, {*"ab", "a*"}
        )
        self.assertFalse((self.folder / "up").exists())

    def test_a_new_build_gets_every_app_by_pooling(self):
        self.register(*(apk.path for apk in self.apps.values()), build="next")
        reports = self.app(build="next", package="*", also_build="b").report["merges"]
        outcomes = [report["outcome"] for report in reports]
        self.assertEqual(outcomes, ["published", "published", "skipped-empty"])
        question = "--build=next", "--package=a", "--also-build=b"
        self.assertEqual(self.daemon.json("what-if", *question)["methods"], 1)

    def test_a_scheduled_job_finds_apps_in_boot_profiles(self):
        job = {"every": "1h", "build": "*", "force_merge": True}
        self.run_jobs({"jobs": [job | {"name": p, "package": p} for p in ("*", "b")]})
        self.assertEqual([job["package"] for job in self.jobs("*")], ["a", "b"])
        self.assertEqual([job["outcome"] for job in self.jobs("b")], ["published"])


if __name__ == "__main__":
    unittest.main()

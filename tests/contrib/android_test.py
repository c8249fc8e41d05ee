"""contrib/add-to-android, on a made-up Android checkout."""

import io
import json
import os
import re
import runpy
import ssl
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from client.mock import CLIENT, SOURCE

TOKEN, OTHER_TOKEN = "fp_enrol_" + "a" * 64, "fp_enrol_" + "b" * 64
SERVER = "https://profiles.example:8443"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def add_to_android(*words):
    """In this process, since starting Python for each case would take most of the time."""
    words = [str(word) for word in (SOURCE / "contrib/add-to-android", *words)]
    out, err, status = io.StringIO(), io.StringIO(), 0
    with mock.patch.multiple(sys, argv=words, stdout=out, stderr=err):
        try:
            runpy.run_path(words[0], run_name="__main__")
        except SystemExit as end:
            print(end.code, file=err)
            status = end.code
    return subprocess.CompletedProcess(words, status, out.getvalue(), err.getvalue())


def services(text):
    """Each service's command, read by init's rules for backslashes, quotes and "$"."""
    commands = {}
    for line in re.sub(r"(?<= )\\\n *", "", text).splitlines():
        if line.startswith("service "):
            assert re.fullmatch(r'(\\.|\$\$|[^\\"$])*', line), line
            words = re.findall(r"(?:\\.|[^ \\])+", line)
            words = [re.sub(r"\\(.)", r"\1", word).replace("$$", "$") for word in words]
            commands[words[1]] = words[2:]
    return commands


class AddToAndroid(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="android tree ")
        self.addCleanup(folder.cleanup)
        self.tree = Path(folder.name)
        self.module = self.tree / "external/fleetprof"
        for name in "build/soong", "system/sepolicy", "external/curl", "external/zlib":
            self.put(f"{name}/Android.bp", "")
        self.token = self.put("token", TOKEN)

    def put(self, name, text, encoding="utf-8"):
        path = self.tree / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    def attempt(self, *options):
        done = add_to_android(self.tree, *options)
        self.assertNotIn(TOKEN, done.stdout + done.stderr)
        return done

    def add(self, *options):
        done = self.attempt(*options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def add_first(self, *options):
        return self.add("--server", SERVER, "--token-file", self.token, *options)

    def read(self, name):
        return (self.module / name).read_text(encoding="utf-8")

    def files(self):
        paths = [path for path in self.tree.rglob("*") if path.is_file()]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}

    def blueprint(self, name):
        text = re.sub(r"//.*", "", self.read("Android.bp"))
        return json.loads("[" + re.search(rf"(?s)\b{name}: \[(.*?),?\s*\]", text)[1] + "]")

    def made(self, variant, sdk, variable):
        makefile = f"include product.mk board.mk\nall: ; @echo $({variable})"
        settings = f"TARGET_BUILD_VARIANT={variant}", f"PLATFORM_SDK_VERSION={sdk}"
        environment = {"PATH": os.environ["PATH"]}
        return run(
            "make", "-f-", *settings, input=makefile, cwd=self.module, env=environment
        ).stdout

    def test_the_module_compiles_and_takes_its_services_options(self):
        self.add_first("--label", "site=lab")
        flags = [*self.blueprint("cflags"), "-std=c11", "-Werror=implicit-function-declaration"]
        flags += [f"-I{name}" for name in self.blueprint("local_include_dirs")]
        libraries = [name.replace("lib", "-l", 1) for name in self.blueprint("shared_libs")]
        done = run("cc", *flags, *self.blueprint("srcs"), *libraries, cwd=self.module)
        self.assertEqual(done.returncode, 0, done.stderr)

        version = run(CLIENT, "--version").stdout.split()[1]
        commands = services(self.read("fleetprof-agent.rc"))
        self.assertEqual(commands["fleetprof_round"], [*commands["fleetprof_agent"], "--now"])
        done = run(self.module / "a.out", *commands["fleetprof_round"][1:], "--version")
        self.assertEqual(done.stdout, f"fleetprof-agent {version}\n", done.stderr)

    def test_the_service_gets_the_settings_as_they_were_typed(self):
        label = 'own er=Zoë "a" \\n ${ro.serialno} $x # @COMMAND@ \\'
        self.assertIn("include external/fleetprof/board.mk", self.add_first("--label", label))
        command = services(self.read("fleetprof-agent.rc"))["fleetprof_agent"]
        wanted = [
            "/system_ext/bin/fleetprof-agent",
            f"--server={SERVER}",
            "--token-file=/system_ext/etc/fleetprof/enrol.token",
            "--state=/data/misc/fleetprof",
            f"--label={label}",
            "--enable-profiling",
        ]
        self.assertEqual(command, wanted)
        patterns = [line.split()[0] for line in self.read("sepolicy/file_contexts").splitlines()]
        for word in command[0], *command[2:4]:
            self.assertRegex(word.split("=")[-1], f"^({'|'.join(patterns)})$")

    def test_a_user_build_gets_nothing(self):
        self.add_first()
        for sdk, variable, words in [
            (30, "BOARD_PLAT_PRIVATE_SEPOLICY_DIR", "external/fleetprof/sepolicy"),
            (36, "SYSTEM_EXT_PRIVATE_SEPOLICY_DIRS", "external/fleetprof/sepolicy"),
            (36, "PRODUCT_PACKAGES", "fleetprof-agent"),
            (36, "PRODUCT_SYSTEM_EXT_PROPERTIES", "dalvik.vm.profilebootclasspath=true"),
        ]:
            self.assertIn(words, self.made("userdebug", sdk, variable))
            self.assertEqual(self.made("user", sdk, variable), "\n")

    def test_an_update_replaces_the_sources_and_keeps_the_rest(self):
        self.add_first("--label", "site=lab", "--no-profiling")
        self.assertNotIn("profil", self.made("eng", 36, "PRODUCT_SYSTEM_EXT_PROPERTIES"))
        self.assertNotIn("--enable-profiling", self.read("fleetprof-agent.rc"))
        self.put("external/fleetprof/.git/HEAD", "mine")
        before = self.files()
        self.put("external/fleetprof/src/lib/base/old.c", "")
        edited = self.put("external/fleetprof/src/client/agent/phone.c", "")
        self.assertRegex(self.add(), "token: +kept")
        after = self.files()
        self.assertEqual(after.pop(edited)[0], before.pop(edited)[0])
        self.assertEqual(after, before)

    def test_the_token_is_private_and_taken_as_people_save_it(self):
        self.add_first()
        saved = self.put("new token", f"\ufeff\r\n {OTHER_TOKEN}\t\r\n\r\n")
        self.assertRegex(self.add("--token-file", saved), "token: +replaced")
        self.assertEqual(self.read("enrol.token"), OTHER_TOKEN + "\n")
        self.assertEqual((self.module / "enrol.token").stat().st_mode & 0o077, 0)

    def test_only_the_certificates_of_a_ca_file_are_installed(self):
        both = self.tree / "both.pem"
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-"
        pem = run("openssl", "req", "-x509", "-subj", "/CN=ca", *key, check=True).stdout
        self.put(both.name, "\ufeff" + pem.replace("\n", "\r\n"))
        self.add_first("--ca-file", both)
        self.add()
        self.assertEqual(self.read("ca.pem"), pem[pem.index(ssl.PEM_HEADER) :])
        self.assertEqual(self.blueprint("required"), ["fleetprof-enrol.token", "fleetprof-ca.pem"])
        self.assertIn("--ca-file=/system_ext/etc/fleetprof/ca.pem", self.read("fleetprof-agent.rc"))
        self.add("--server", SERVER)
        self.assertFalse((self.module / "ca.pem").exists())
        self.assertNotIn("ca.pem", self.read("Android.bp") + self.read("fleetprof-agent.rc"))

    def assert_refused(self, words, *options):
        before = self.files()
        done = self.attempt(*options)
        self.assertTrue(done.returncode)
        self.assertIn(words, done.stderr)
        self.assertEqual(self.files(), before)

    def test_bad_input_changes_nothing(self):
        good = "--server", SERVER, "--token-file", self.token
        self.assert_refused("give --server", "--token-file", self.token)
        self.assert_refused("give --token-file", "--server", SERVER)
        self.assert_refused("give --server as well", "--label", "a=b")
        for words, *options in [
            ("needs https://", "--server", "http://profiles.example"),
            ("takes a URL", "--server", "https://profiles.example:port"),
            ("not KEY=VALUE", "--label", "a=b\n    user root"),
            ("same key", "--label", "a=b", "--label", "a=c"),
            ("not the token itself", "--token-file", TOKEN),
            ("must hold one token", "--token-file", self.put("two", f"{TOKEN}\n{TOKEN}")),
            ("another role", "--token-file", self.put("admin", "fp_" + "a" * 64)),
            ("save it as UTF-8", "--token-file", self.put("wide", TOKEN, "utf-16")),
            ("certificates in PEM", "--ca-file", self.token),
        ]:
            self.assert_refused(words, *good, *options)
        self.put("external/fleetprof/README", "someone's")
        self.assert_refused("move it away", *good)
        (self.tree / "external/curl/Android.bp").unlink()
        self.assert_refused("not the top of an Android checkout", *good)


if __name__ == "__main__":
    unittest.main()

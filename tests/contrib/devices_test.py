"""fleetprof-adb and fleetprof-device, with stand-ins for adb and for the daemon."""

import shutil
import unittest

from client.mock import CLIENT, HANG_UP, SOURCE, Answer, ClientTest, TcpServer, error

BUILD = "acme/phone/x:14/UP1A+b&c/1:userdebug/dev-keys"
STAND_IN = SOURCE / "tests/contrib/stand-in"
HOST_TOOLS = "awk", "mktemp", "rm", "tr"
# A device has mksh, toybox and Android's own commands.
DEVICE_STAND_INS = "getprop", "setprop", "device_config", "cmd", "id", "stop", "start", "tr"
TOYBOX_TOOLS = "find", "od", "printf", "sed", "truncate"
PROFILE = "data/misc/profiles/cur/0/com.mail/primary.prof"
FLAGS = "profilebootclasspath", "profilesystemserver"
# What "cmd package snapshot-profile" says.
BOOTING = "cmd: Can't find service: package\n"
PROFILING_IS_OFF = {
    "Android 11 to 13": "Error: Runtime profiling is not enabled\n",
    "Android 14 to 16": "\nException occurred:\nBoot image profiling not enabled\n\tat a.B.c\n",
}


@unittest.skipUnless(shutil.which("mksh") and shutil.which("toybox"), "needs mksh and toybox")
class DeviceTest(ClientTest):
    def setUp(self):
        super().setUp()
        host = {name: shutil.which(name) for name in HOST_TOOLS}
        self.bin = self.link("bin", host | {"adb": STAND_IN, "fleetprof": CLIENT})
        device = dict.fromkeys(DEVICE_STAND_INS, STAND_IN) | {"sh": shutil.which("mksh")}
        device |= dict.fromkeys(TOYBOX_TOOLS, shutil.which("toybox"))
        self.device_bin = self.link("device-bin", device)
        # Nothing else is on either PATH, so a real adb is out of reach.
        self.environment.update(
            PATH=str(self.bin),
            DEVICE_PATH=str(self.device_bin),
            DEVICES=str(self.folder / "devices"),
        )

    def link(self, folder, programs):
        (self.folder / folder).mkdir()
        for name, target in programs.items():
            (self.folder / folder / name).symlink_to(target)
        return self.folder / folder

    def attach(self, serial, changes=None):
        files = {
            "state": "device",
            "ro.debuggable": "1",
            "ro.build.fingerprint": BUILD,
            "ro.serialno": f"SN of {serial}",
            "snapshot": serial,
            "data/misc/profman/android.prof": "stale",
            PROFILE: "old",
            "log": "",
        }
        for name, content in (files | (changes or {})).items():
            self.write(f"devices/{serial}/{name}", content)
        return self.folder / "devices" / serial


class OverAdb(DeviceTest):
    def script(self, *arguments, status=0):
        return self.run_program(SOURCE / "contrib/fleetprof-adb", *arguments, status=status)

    def assert_restarts_afresh(self, command, changes):
        devices = self.attach("a"), self.attach("b")
        self.script(command)
        steps = [change.format(flag) for flag in FLAGS for change in changes]
        for device in devices:
            self.assertEqual((device / "log").read_text().splitlines(), [*steps, "stop", "start"])
            self.assertEqual((device / PROFILE).read_text(), "")

    def test_enable_sets_both_flags(self):
        changes = "device_config put runtime_native_boot {} true", "setprop dalvik.vm.{} true"
        self.assert_restarts_afresh("enable", changes)

    def test_disable_deletes_what_enable_set(self):
        changes = (
            "device_config delete runtime_native_boot {}",
            "setprop persist.device_config.runtime_native_boot.{} ",
            "setprop dalvik.vm.{} ",
        )
        self.assert_restarts_afresh("disable", changes)

    def test_disable_fails_if_the_setting_stays(self):
        device = self.attach("a", {"no-device_config": ""})
        self.assertIn("cannot delete", self.script("disable", status=1).stderr)
        self.assertEqual((device / PROFILE).read_text(), "old")

    def test_leaves_alone_a_device_that_cannot_profile_or_is_not_named(self):
        untouched = [self.attach("a", {"ro.debuggable": "0"}), self.attach("b", {"no-root": ""})]
        untouched.append(self.attach("c"))
        done = self.script("-s", "a", "-s", "b", "enable", status=1)
        self.assertRegex(done.stderr, "a: .*ro.debuggable=1.*\n.* b: 'adb root'")
        for device in untouched:
            self.assertEqual(
                [(device / name).read_text() for name in ("log", PROFILE)], ["", "old"]
            )

    def test_starts_the_runtime_again_after_a_failure(self):
        device = self.attach("a", {"no-device_config": ""})
        (self.device_bin / "find").unlink()
        self.assertRegex(self.script("enable", status=1).stderr, "(?s)reboot.*cannot empty")
        self.assertTrue((device / "log").read_text().endswith("stop\nstart\n"))

    def test_submits_each_device_under_a_lasting_name(self):
        names = {"10.0.0.7:5555": "SN of 10.0.0.7:5555", "emulator-5554": "emulator-5554"}
        for serial in names:
            self.attach(serial)
        self.attach("bare", {"ro.serialno": "\r"})
        self.script("collect", "--label", "site=my lab")
        wanted = {
            serial: {"build": BUILD, "device": name, "label": ["site=my lab"]}
            for serial, name in (names | {"bare": "bare"}).items()
        }
        self.assertEqual(self.uploads(), wanted)

    def test_goes_on_after_a_device_that_fails(self):
        self.attach("a", {"state": "unauthorized"})
        self.attach("b", {"no-cmd": ""})
        self.attach("c", {"snapshot": ""})
        self.attach("d")
        done = self.script("collect", status=1)
        self.assertRegex(done.stderr, "(?s)a: it is not ready.* b: cannot take.* c: .* is empty")
        self.assertEqual(list(self.uploads()), ["d"])

    def test_only_a_device_that_is_booting_is_worth_another_try(self):
        self.attach("a", {"no-cmd": BOOTING})
        self.assertIn("find service", self.script("collect", status=75).stderr)
        for release, said in PROFILING_IS_OFF.items():
            self.attach("a", {"no-cmd": said})
            self.assertIn("profiling is off", self.script("collect", status=1).stderr, release)
        self.attach("b", {"ro.debuggable": "0"})
        self.assertIn("ro.debuggable=1", self.script("-s", "b", "collect", status=1).stderr)
        self.assertEqual(self.server.requests, [])

    def test_exit_statuses(self):
        self.assertIn("no device", self.script("collect", status=1).stderr)
        self.attach("a")
        self.server.answer(error(503, "busy"))
        self.script("collect", "--retries", "0", status=75)
        for wrong in (), ("enable", "a"), ("-s",), ("collect", "--nonsense"):
            self.script(*wrong, status=2)


class OnDeviceWithClient(DeviceTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve(TcpServer(("127.0.0.1", 0)))
        self.device = self.attach("a", {"snapshot": b"pro\0\r\n\xff"})
        self.write("token", "secret\r\n")
        (self.folder / "script").symlink_to(SOURCE / "contrib/fleetprof-device")
        (self.device_bin / "fleetprof").symlink_to(CLIENT)

    def script(self, *labels, status=0, host="127.0.0.1"):
        url = f"http://{host}:{self.server.server_address[1]}"
        command = "sh", "script", url, "token", *labels
        return self.run_program(self.bin / "adb", "-s", "a", "shell", *command, status=status)

    def test_uploads_a_fresh_snapshot(self):
        done = self.script("ram=low", "'site=Zoë & co'")
        self.assertEqual((done.stdout[:9], done.stderr), ("Submitted", ""))
        (request,) = self.server.requests
        wanted = {"build": BUILD, "device": "SN of a", "label": ["ram=low", "site=Zoë & co"]}
        self.assertEqual((request.route, request.query), ("/v1/uploads", wanted))
        self.assertEqual(request.body, b"pro\0\r\n\xff")
        self.assertEqual(request.headers["Authorization"], "Bearer secret")

    def test_a_proxy_is_only_for_a_remote_daemon(self):
        proxy = self.serve(TcpServer(("127.0.0.1", 0)))
        proxy.answer(Answer(b"<html>", 403))
        self.environment["http_proxy"] = f"http://127.0.0.1:{proxy.server_address[1]}"
        for host in "127.0.0.1", "127.1", "LocalHost":
            self.script(host=host)
        self.assertEqual((len(self.server.requests), proxy.requests), (3, []))
        self.assertIn("proxy", self.script(host="127.daemon.invalid", status=1).stderr)
        self.assertEqual(len(proxy.requests), 1)

    def test_tells_a_refusal_from_a_delay(self):
        answers = (
            (error(400, "bad_file", "damaged"), 1, "damaged"),
            (error(429, "quota", "spent"), 1, "spent"),
            (error(429, "too_often", "slow down", 3600), 75, "slow down"),
            (error(503, "no_space", "full", 3600), 75, "full"),
            (Answer(b"<html>\x1b[2J"), 1, "JSON|html"),
        )
        for answer, status, message in answers:
            self.server.answer(answer)
            said = self.script(status=status).stderr
            self.assertRegex(said, message)
            self.assertNotIn("\x1b", said)

    def test_sends_no_stale_snapshot(self):
        (self.device / "no-cmd").write_text(BOOTING)
        self.assertIn("find service", self.script(status=75).stderr)
        self.assertEqual(self.server.requests, [])

    def test_trying_later_does_not_switch_profiling_on(self):
        for release, said in PROFILING_IS_OFF.items():
            (self.device / "no-cmd").write_text(said)
            self.assertIn("profiling is off", self.script(status=1).stderr, release)
        self.assertEqual(self.server.requests, [])

    def test_a_build_that_is_not_debuggable_fails(self):
        (self.device / "ro.debuggable").write_text("0")
        self.assertIn("ro.debuggable=1", self.script(status=1).stderr)
        self.assertEqual(self.server.requests, [])


@unittest.skipUnless(shutil.which("curl"), "needs curl")
class OnDeviceWithCurl(OnDeviceWithClient):
    def setUp(self):
        super().setUp()
        (self.device_bin / "fleetprof").unlink()
        (self.device_bin / "curl").symlink_to(shutil.which("curl"))

    def test_a_broken_connection_means_try_later(self):
        self.server.answer(HANG_UP)
        self.assertIn("no answer", self.script(status=75).stderr)


if __name__ == "__main__":
    unittest.main()

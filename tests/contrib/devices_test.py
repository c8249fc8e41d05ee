"""fleetprof-adb and fleetprof-device, with stand-ins for adb and for the daemon."""

import shutil
import unittest

from client.mock import CLIENT, HANG_UP, SOURCE, Answer, ClientTest, TcpServer, error

BUILD = "acme/phone/x:14/UP1A+b&c/1:userdebug/dev-keys"
STAND_INS = "adb", "getprop", "setprop", "device_config", "cmd", "id", "stop", "start"
REAL_TOOLS = "sh awk cat cp curl find mktemp od printf rm sed tr truncate"
PROFILE = "data/misc/profiles/cur/0/com.mail/primary.prof"


class DeviceTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.bin = self.folder / "bin"
        self.bin.mkdir()
        for name in STAND_INS:
            (self.bin / name).symlink_to(SOURCE / "tests/contrib/stand-in")
        for name in filter(shutil.which, REAL_TOOLS.split()):
            (self.bin / name).symlink_to(shutil.which(name))
        (self.bin / "fleetprof").symlink_to(CLIENT)
        # Nothing else is on the PATH, so a real adb is out of reach.
        self.environment.update(PATH=str(self.bin), DEVICES=str(self.folder / "devices"))

    def attach(self, serial, changes=None):
        files = {
            "state": "device",
            "ro.build.type": "userdebug",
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

    def test_switches_profiling_and_empties_the_profiles(self):
        for command, value in ("enable", "true"), ("disable", "false"):
            devices = self.attach("a"), self.attach("b")
            self.script(command)
            for device in devices:
                self.assertEqual(
                    (device / "log").read_text().splitlines(),
                    [
                        f"device_config put runtime_native_boot profilebootclasspath {value}",
                        f"setprop dalvik.vm.profilebootclasspath {value}",
                        f"device_config put runtime_native_boot profilesystemserver {value}",
                        f"setprop dalvik.vm.profilesystemserver {value}",
                        "stop",
                        "start",
                    ],
                )
                self.assertEqual((device / PROFILE).read_text(), "")

    def test_leaves_alone_a_device_that_cannot_profile_or_is_not_named(self):
        untouched = [self.attach("a", {"ro.build.type": "user"}), self.attach("b", {"no-root": ""})]
        untouched.append(self.attach("c"))
        done = self.script("-s", "a", "-s", "b", "enable", status=1)
        self.assertRegex(done.stderr, "a: .*userdebug.*\n.* b: 'adb root'")
        for device in untouched:
            self.assertEqual(
                [(device / name).read_text() for name in ("log", PROFILE)], ["", "old"]
            )

    def test_starts_the_runtime_again_after_a_failure(self):
        device = self.attach("a", {"no-device_config": ""})
        (self.bin / "truncate").unlink()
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
        (self.bin / "script").symlink_to(SOURCE / "contrib/fleetprof-device")

    def script(self, *labels, status=0):
        shell = shutil.which("mksh") or "sh"  # Android's own, where it is installed
        url = f"http://127.0.0.1:{self.server.server_address[1]}"
        command = shell, "bin/script", url, "token", *labels
        return self.run_program(self.bin / "adb", "-s", "a", "shell", *command, status=status)

    def test_uploads_a_fresh_snapshot(self):
        self.script("ram=low", "'site=Zoë & co'")
        (request,) = self.server.requests
        wanted = {"build": BUILD, "device": "SN of a", "label": ["ram=low", "site=Zoë & co"]}
        self.assertEqual((request.route, request.query), ("/v1/uploads", wanted))
        self.assertEqual(request.body, b"pro\0\r\n\xff")
        self.assertEqual(request.headers["Authorization"], "Bearer secret")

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
        (self.device / "no-cmd").touch()
        self.script(status=75)
        self.assertEqual(self.server.requests, [])


@unittest.skipUnless(shutil.which("curl"), "needs curl")
class OnDeviceWithCurl(OnDeviceWithClient):
    def setUp(self):
        super().setUp()
        (self.bin / "fleetprof").unlink()

    def test_a_broken_connection_means_try_later(self):
        self.server.answer(HANG_UP)
        self.assertIn("no answer", self.script(status=75).stderr)


if __name__ == "__main__":
    unittest.main()

"""What a round sends: only what is new, only what is wanted, and all of it in the end."""

import fcntl
import os
import resource
import shutil
import socket
import unittest
import zlib

from agent.phones import AGENT, AgentTest, app_profile, flat_app_profile, snapshot, stored_samples
from e2e import database
from e2e.harness import Answer, run, simulate
from e2e.merging import bare_profile

FIRST = snapshot(android=[1, 2])
LATER = snapshot(android=[1, 2, 3])


class DifferenceTest(AgentTest):
    def exported(self, device):
        path = self.folder / f"export-{next(self.numbers)}"
        options = "--build=b", "--boot-image-merge", "--device", device, "--out", path
        self.daemon.client("export", *options)
        return path.read_bytes()

    def days(self, *options):
        """One simulated device's profile after a day, a month, and a day more."""
        for age in 1, 30, 31:
            folder = self.folder / f"days-{next(self.numbers)}"
            yield simulate(folder, "--devices=1", f"--age={age}", *options)[1][0].read_bytes()

    def test_differences_add_up_to_the_profile_in_both_families_of_versions(self):
        self.start_fleet()
        for version in "012", "016":
            phone = self.phone()
            for profile in self.days("--format", version, "--methods=30000"):
                size = sum(len(upload.body) for upload in phone.round(profile))
            self.assertTrue(0 < size < len(profile) / 10, (version, size, len(profile)))
            self.send(profile, device=version)
            self.assertTrue(self.exported(phone.name) == self.exported(version), version)

    def test_a_large_profile_goes_in_parts_and_resumes(self):
        phone = self.start_fleet()
        options = "--devices=1", "--format=012", "--methods=200000", "--packages=36", "--age=1"
        profile = simulate(self.folder / "large", *options)[1][0].read_bytes()

        def lose_all_but_one(request):
            uploads = [seen for seen in phone.requests if seen.path == "/v1/uploads"]
            return self.relay.forward(request) if len(uploads) < 2 else None

        self.relay.disturb = lose_all_but_one
        arrived = phone.round(profile, status=75)[0]
        self.relay.disturb = self.relay.forward
        rest = phone.round()
        self.assertEqual(rest[0].query["base"], arrived.query["mark"])
        self.assertNotIn(arrived.body, [upload.body for upload in rest])
        self.send(profile, device="twin")
        self.assertTrue(
            stored_samples(self.daemon, phone.name) == stored_samples(self.daemon, "twin")
        )

    def test_an_unchanged_round_is_cheap_and_counts_as_a_repeat(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        saved = (phone.state / "history").stat().st_ino
        for table, date in [
            ("devices", "last_upload"),
            ("members", "last_upload"),
            ("builds", "last_active"),
        ]:
            database.execute(self.daemon, f"UPDATE {table} SET {date} = 1")
            self.assertEqual(phone.round(snapshot(android=[2])), [])
            self.assertGreater(
                database.execute(self.daemon, f"SELECT {date} FROM {table}")[0][0], 1
            )
        self.assertLess(sum(request.size for request in phone.requests), 1000)
        self.assertEqual((phone.state / "history").stat().st_ino, saved)

    def test_a_restored_daemon_gets_what_android_has_forgotten_too(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        backup = self.back_up()
        updated_jar = bare_profile("016", [("a.jar:android", 7, [5], [])])
        profiles = [snapshot(android=[3], gone=[4], idle=[]), updated_jar, snapshot(android=[6])]
        for profile in profiles:
            phone.round(profile)
        self.restore(backup)
        uploads = phone.round()
        self.assertEqual(["base" in upload.query for upload in uploads], [False, True])
        self.assert_stored(phone, FIRST, *profiles)

    def test_a_restore_between_plan_and_upload_is_noticed(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        backups = [self.back_up()]
        phone.round(LATER)

        def restore_once(request):
            if request.path == "/v1/uploads" and backups:
                self.restore(backups.pop())
            return self.relay.forward(request)

        self.relay.disturb = restore_once
        phone.round(snapshot(android=[4]))
        self.assertIn("lacks the upload that this difference builds on", phone.log)
        self.assert_stored(phone, snapshot(android=[1, 2, 3, 4]))

    def test_an_update_starts_afresh_and_delivers_what_the_old_build_owes(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        self.relay.disturb = lambda r: None if r.body else self.relay.forward(r)
        phone.round(LATER, status=75)
        self.relay.disturb = self.relay.forward
        build = "vendor/next & more:14/#1?"
        phone.update(build)
        phone.round(snapshot(android=[2, 9]))
        self.assert_stored(phone, LATER, (snapshot(android=[2, 9]), {"build": build}))

    def test_an_old_build_that_is_refused_holds_up_no_new_one(self):
        phone = self.start_fleet(token_quota={"builds": 1})
        phone.round(FIRST)
        phone.update("past the quota")
        phone.round(status=1)
        self.assertIn("refuses this phone's uploads", self.devices()[phone.name]["trouble"])
        phone.update("b")
        phone.round(LATER, status=1)
        self.assert_stored(phone, LATER)
        self.assertEqual(phone.round(), [])

    def test_receivers_from_two_versions_of_a_dex_file_all_arrive(self):
        phone = self.start_fleet(agents={"apps": ["shop"]})
        phone.round()
        profiles = [flat_app_profile({1: [7]}, 3), flat_app_profile({1: [8], 2: [9]}, 4)]
        self.relay.disturb = lambda r: None if r.body else self.relay.forward(r)
        phone.save_app_profile("shop", profiles[0])
        phone.round(status=75)
        self.relay.disturb = self.relay.forward
        phone.save_app_profile("shop", profiles[1])
        phone.round()
        self.assert_stored(phone, *[(profile, {"package": "shop"}) for profile in profiles])

    def test_parts_keep_to_the_daemons_limits(self):
        self.start_fleet()
        profile = snapshot(**{f"p{number}": range(50) for number in range(7)})
        for limits in {"groups": 3}, {"items": 300}, {"inflated_bytes": 1200}:
            self.daemon.reload({"limits": limits})
            phone = self.phone()
            self.assertGreater(len(phone.round(profile)), 2)
            self.daemon.reload({})
            self.assert_stored(phone, profile)


class PlanTest(AgentTest):
    def test_a_build_takes_only_the_devices_that_it_needs(self):
        settings = {"devices_per_build": 2, "builds": ["b", "next*"], "every": "200d"}
        phones = [self.start_fleet(agents=settings), self.phone(), self.phone()]
        phones[2].override("cmd", "exit 9")
        self.assertEqual([len(phone.round(FIRST)) for phone in phones], [1, 1, 0])
        self.assertIn("enough devices", phones[2].log)
        self.assertEqual(len(self.devices()), 2)
        self.assertIn(b"every 120960000\n", self.relay.forward(phones[2].requests[0]).body)
        self.assertEqual(len(phones[1].round(LATER)), 1)

        phones[0].update("private")
        self.assertEqual(phones[0].round(), [])
        self.assertIn("agents.builds", phones[0].log)
        for body, query, words in [
            (FIRST, {"build": "private"}, "agents.builds"),
            (b"", {"build": "next"}, "no sample"),
            (app_profile([1]), {"build": "b", "package": "shop"}, "agents.apps"),
        ]:
            upload = phones[0].credential, "POST", "/v1/uploads", body
            refusal = self.call(*upload, device=phones[0].name, **query)
            self.assert_refused(refusal, 403, "forbidden", words)

        self.daemon.client("device", "remove", phones[1].name)
        self.assertEqual(len(self.phone().round(FIRST)), 1)

    def assert_never_sent(self, phone, word):
        for request in phone.requests:
            self.assertNotIn(word, request.target)
            if request.path == "/v1/uploads":
                self.assertNotIn(word, str(self.groups_of(request.body)))

    def test_a_denied_package_leaves_the_phone_only_once_it_is_allowed(self):
        policy = {"packages": {"allow": ["android", "sec*"], "deny": ["*cret"]}}
        phone = self.start_fleet(**policy, agents={"apps": ["secret"]})
        profile = snapshot(android=[1], secret=[2], other=[3])
        phone.save_app_profile("secret", app_profile([1]))
        (upload,) = phone.round(profile)
        self.assertEqual([*self.groups_of(upload.body)], ["a.jar:android"])
        self.assertNotIn(b"secret", zlib.decompress((phone.state / "history").read_bytes(), 31))

        # The reader's message names the group.
        phone.round(bare_profile("016", [("a.jar:secret", 1, [], [])], type_ids=70000), status=1)
        self.assertIn("secret", phone.log)
        self.assert_never_sent(phone, "secret")

        self.daemon.reload({})
        phone.round(profile)
        self.assert_stored(phone, profile)

    def test_what_a_stricter_daemon_dropped_is_sent_again(self):
        phone = self.start_fleet()
        profile = snapshot(android=[1], secret=[2])

        def deny_for_a_moment(request):
            if request.path == "/v1/uploads":
                self.daemon.reload({"packages": {"deny": ["secret"]}})
            return self.relay.forward(request)

        self.relay.disturb = deny_for_a_moment
        phone.round(profile)
        self.relay.disturb = self.relay.forward
        self.daemon.reload({})
        phone.round()
        self.assert_stored(phone, profile)

    def test_listed_apps_are_sent_and_one_bad_app_holds_up_no_other(self):
        apps = ["absent", "booted", "damaged", "huge", "shop"]
        phone = self.start_fleet(agents={"apps": apps}, limits={"items": 100})
        boot_format = bare_profile("016", [("base.apk:booted", 3, [7], [])])
        for app, profile in [
            ("booted", boot_format),
            ("damaged", b"pro\0"),
            ("huge", app_profile(range(200))),
            ("shop", app_profile([1])),
            ("unlisted", app_profile([1])),
        ]:
            phone.save_app_profile(app, profile)
        phone.round(FIRST, status=1)
        self.assert_never_sent(phone, "unlisted")
        self.assertIn("refuses a part", self.devices()[phone.name]["trouble"])
        shop = app_profile([1]), {"package": "shop"}
        self.assert_stored(phone, FIRST, boot_format, shop)

        self.daemon.reload({"agents": {"apps": apps}})
        self.assertEqual([upload.query["package"] for upload in phone.round()], ["huge"])
        self.assertIn("app's profile is damaged", self.devices()[phone.name]["trouble"])
        huge = app_profile(range(200)), {"package": "huge"}
        self.assert_stored(phone, FIRST, boot_format, shop, huge)

        self.daemon.reload({"agents": {"apps": ["com.*"]}})
        self.assertIn("agents.apps", self.daemon.log)

    def test_without_access_to_the_files_android_gives_an_apps_profile(self):
        phone = self.start_fleet(agents={"apps": ["absent", "shop"]})
        (phone.folder / "misc/profiles/cur").mkdir(mode=0, parents=True)
        (phone.folder / "misc/profman").mkdir()
        (phone.folder / "shop").write_bytes(app_profile([1]))
        script = """cd "$ANDROID_DATA"
            case "$2 $3" in
            *android) echo 'Boot image profiling not enabled'; exit 1 ;;
            path*) exec test -f "$3" ;;
            *) exec cp "$3" "misc/profman/$3.prof" ;;
            esac"""
        phone.override("cmd", script)
        # Root passes every check of a folder's mode.
        not_root = {"under": ["setpriv", "--bounding-set=-all"] * (os.getuid() == 0)}
        phone.round(**not_root)
        self.assert_stored(phone, (app_profile([1]), {"package": "shop"}))
        self.assertIsNone(self.devices()[phone.name]["trouble"])
        self.assertEqual(os.listdir(phone.folder / "misc/profman"), [])

        (phone.folder / "shop").write_bytes(app_profile([2]))
        phone.override("getprop", '[ "$1" != dalvik.vm.profilebootclasspath ] || exec echo true')
        self.assertEqual(phone.round(**not_root), [])
        self.assertIn("while boot profiling is on", self.devices()[phone.name]["trouble"])


class TroubleTest(AgentTest):
    def test_trouble_shows_until_it_has_passed(self):
        phone, sound = self.start_fleet(), self.phone()
        sound.round(FIRST)
        phone.override("cmd", "echo 'Boot image profiling not enabled'; exit 1")
        phone.round(FIRST, status=1)
        self.assertEqual([*self.devices(troubled=1, build="b")], [phone.name])
        self.assertIn("boot profiling is off", self.daemon.client("devices", "--troubled").stdout)
        (item,) = self.attention("agent_trouble")
        self.assertIn('1 agent on build b reports: "boot profiling is off', item)

        phone.override("cmd", "")
        phone.round()
        self.assertEqual((self.devices(troubled=1), self.attention("agent_trouble")), ({}, []))

    def test_profiling_is_switched_on_if_the_build_asks(self):
        phone = self.start_fleet()
        phone.override("cmd", '[ "$1" != device_config ] || exec echo "$*" >>"$ANDROID_DATA/put"')
        phone.round(FIRST)
        self.assertFalse((phone.folder / "put").exists())
        self.assertEqual(phone.round(LATER, "--enable-profiling", status=75), [])
        self.assertIn("profilebootclasspath true", (phone.folder / "put").read_text())
        self.assertIn("from the next boot", self.devices()[phone.name]["trouble"])

    def test_a_damaged_file_costs_no_data_and_makes_no_second_device(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        harms = [
            lambda data: b"",
            lambda data: data[:-1],
            lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:],
            lambda data: zlib.decompress(data, 31),
        ]
        for number, harm in enumerate(harms):
            for name in "history", "account" + ".copy" * (number % 2):
                (phone.state / name).write_bytes(harm((phone.state / name).read_bytes()))
            (upload,) = phone.round()
            self.assertNotIn("base", upload.query)
            (device,) = self.devices().values()
            self.assertEqual(device["trouble"], "the agent's state was damaged")
        shutil.rmtree(phone.state)
        phone.round(LATER)
        self.assert_stored(phone, LATER)

    def test_a_full_disk_stops_only_a_first_enrolment(self):
        phone = self.start_fleet()
        phone.override("cmd", "ulimit -S -f unlimited")
        full = {"under": ["prlimit", f"--fsize=0:{resource.RLIM_INFINITY}"]}
        phone.round(FIRST, status=1, **full)
        self.assertEqual((phone.requests, os.listdir(phone.state)), ([], []))

        phone.round()
        (upload,) = phone.round(LATER, **full)
        self.assertEqual(self.groups_of(upload.body), self.groups_of(snapshot(android=[3])))
        self.assertIn("cannot save", self.devices()[phone.name]["trouble"])
        self.assertEqual({*os.listdir(phone.state)}, {"account", "account.copy", "history"})
        self.assert_stored(phone, LATER)
        phone.round()
        self.assertEqual(phone.round(), [])

    def test_two_rounds_do_not_overlap(self):
        phone = self.start_fleet()
        phone.round()
        folder = os.open(phone.state, os.O_RDONLY)
        self.addCleanup(os.close, folder)
        fcntl.flock(folder, fcntl.LOCK_EX)
        phone.round(status=75)
        self.assertIn("another round is under way", phone.log)

    def test_what_is_no_whole_plan_is_not_followed(self):
        phone = self.start_fleet(packages={"deny": ["android"]})
        phone.round()
        plan = self.relay.forward(phone.requests[0]).body
        for status, body, exit_status in [
            (200, plan.partition(b"deny")[0], 1),
            (200, b"<html>Sign in to the hotel's network</html>", 1),
            (302, b"", 1),
            (502, b"", 75),
        ]:
            answer = Answer(status, {}, body)
            self.relay.disturb = lambda _, answer=answer: answer
            self.assertEqual(phone.round(FIRST, status=exit_status), [])


class ConnectionTest(AgentTest):
    def certify(self, name, address):
        key, certificate = self.folder / f"{name}.key", self.folder / f"{name}.crt"
        words = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"
        words += "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{address}"
        run("openssl", "req", "-x509", *words, "-keyout", key, "-out", certificate)
        return {"certificate": str(certificate), "key": str(key), "client_ca": str(certificate)}

    def test_tls_is_verified_and_a_credential_needs_no_client_certificate(self):
        right, wrong = self.certify("right", "127.0.0.1"), self.certify("wrong", "127.0.0.2")
        phone = self.start_fleet("--listen", "tls:127.0.0.1:0", tls=wrong)
        server = f"https://127.0.0.1:{self.daemon.tls_port}/"
        phone.round(FIRST, "--ca-file", wrong["certificate"], server=server, status=1)
        self.daemon.reload({"tls": right})
        for options in [], ["--ca-file", wrong["certificate"]]:
            phone.round(FIRST, *options, server=server, status=1)
            self.assertIn("and --ca-file", phone.log)
        self.assertEqual(self.devices(), {})
        phone.round(FIRST, "--ca-file", right["certificate"], server=server)
        self.assert_stored(phone, FIRST)

    def test_plain_http_is_for_loopback_only(self):
        phone = self.start_fleet()
        # This is no loopback address, though a connection to it would stay on this machine.
        phone.round(server=f"http://0.0.0.0:{self.relay.server_port}", status=1)
        self.assertIn("needs https://", phone.log)
        self.assertEqual(phone.requests, [])
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            phone.round(server=f"http://127.0.0.1:{closed.getsockname()[1]}", status=75)

    def test_wrong_usage_exits_with_2(self):
        needed = "--token-file=t", "--state=s"
        for words, message in [
            (needed, "it needs --server"),
            (("--server=example.com", *needed), "--server is a URL"),
            (("--server=https://h", "--label=ram", *needed), "KEY=VALUE"),
            (("--server=https://h", "stray", *needed), "only options"),
            (("--server=https://", *needed), "--server is a URL"),
            (("--server=https://h", "--label=a=1", "--label=a=2", *needed), "the same key"),
            (("--server=https://h", f"--label=a={'x' * 256}", *needed), "255 bytes"),
            (("--insecure",), "--insecure"),
        ]:
            self.assertIn(message, run(AGENT, *words, status=2).stderr)
        self.assertIn("--token-file", run(AGENT, "--help").stdout)


if __name__ == "__main__":
    unittest.main()

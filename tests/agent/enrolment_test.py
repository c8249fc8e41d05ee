"""Phones enrol with one token, keep a credential of their own, and stay away once removed."""

import secrets
import time
import unittest

from agent.phones import AgentTest, snapshot, stored_samples
from e2e import database
from e2e.harness import wait_for

FIRST = snapshot(android=[1, 2])
LATER = snapshot(android=[1, 2, 3])


class EnrolmentTest(AgentTest):
    def enrol(self, token_file=None, identity=None):
        token = (token_file or self.token_file).read_text().strip()
        identity = identity or secrets.token_hex(32).encode()
        return self.call(token, "POST", "/v1/agent/enrolment", identity, build="b")

    def test_each_role_can_do_only_its_own_part(self):
        phone, other = self.start_fleet(), self.phone()
        phone.round(FIRST)
        other.round(FIRST)
        token = self.token_file.read_text().strip()
        self.assertEqual({*self.devices()}, {phone.name, other.name})
        self.assertNotIn(phone.credential, [token, other.credential])

        upload = "POST", "/v1/uploads", FIRST
        for caller, words, query in [
            (token, upload, {"build": "b", "device": "d"}),
            (token, ("GET", "/v1/agent/plan"), {"build": "b"}),
            (token, ("GET", "/v1/devices"), {}),
            (phone.credential, upload, {"build": "b", "device": other.name}),
            (phone.credential, ("POST", "/v1/agent/enrolment", b"0" * 64), {"build": "b"}),
            (phone.credential, ("GET", "/v1/devices"), {}),
            (self.daemon.token("admin", "admin"), ("GET", "/v1/agent/plan"), {"build": "b"}),
        ]:
            self.assert_refused(self.call(caller, *words, **query), 403, "forbidden")
        marked = self.daemon.upload(FIRST, device=phone.name, mark="x")
        self.assert_refused(marked, 400, "invalid", "credential")
        self.assert_refused(self.enrol(identity=b"short"), 400, "invalid", "identity")
        self.assert_refused(self.enrol(identity=b"0" * 2000), 413, "too_large")
        made = self.daemon.request("POST", "/v1/tokens", name="a", role="agent")
        self.assert_refused(made, 400, "invalid", "role")
        tokens = self.daemon.json("token", "list")["tokens"]
        self.assertEqual({t["name"]: t["devices_made"] for t in tokens}, {"admin": 0, "fleet": 2})

    def test_a_tokens_labels_are_fixed_until_another_token_comes(self):
        self.start_fleet()
        phone = self.phone(self.enrol_token("old", "--label=ring=dog food&", "--label=site=a"))
        phone.round(FIRST, "--label=ring=public", "--label=site=", "--label=ram=low")
        query = {"build": "b", "device": phone.name, "label": ["ring=x", "site="]}
        self.assertEqual(
            self.call(phone.credential, "POST", "/v1/uploads", FIRST, **query).code, "ok"
        )
        labels = {"ring": "dog food&", "site": "a", "ram": "low"}
        self.assertEqual(self.devices()[phone.name]["labels"], labels)

        self.send(b"", device=phone.name, label="owner=lab")
        phone.round(FIRST, "--label=ram=low", "--label=dropped=soon")

        phone.token_file = self.enrol_token("new", "--label=ram=high")
        self.assertEqual(phone.round(), [])
        (device,) = self.devices(enrolled_by="new").values()
        labels = {"ram": "high", "owner": "lab"}
        self.assertEqual((device["labels"], device["enrolled_by"]), (labels, "new"))
        self.assertEqual(self.devices(enrolled_by="old"), {})
        for role, label in ("submit", "a=b"), ("enrol", "a="):
            made = self.daemon.request("POST", "/v1/tokens", name="t", role=role, label=label)
            self.assert_refused(made, 400, "invalid", "label")

    def test_enrolment_has_a_rate_and_a_quota(self):
        self.start_fleet(agents={"enrolments_per_hour": 2})
        known = b"1" * 64
        for identity in known, known, None:
            self.assertEqual(self.enrol(identity=identity).code, "ok")
        refusal = self.enrol()
        self.assert_refused(refusal, 429, "too_often", "agents.enrolments_per_hour")
        self.assertAlmostEqual(int(refusal.headers["Retry-After"]), 1800, delta=120)
        self.phone().round(status=75)
        self.assertEqual(self.enrol(self.enrol_token("other")).code, "ok")

        # As a clock that was far ahead would have left it.
        database.execute(self.daemon, "UPDATE tokens SET settled = settled * 2")
        self.daemon.reload({"agents": {"enrolments_per_hour": 2, "devices_per_token": 3}})
        self.assertEqual(self.attention("token_spent"), [])
        self.assertEqual(self.enrol().code, "ok")
        self.assert_refused(self.enrol(), 429, "quota", "agents.devices_per_token")
        self.assertEqual(self.enrol(identity=known).code, "ok")
        other = self.enrol_token("third")
        self.assertEqual(self.enrol(other, b"2" * 64).code, "ok")
        self.assert_refused(self.enrol(identity=b"2" * 64), 429, "quota")
        self.assertIn("fleet has enrolled 3 devices", self.attention("token_spent")[0])

    def test_both_limits_are_on_by_default(self):
        self.start_fleet()
        database.execute(
            self.daemon, "INSERT INTO token_counts SELECT id, -1, 0, 10000, 0 FROM tokens"
        )
        self.assert_refused(self.enrol(), 429, "quota", "10000 devices")
        spent = int((time.time() + 3600) * 1e6)
        database.execute(self.daemon, "DELETE FROM token_counts")
        database.execute(self.daemon, "UPDATE tokens SET settled = ?", spent)
        self.assert_refused(self.enrol(), 429, "too_often", "1000 devices an hour")

    def age_credentials(self, days):
        statement = "UPDATE credentials SET expires = expires - ?"
        database.execute(self.daemon, statement, days * database.DAY)

    def test_a_credential_is_renewed_without_the_token_even_if_an_answer_is_lost(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        first = phone.credential
        self.daemon.client("token", "revoke", "fleet")
        self.age_credentials(40)
        phone.round()
        self.assertEqual(phone.credential, first)

        def lose_renewals(request):
            answer = self.relay.forward(request)
            return None if request.path == "/v1/agent/credential" else answer

        self.age_credentials(10)
        self.relay.disturb = lose_renewals
        phone.round()
        self.assertEqual(phone.credential, first)
        self.relay.disturb = self.relay.forward
        phone.round()
        self.assertNotEqual(phone.credential, first)
        self.assertEqual(self.call(first, "GET", "/v1/agent/plan", build="b").status, 401)
        phone.round(LATER)
        self.assert_stored(phone, LATER)

    def test_a_phone_whose_credential_has_expired_is_the_same_device(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        first = phone.credential
        self.age_credentials(91)
        self.assertEqual(phone.round(), [])
        self.assertNotEqual(phone.credential, first)
        self.assertEqual([*self.devices()], [phone.name])

    def test_a_token_file_may_be_saved_as_people_save_it(self):
        self.start_fleet()
        token = self.token_file.read_text().strip()
        self.phone(self.file("saved", f"\ufeff# The fleet's\r\n\r\n  {token} \r\n")).round(FIRST)
        self.assertEqual(len(self.devices()), 1)
        for content in "", f"{token}\n{token}", f"{token} x", self.daemon.token("a", "admin"):
            phone = self.phone(self.file("wrong", content))
            phone.round(status=1)
            self.assertIn("wrong: it must hold one token", phone.log)
            self.assertEqual(phone.requests, [])

    def test_an_image_with_a_wrong_token_is_seen(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        phone.token_file = self.file("wrong", "fp_enrol_" + "0" * 64)
        phone.round(LATER)
        self.assert_stored(phone, LATER)
        self.assertIn("token in this phone's image", self.devices()[phone.name]["trouble"])

        self.phone(phone.token_file).round(status=1)
        wait_for(lambda: self.attention("refusals"), "the refusal")
        self.assertIn("a phone cannot enrol", self.daemon.client("devices", "--refused").stdout)

    def test_a_dead_token_serves_only_its_own_phones_and_keeps_its_quota(self):
        self.start_fleet(token_quota={"builds": 1})
        for name, end in ("revoked", "revoked = 1"), ("expired", "expires = 1"):
            phone = self.phone(self.enrol_token(name))
            phone.update(name)
            phone.round(FIRST)
            database.execute(self.daemon, f"UPDATE tokens SET {end} WHERE name = ?", name)
            # As a restore loses a credential that was renewed after the backup.
            database.execute(self.daemon, "DELETE FROM credentials")
            phone.round(LATER)
            self.assert_stored(phone, (LATER, {"build": name}))
            self.assert_refused(self.enrol(phone.token_file), 401, "unauthenticated", name)
            query = {"build": "another", "device": phone.name}
            upload = self.call(phone.credential, "POST", "/v1/uploads", FIRST, **query)
            self.assert_refused(upload, 429, "quota")


class RemovalTest(AgentTest):
    def test_a_removed_device_stops_and_nothing_brings_it_back(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        credential = phone.credential
        account = (phone.state / "account").read_bytes()
        backup = self.back_up()
        self.daemon.client("device", "remove", phone.name)
        self.assertEqual(phone.round(LATER), [])
        self.assertIn("stops for good", phone.log)
        self.assertFalse((phone.state / "history").exists())
        again = self.daemon.client("device", "remove", phone.name, status=1)
        self.assertIn("removed already", again.stderr)

        query = {"build": "b", "device": phone.name}
        self.assertEqual(self.call(credential, "POST", "/v1/uploads", FIRST, **query).status, 403)
        self.assertEqual(
            self.call(credential, "POST", "/v1/agent/credential", build="b").status, 403
        )
        stopped = (phone.state / "account").read_bytes()
        (phone.state / "account").write_bytes(account)
        phone.token_file = self.enrol_token("next")
        self.assertEqual(phone.round(), [])
        self.assertEqual((phone.requests[0].path, self.devices()), ("/v1/agent/enrolment", {}))

        (phone.state / "account").write_bytes(stopped)
        self.restore(backup)
        phone.round()
        self.assertEqual(phone.requests, [])

    def test_a_removal_between_plan_and_upload_holds(self):
        self.start_fleet()
        for sort in "device", "build":
            phone = self.phone()
            phone.update(sort)
            phone.round(FIRST)

            def remove_first(request, sort=sort):
                if request.path == "/v1/uploads":
                    self.daemon.client(sort, "remove", request.query[sort])
                # An upload that needs no base, so that only the removal stands in its way.
                request.target = request.target.replace("&base=", "&label=base%3D")
                return self.relay.forward(request)

            self.relay.disturb = remove_first
            self.assertEqual(len(phone.round(LATER)), 1)
            self.relay.disturb = self.relay.forward
            self.assertIn(f"this {sort} was removed", phone.log)
            self.assertEqual(stored_samples(self.daemon, phone.name), {})

    def test_a_removed_build_stays_away_until_an_admin_makes_it_again(self):
        phone, newcomer = self.start_fleet(), self.phone()
        phone.round(FIRST)
        self.daemon.client("build", "remove", "b")
        self.assertEqual((phone.round(LATER), newcomer.round(FIRST)), ([], []))
        self.assertEqual(self.daemon.json("builds")["builds"], [])
        self.assertEqual([*self.devices()], [phone.name])

        self.send(b"", device="admin")
        phone.round(snapshot(android=[9]))
        self.assert_stored(phone, snapshot(android=[9]))
        self.daemon.client("build", "remove", "b")
        phone.update("next")
        phone.round()
        self.assertEqual(
            [build["name"] for build in self.daemon.json("builds")["builds"]], ["next"]
        )

    def test_a_phone_that_retention_removed_may_return(self):
        phone = self.start_fleet()
        phone.round(FIRST)
        database.age(self.daemon, "devices", 2)
        self.daemon.configure({"retention": {"silent_devices": "1d"}})
        self.daemon.restart()
        wait_for(lambda: not self.devices(), "retention")
        phone.round()
        self.assert_stored(phone, FIRST)

    def test_a_token_can_take_its_devices_along(self):
        bystander = self.start_fleet()
        bystander.round(FIRST)
        for name, revoked_before in ("leaked", False), ("gone", True):
            phone = self.phone(self.enrol_token(name))
            phone.round(snapshot(android=[9]))
            if revoked_before:
                self.daemon.client("token", "revoke", name)
                listed = {
                    token["name"]: token for token in self.daemon.json("token", "list")["tokens"]
                }
                self.assertEqual((listed[name]["revoked"], listed[name]["agents"]), (True, 1))
                again = self.daemon.request("POST", "/v1/tokens", name=name, role="enrol")
                self.assert_refused(again, 409, "conflict", "another name")
            said = self.daemon.client("token", "revoke", name, "--remove-devices").stdout
            self.assertEqual(said, f"Revoked {name}, and removed 1 device.\n")
            phone.round(status=1)
            self.assertEqual([*self.devices()], [bystander.name])
        self.assertEqual(self.groups_of(self.boot().bytes("boot.prof")), self.groups_of(FIRST))

        # An update brings a sound phone back, with a new token.
        phone.token_file = self.token_file
        phone.round()
        self.assert_stored(phone, snapshot(android=[9]))
        self.daemon.token("s", "submit")
        for name, words in ("s", "only an enrol token"), ("gone", "there is no token"):
            refusal = self.daemon.client("token", "revoke", name, "--remove-devices", status=1)
            self.assertIn(words, refusal.stderr)

    def test_the_upkeep_finishes_a_removal_that_a_crash_has_cut_short(self):
        self.start_fleet().round(FIRST)
        self.daemon.kill()
        database.execute(self.daemon, "UPDATE agents SET state = 2")
        self.daemon.start()
        wait_for(lambda: not self.devices(), "the upkeep")


if __name__ == "__main__":
    unittest.main()

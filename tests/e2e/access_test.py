"""Who may use which route, and the life of a token."""

import json
import os
import re
import stat
import unittest

from e2e.harness import BUILD, CLIENT, SOURCE, DaemonTest, run, wait_for

NOBODY = 65534
ROLES = "enrol", "submit", "read", "publish", "admin"


def documented_routes():
    """(method, path, role) for each route in the manual's table."""
    rows = re.findall(
        r"(?m)^\| (`[A-Z]+ /.*?) \| ([a-z]+(?: or [a-z]+)?) \|",
        (SOURCE / "docs/api.md").read_text(),
    )
    return sorted(
        (method, path, role)
        for routes, role in rows
        for method, path in re.findall(r"`(\w+) (\S+)`", routes)
    )


class AccessTest(DaemonTest):
    def upload(self, token, device="d"):
        return self.daemon.request_as(token, "POST", "/v1/uploads", b"", build="b", device=device)

    def test_the_manual_lists_the_route_table(self):
        rows = json.loads(run(BUILD / "tests/print-api").stdout)["routes"]
        table = sorted((row["method"], row["path"], row["role"]) for row in rows)
        self.assertGreater(len(table), 15)
        self.assertEqual(table, documented_routes())

    def test_every_route_with_every_role(self):
        daemon = self.start()
        tokens = {role: daemon.token(role, role) for role in ROLES}
        with daemon.connect_tcp(tokens["enrol"]) as phone:
            plan = phone.request("POST", "/v1/agent/enrolment", b"0" * 64, build="b").body.decode()
        tokens["agent"] = re.search("credential (.*)", plan)[1]
        included = {
            ("admin", "submit"),
            ("admin", "read"),
            ("admin", "publish"),
            ("agent", "submit"),
        }
        tokens |= {"none": None, "unknown": "fp_" + "0" * 64}
        for method, path, needed in documented_routes():
            for role, token in tokens.items():
                with self.subTest(f"{role}: {method} {path}"), daemon.connect_tcp(token) as peer:
                    # Only an admitted caller hears of the parameter, and nothing is changed.
                    answer = peer.request(method, path, probe=1)
                    if any(
                        n in ("anyone", role) or (role, n) in included for n in needed.split(" or ")
                    ):
                        self.assert_refused(answer, 400, "invalid", '"probe"')
                    elif role in ("none", "unknown"):
                        self.assert_refused(answer, 401, "unauthenticated")
                        self.assertEqual(answer.headers["WWW-Authenticate"], "Bearer")
                    else:
                        self.assert_refused(answer, 403, "forbidden", needed)

    def test_a_token_is_bound_to_its_device(self):
        token = self.start().token("t", "submit", device="mine")
        self.assert_refused(self.upload(token, "other"), 403, "forbidden", '"mine"')
        self.assertEqual(self.upload(token, "mine").status, 200)

    def test_revoking_holds_at_once_on_an_open_connection(self):
        daemon = self.start()
        token = daemon.client("token", "add", "t", "--role", "read").stdout.strip()
        with daemon.connect_tcp(token) as connection:
            self.assertEqual(connection.request("GET", "/v1/status").status, 200)
            daemon.client("token", "revoke", "t")
            self.assert_refused(connection.request("GET", "/v1/status"), 401, "unauthenticated")
        self.assertEqual(daemon.json("token", "list"), {"tokens": []})

    def test_a_token_expires(self):
        daemon = self.start()
        brief = daemon.token("brief", "submit", expires="1s")
        lasting = daemon.token("lasting", "submit", expires="1d")
        wait_for(lambda: self.upload(brief).status != 200, "the token to expire")
        self.assert_refused(self.upload(brief), 401, "unauthenticated", "expired")
        self.assertEqual(self.upload(lasting).status, 200)

    def test_wrong_token_requests(self):
        daemon = self.start()
        daemon.token("taken", "read")
        for query, status, code, words in (
            ({"name": "taken", "role": "admin"}, 409, "conflict", "taken"),
            ({"name": "t", "role": "anyone"}, 400, "invalid", "role"),
            ({"name": "t", "role": "admin", "device": "d"}, 400, "invalid", "submit"),
            ({"name": "t", "role": "read", "expires": "soon"}, 400, "invalid", "expires"),
        ):
            self.assert_refused(daemon.request("POST", "/v1/tokens", **query), status, code, words)
        self.assert_refused(daemon.request("DELETE", "/v1/tokens", name="t"), 404, "not_found")
        self.assertEqual([row["name"] for row in daemon.json("token", "list")["tokens"]], ["taken"])
        self.assertEqual(len(daemon.json("audit")["actions"]), 1)

    def test_a_token_is_neither_stored_nor_logged(self):
        daemon = self.start(log_level="debug")
        token = daemon.token("t", "submit")
        self.assertNotEqual(token, daemon.token("other", "submit"))
        self.assertEqual(self.upload(token).status, 200)
        self.assertEqual(self.upload(token + "0").status, 401)
        with daemon.connect_tcp() as connection:
            self.assertEqual(connection.request("GET", "/healthz", token=token).status, 400)
        seen = daemon.client("token", "list").stdout + daemon.client("audit").stdout
        stored = b"".join(path.read_bytes() for path in daemon.data.iterdir())
        daemon.stop()
        self.assertIn("POST /v1/uploads by token t: ok", daemon.log)
        self.assertNotIn(token, daemon.log + seen)
        self.assertNotIn(token.encode(), stored)

    def test_admin_actions_are_recorded_with_their_actor(self):
        daemon = self.start()
        with daemon.connect_tcp(daemon.token("ops", "admin")) as connection:
            connection.request("PUT", "/v1/files", b"text", name="list")
            connection.request("DELETE", "/v1/files", name="list")
            connection.request("DELETE", "/v1/tokens", name="ops")
        actions = daemon.json("audit")["actions"]
        self.assertEqual(
            [(row["actor"], row["action"], row["subject"]) for row in actions],
            [
                ("token ops", "token revoke", "ops"),
                ("token ops", "file remove", "list"),
                ("token ops", "file put", "list"),
                (f"uid {os.geteuid()}", "token add", "ops (admin)"),
            ],
        )
        page = daemon.json("audit", "--limit", 2, "--before", actions[0]["id"])
        self.assertEqual(page["actions"], actions[1:3])

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
    def test_another_user_needs_a_token_on_the_unix_socket(self):
        daemon = self.start()
        self.assertEqual(stat.S_IMODE(daemon.socket.stat().st_mode), 0o666)
        client = self.file("fleetprof", CLIENT.read_bytes())
        for path in client, self.folder, daemon.folder:
            path.chmod(0o755)
        command = client, "--server", f"unix:{daemon.socket}", "status"
        self.assertIn("Bearer", run(*command, user=NOBODY, status=1).stderr)
        run(*command, user=NOBODY, env={"FLEETPROF_TOKEN": daemon.token("t", "read")})


if __name__ == "__main__":
    unittest.main()

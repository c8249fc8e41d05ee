"""How the daemon serves the web page."""

import unittest

from e2e.harness import SOURCE, DaemonTest

WEB = SOURCE / "daemon/web"
TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg"}


class WebFiles(DaemonTest):
    def setUp(self):
        super().setUp()
        self.stranger = self.enterContext(self.start().connect_tcp())

    def test_anyone_gets_each_file_unchanged(self):
        files = [path for path in WEB.rglob("*") if path.suffix in TYPES]
        self.assertIn(WEB / "main.js", files)
        for file in files:
            answer = self.stranger.request("GET", f"/web/{file.relative_to(WEB)}")
            self.assertEqual(answer.body, file.read_bytes(), file)
            self.assertIn(TYPES[file.suffix], answer.headers["Content-Type"])

    def test_nothing_else_is_served(self):
        for path in "/web", "/web/", "/web/lib", "/web/../web/main.js", "/web/embed.sh", "/main.js":
            self.assert_refused(self.stranger.request("GET", path), 404, "not_found")
        self.assert_refused(self.stranger.request("POST", "/web/main.js"), 405, "wrong_method")

    def test_the_page_comes_under_a_strict_policy(self):
        page = self.stranger.request("GET", "/")
        self.assertEqual(page.body, (WEB / "index.html").read_bytes())
        policy = [rule.split() for rule in page.headers["Content-Security-Policy"].split(";")]
        self.assertIn(["default-src", "'none'"], policy)
        self.assertIn(["frame-ancestors", "'none'"], policy)
        self.assertEqual({s for rule in policy for s in rule[1:]}, {"'none'", "'self'", "'script'"})

    def test_a_browser_asks_whether_its_copy_is_current(self):
        page = self.stranger.request("GET", "/")
        self.assertEqual(page.headers["Cache-Control"], "no-cache")
        known = {"If-None-Match": page.headers["ETag"]}
        self.assertEqual(self.stranger.request("GET", "/", headers=known).status, 304)
        self.assertEqual(self.stranger.request("GET", "/web/main.js", headers=known).status, 200)

    def test_whoami_names_the_token_and_its_role(self):
        self.assert_refused(self.stranger.request("GET", "/v1/whoami"), 401, "unauthenticated")
        with self.daemon.connect_tcp(self.daemon.token("viewer", "read")) as reader:
            answer = reader.request("GET", "/v1/whoami")
        self.assertEqual(answer.json, {"actor": "token viewer", "role": "read"})


if __name__ == "__main__":
    unittest.main()

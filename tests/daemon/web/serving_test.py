"""The web page over TLS, behind a proxy with a prefix, and on two daemons."""

import shutil
import socket
import subprocess
import unittest

from daemon.web.page import BUILD, TEXT_FILE, PageTest, browser, folder, number
from e2e.harness import DATABASE, Daemon, run

HAPROXY = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin")
PROXY_SETTINGS = """
defaults
    mode http
    timeout connect 1m
    timeout client 2m
    timeout server 2m
listen page
    bind fd@{socket}
    http-request deny unless {{ path_beg /tools/fleetprof/ /other/ }}
    http-request replace-path /(tools/fleetprof|other)(/.*) \\2
    balance roundrobin
"""


class ServingTest(PageTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.add_fleet()
        cls.merge()

    def start_proxy(self, *daemons):
        """Returns its origin."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            settings = folder / "haproxy.cfg"
            servers = [f"    server {d.port} 127.0.0.1:{d.port}\n" for d in daemons]
            settings.write_text(PROXY_SETTINGS.format(socket=listener.fileno()) + "".join(servers))
            proxy = subprocess.Popen([HAPROXY, "-f", settings], pass_fds=[listener.fileno()])
            self.addCleanup(proxy.wait)
            self.addCleanup(proxy.kill)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

    def publish_and_fetch(self, origin):
        """An admin's everyday job, which uses each sort of request."""
        self.origin = origin
        self.visit("thresholds", build=BUILD)
        self.sign_in(self.tokens["admin"])
        browser.fill("Exact method threshold", "25")
        methods = number(browser.figures()["Methods"])
        self.confirm("Publish", "See what changed")
        made = self.newest()
        self.assertEqual(made["methods"], methods)
        browser.find(f'[data-key="save {TEXT_FILE}"]').click()
        self.assertEqual(browser.saved(TEXT_FILE), self.file_of(made["id"]))
        self.confirm("Pin", "Unpin")
        browser.click("See what changed")
        self.assertIn("Method votes covered", browser.text())
        loaded = browser.script("return performance.getEntriesByType('resource').map(e => e.name)")
        self.assertEqual({url[: len(origin)] for url in loaded}, {origin})


class Tls(ServingTest):
    def test_an_admin_works_over_tls(self):
        tls = {"certificate": str(folder / "server.crt"), "key": str(folder / "server.key")}
        run(
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-noenc", "-subj", "/CN=page", "-addext", "subjectAltName=IP:127.0.0.1"),
            *("-out", tls["certificate"], "-keyout", tls["key"]),
        )
        self.daemon.configure({"tls": tls})
        self.daemon.restart("--listen", "tls:127.0.0.1:0")
        browser.devtools("Security.setIgnoreCertificateErrors", ignore=True)
        self.publish_and_fetch(f"https://127.0.0.1:{self.daemon.tls_port}")


@unittest.skipUnless(HAPROXY, "needs HAProxy; run contrib/setup postgresql")
class Prefix(ServingTest):
    def test_an_admin_works_under_a_prefix_and_no_other_gets_the_token(self):
        proxy = self.start_proxy(self.daemon)
        self.publish_and_fetch(f"{proxy}/tools/fleetprof")
        browser.open(f"{proxy}/other/")
        self.assertEqual(browser.text("h1"), "Sign in")


@unittest.skipUnless(DATABASE, "needs contrib/with-postgresql")
class TwoDaemons(ServingTest):
    def test_an_admin_works_while_the_daemons_take_turns(self):
        second = Daemon(folder / "second", self.daemon.url).start()
        self.addCleanup(second.stop)
        self.publish_and_fetch(f"{self.start_proxy(self.daemon, second)}/tools/fleetprof")
        for daemon in self.daemon, second:
            self.assertGreater(daemon.metrics()['requests_total{outcome="ok"}'], 20)


if __name__ == "__main__":
    unittest.main()

"""Which requests go through a proxy, and who is blamed when it fails."""

import socket
import unittest

from client.mock import Answer, ClientTest, Handler, TcpServer, error

REMOTE = "daemon.invalid:8080"  # only a proxy is ever given this name


class ProxyHandler(Handler):
    do_CONNECT = Handler.serve


class Proxies(ClientTest):
    def setUp(self):
        super().setUp()
        self.proxy = self.serve(TcpServer(("127.0.0.1", 0)))
        self.proxy.RequestHandlerClass = ProxyHandler
        self.proxy_url = f"http://127.0.0.1:{self.proxy.server_address[1]}"
        self.environment["FLEETPROF_TOKEN"] = "secret"
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.closed_port = closed.getsockname()[1]

    def submit(self, server, status=0):
        words = "submit", "--build=b", "--device=d", self.write("d.prof"), "--retries=0"
        return self.client_json(*words, "--server", server, status=status)

    def message(self, server, status):
        return self.submit(server, status)["error"]["message"]

    def test_a_local_daemon_is_reached_directly(self):
        daemon = self.serve(TcpServer(("127.0.0.1", 0)))
        hosts = "127.0.0.1", "127.1", "0.0.0.0", "LocalHost", "user@localhost"
        for variable in "http_proxy", "all_proxy", "ALL_PROXY":
            self.environment[variable] = self.proxy_url
            self.submit(self.environment["FLEETPROF_SERVER"])
            for host in hosts:
                self.submit(f"http://{host}:{daemon.server_address[1]}")
            del self.environment[variable]
        self.assertEqual((len(self.server.requests), len(daemon.requests)), (3, 3 * len(hosts)))
        self.assertEqual(self.proxy.connections, [])

    def test_no_proxy_is_blamed_for_a_local_daemon(self):
        self.environment["all_proxy"] = self.proxy_url
        for start in "http://[::1]", "http://[::ffff:127.0.0.1]", "https://127.0.0.1":
            message = self.message(f"{start}:{self.closed_port}", 75)
            self.assertIn("is fleetprofd running", message)
        self.assertEqual(self.proxy.connections, [])

    def test_a_remote_daemon_is_reached_through_the_proxy(self):
        self.environment["http_proxy"] = self.proxy_url
        self.submit(f"http://{REMOTE}")
        self.submit("http://127.0.0.1.invalid")
        self.assertEqual(self.proxy.requests[0].headers["Host"], REMOTE)
        self.proxy.answer(error(403, "forbidden", "the daemon's own words"))
        self.assertNotIn("proxy", self.message(f"http://{REMOTE}", 1))

    def test_a_proxy_that_is_out_of_reach_is_named_without_its_password(self):
        for value in "http://%s", "socks5h://%s", "odd://%s", "http://%s:x":
            self.environment["all_proxy"] = value % f"me:hush@127.0.0.1:{self.closed_port}"
            for scheme in "http", "https":
                message = self.message(f"{scheme}://{REMOTE}", 75)
                self.assertIn("the proxy in all_proxy failed", message)
                self.assertNotRegex(message, "hush|fleetprofd")

    def test_a_proxy_that_refuses_is_named(self):
        self.environment.update(http_proxy=self.proxy_url, HTTPS_PROXY=self.proxy_url)
        for http_status, status in (407, 1), (502, 75):
            self.proxy.answer(Answer(b"<html>", http_status))
            for scheme, variable in ("http", "http_proxy"), ("https", "HTTPS_PROXY"):
                message = self.message(f"{scheme}://{REMOTE}", status)
                self.assertRegex(message, f"the proxy in {variable}.* {http_status}")


if __name__ == "__main__":
    unittest.main()

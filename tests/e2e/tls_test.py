"""TLS listeners, client certificates and their renewal."""

import ssl
import unittest

from e2e.harness import CLIENT, DaemonTest, run

LISTEN = "--listen", "tls:127.0.0.1:0"
NEW_KEY = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"


class TlsTest(DaemonTest):
    def setUp(self):
        super().setUp()
        self.authority = self.certify("authority")
        self.tls = self.server_certificate("server")

    def certify(self, name, issuer=None, *extensions, days=90):
        """Returns a file with the certificate and its key."""
        key, certificate = self.folder / f"{name}.key", self.folder / f"{name}.crt"
        words = ["-subj", f"/CN={name}", "-days", days, "-keyout", key, "-out", certificate]
        words += ["-CA", issuer] if issuer else []
        ca = ["basicConstraints=critical,CA:FALSE"] if issuer else ["keyUsage=keyCertSign,cRLSign"]
        words += [word for extension in (*ca, *extensions) for word in ("-addext", extension)]
        run("openssl", "req", "-x509", *NEW_KEY, *words)
        return self.file(f"{name}.pem", certificate.read_text() + key.read_text())

    def server_certificate(self, name, **options):
        file = self.certify(name, self.authority, "subjectAltName=IP:127.0.0.1", **options)
        return {"certificate": str(file.with_suffix(".crt")), "key": str(file.with_suffix(".key"))}

    def connect(self, token=None, certificate=None):
        context = ssl.create_default_context(cafile=self.authority)
        if certificate:
            context.load_cert_chain(certificate)
        return self.daemon.connect_tcp(token, context)

    def upload(self, token, certificate, device, body=b""):
        with self.connect(token, certificate) as connection:
            return connection.request("POST", "/v1/uploads", body, build="b", device=device)

    def served_name(self):
        with self.connect() as connection:
            return connection.socket.getpeercert()["subject"][0][0][1]

    def test_the_client_verifies_and_uploads(self):
        profiles = self.simulate("--methods=30000")[1]
        daemon = self.start(*LISTEN, tls=self.tls)
        command = [CLIENT, "--server", f"https://127.0.0.1:{daemon.tls_port}", "submit"]
        command += ["--build", "b", "--device-from-name", *profiles]
        env = {"FLEETPROF_TOKEN": daemon.token("t", "submit")}
        self.assertIn("--ca-file", run(*command, env=env, status=1).stderr)
        run(*command, "--ca-file", self.authority, env=env)
        self.assertEqual(daemon.json("status")["devices"], len(profiles))
        self.assert_refused(self.upload(None, None, "d", bytes(16 << 20)), 401, "unauthenticated")

    def test_a_client_certificate_names_the_device(self):
        daemon = self.start(*LISTEN, tls=self.tls | {"client_ca": str(self.authority)})
        token = daemon.token("t", "submit")
        good = self.certify("pixel", self.authority)
        answer = self.upload(token, good, "pixel")
        self.assertEqual(answer.status, 200)
        self.assertNotIn("changes_withheld", answer.json)
        self.assert_refused(self.upload(token, good, "other"), 403, "forbidden", '"pixel"')
        self.assert_refused(self.upload(None, good, "pixel"), 401, "unauthenticated", "Bearer")
        for certificate, words in (
            (None, "needs a client certificate"),
            (self.certify("d", self.certify("stranger")), "is refused"),
        ):
            self.assert_refused(self.upload(token, certificate, "d"), 401, "unauthenticated", words)
        for_servers = self.certify("web", self.authority, "extendedKeyUsage=serverAuth")
        self.assert_refused(
            self.upload(token, for_servers, "web"), 401, "unauthenticated", "purpose"
        )
        with self.connect(daemon.token("reader", "read")) as connection:
            self.assertEqual(connection.request("GET", "/metrics").status, 200)

    def test_a_revoked_client_certificate_is_refused(self):
        lost, kept = self.certify("lost", self.authority), self.certify("kept", self.authority)
        settings = f"[ca]\ndefault_ca=own\n[own]\ndatabase={self.file('index', '')}\n"
        settings = self.file("ca.conf", settings + "default_md=sha256\ndefault_crl_days=9\n")
        ca = (
            "openssl",
            "ca",
            "-config",
            settings,
            "-cert",
            self.authority,
            "-keyfile",
            self.authority,
        )
        run(*ca, "-revoke", lost)
        revoked = self.file("crl.pem", run(*ca, "-gencrl").stdout)
        clients = {"client_ca": str(self.authority), "client_crl": str(revoked)}
        token = self.start(*LISTEN, tls=self.tls | clients).token("t", "submit")
        self.assert_refused(self.upload(token, lost, "lost"), 401, "unauthenticated", "revoked")
        self.assertEqual(self.upload(token, kept, "kept").status, 200)

    def test_a_reload_renews_the_certificate(self):
        daemon = self.start(*LISTEN, tls=self.tls)
        renewed = self.server_certificate("renewed", days=2)
        daemon.reload({"tls": renewed | {"key": self.tls["key"]}})
        self.assertIn("do not match", daemon.log)
        self.assertEqual(self.served_name(), "server")
        with self.connect() as old:
            daemon.reload({"tls": renewed})
            answer = old.request("GET", "/healthz")
            self.assertEqual((answer.status, answer.headers["Connection"]), (200, "close"))
        self.assertEqual(self.served_name(), "renewed")
        (problem,) = daemon.json("status")["problems"]
        self.assertIn("renewed.crt expires in 4", problem)


if __name__ == "__main__":
    unittest.main()

"""One real broker with a listener for each way to sign in, and an authorizer."""

import json
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.support.broker import Cluster, free_port

PASSWORD = "correct-horse-battery"
TOKEN_LIFE_S = 4
_PROTOCOLS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_SSL", "OAUTH": "SASL_SSL"}
_LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"


class SecuredCluster(Cluster):
    """The user `trusted`, and anyone who does not sign in, may do anything; others need ACLs."""

    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in _PROTOCOLS}
        _make_certificates(folder)
        protocols = _PROTOCOLS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        settings = {
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:trusted;User:CN=trusted",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": folder / "ca.crt",
            "listener.name.mtls.ssl.client.auth": "required",
            "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl.plain.sasl.jaas.config": _LOGIN.format(
                "plain.Plain", f'user_trusted="{PASSWORD}"'
            ),
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": _LOGIN.format("scram.Scram", ""),
            "listener.name.oauth.sasl.enabled.mechanisms": "OAUTHBEARER",
            "listener.name.oauth.oauthbearer.sasl.jaas.config": _LOGIN.format(
                "oauthbearer.OAuthBearer", 'unsecuredLoginStringClaim_sub="broker"'
            ),
            # Otherwise a connection would outlive its token.
            "listener.name.oauth.oauthbearer.connections.max.reauth.ms": 60_000,
        }
        super().__init__([port], settings, log=subprocess.DEVNULL)

    def add_user(self, name):
        admin = AdminClient({"bootstrap.servers": self.address})
        how = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        user = UserScramCredentialUpsertion(name, how, PASSWORD.encode())
        admin.alter_user_scram_credentials([user])[name].result()

    def flags(self, listener, options=None):
        tls = {"security.protocol": _PROTOCOLS[listener], "ssl.ca.location": self.folder / "ca.crt"}
        chosen = (tls | (options or {})).items()
        return ["--brokers", self.addresses[listener], *(f"-X{k}={v}" for k, v in chosen if v)]

    def _start(self, port, settings):
        more = "".join(f",{name}://{address}" for name, address in self.addresses.items())
        listeners = {name: settings[name] + more for name in ("listeners", "advertised.listeners")}
        super()._start(port, settings | listeners)


def scram(user, password=PASSWORD):
    return {"sasl.mechanism": "SCRAM-SHA-512", "sasl.username": user, "sasl.password": password}


def _make_certificates(folder):
    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", "-subj", f"/CN={name}", "-out", f"{name}.crt"]
        subprocess.run([*command, *key, *options], cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca", "-nodes")
    make("stranger", "-nodes")
    make("broker", "-nodes", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make("trusted", "-passout", f"pass:{PASSWORD}", *signed)
    parts = [(folder / name).read_text() for name in ("broker.key", "broker.crt")]
    (folder / "broker.pem").write_text("".join(parts))


def new_token():
    """An unsigned JWT, which Kafka's default validator takes, and when it expires."""
    expiry_s = int(time.time()) + TOKEN_LIFE_S
    parts = [{"alg": "none"}, {"sub": "trusted", "exp": expiry_s}]
    encoded = [urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join(encoded) + ".", expiry_s


@contextmanager
def token_server():
    """Yield the options for its client, and the list of tokens that it has given."""
    tokens, expected = [], "Basic " + b64encode(f"trusted:{PASSWORD}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, answer = 401, {"error": "invalid_client"}
            if self.headers["Authorization"] == expected:
                tokens.append(new_token()[0])
                status, answer = 200, {"access_token": tokens[-1]}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        options = {
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.oauthbearer.method": "oidc",
            "sasl.oauthbearer.client.id": "trusted",
            "sasl.oauthbearer.client.secret": PASSWORD,
            "sasl.oauthbearer.token.endpoint.url": f"http://127.0.0.1:{server.server_port}/token",
        }
        try:
            yield options, tokens
        finally:
            server.shutdown()

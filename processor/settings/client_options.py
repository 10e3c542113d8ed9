"""What is known of librdkafka's options: their aliases, and which are refused or secret."""

import re
from collections.abc import Mapping

from processor.errors import UserError

TRANSACTION_TIMEOUT = "transaction.timeout.ms"

_ALIASES = {
    "auto.commit.enable": "enable.auto.commit",
    "compression.codec": "compression.type",
    "delivery.timeout.ms": "message.timeout.ms",
    "fetch.message.max.bytes": "max.partition.fetch.bytes",
    "log.level": "log_level",  # as a variable spells it
    "max.in.flight.requests.per.connection": "max.in.flight",
    "message.send.max.retries": "retries",
    "metadata.broker.list": "bootstrap.servers",
    "queue.buffering.max.ms": "linger.ms",
    "request.required.acks": "acks",
    "sasl.mechanisms": "sasl.mechanism",
    "sasl.oauthbearer.client.credentials.client.id": "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.credentials.client.secret": "sasl.oauthbearer.client.secret",
}

REFUSED = {
    "exactly-once rests on it": (
        "acks",
        "auto.offset.reset",
        "enable.auto.commit",
        "enable.auto.offset.store",
        "enable.idempotence",
        "enable.partition.eof",
        "isolation.level",
        "offset.store.method",
        "queuing.strategy",
        "test.mock.num.brokers",
        "topic.blacklist",
    ),
    "replicas that shared it would fence each other": ("group.instance.id", "transactional.id"),
    "a state topic made that way would expire": ("allow.auto.create.topics",),
    "the service sizes and checks its own writes": (
        "delivery.report.only.error",
        "message.max.bytes",
        "queue.buffering.max.kbytes",
        "queue.buffering.max.messages",
    ),
    "use --brokers": ("bootstrap.servers",),
    "use --group": ("group.id",),
}
_PYTHON_OBJECT = re.compile(r".*_cb|on_commit|on_delivery|logger|default\.topic\.config")
_SECRET = re.compile(r"password|passphrase|secret|key\.pem|jaas|oauthbearer\.(config|extensions)")

# Only for suggestions: librdkafka is the judge of what exists, but does not list it.
_USUAL = """
    batch.num.messages batch.size broker.address.family client.id client.rack debug
    connections.max.idle.ms enable.ssl.certificate.verification fetch.max.bytes fetch.min.bytes
    fetch.queue.backoff.ms fetch.wait.max.ms group.protocol heartbeat.interval.ms https.ca.location
    https.ca.pem max.poll.interval.ms metadata.max.age.ms partition.assignment.strategy
    queued.max.messages.kbytes queued.min.messages reconnect.backoff.max.ms reconnect.backoff.ms
    request.timeout.ms retry.backoff.ms sasl.oauthbearer.config sasl.oauthbearer.extensions
    sasl.oauthbearer.method sasl.oauthbearer.scope sasl.oauthbearer.token.endpoint.url
    sasl.password sasl.username security.protocol session.timeout.ms socket.keepalive.enable
    socket.timeout.ms ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem
    ssl.endpoint.identification.algorithm ssl.key.location ssl.key.password ssl.key.pem
    ssl.keystore.location ssl.keystore.password topic.metadata.refresh.interval.ms
    transaction.timeout.ms
"""
USUAL = {*_USUAL.split(), *_ALIASES.values()}.difference(*REFUSED.values())


def canonical(name: str) -> str:
    """One name for each option, so that one source overrides another."""
    return _ALIASES.get(name, name)


def is_secret(name: str) -> bool:
    return bool(_SECRET.search(name))


def check(options: Mapping[str, object]) -> None:
    if not str(options.get(TRANSACTION_TIMEOUT, 0)).isdecimal():
        raise UserError(f"{TRANSACTION_TIMEOUT} is a whole number of milliseconds.")
    for name in options:
        # librdkafka also takes a topic's options with this prefix.
        spellings = {name, canonical(name.removeprefix("topic."))}
        for reason, names in REFUSED.items():
            if spellings.intersection(names):
                raise UserError(f"-X cannot set {name}: {reason}.")
        if _PYTHON_OBJECT.fullmatch(name):
            raise UserError(f"-X cannot set {name}: it does not take text.")

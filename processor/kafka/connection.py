"""A command's first contact with the brokers, and what to do if there is none."""

import logging
import re
import time
from concurrent.futures import wait

from confluent_kafka import KafkaError
from confluent_kafka.admin import AdminClient

from processor.errors import UserError
from processor.kafka import clients
from processor.kafka.asking import ask
from processor.kafka.threads import in_background
from processor.settings import InputSettings

# How long every broker may turn us away; one that is restarting can look misconfigured.
GRACE_S = 3.0

# By what librdkafka reports. The first that fits wins.
_ADVICE = {
    "certificate verify failed": (
        "Set ssl.ca.location to the CA that signed the broker's certificate, "
        "and use a host name that the certificate lists"
    ),
    "alert.*certificate|alert unknown ca": (
        "The broker wants a client certificate that it trusts: "
        "check ssl.certificate.location and ssl.key.location"
    ),
    "token": "Check the sasl.oauthbearer options, or the AWS credentials",
    "SASL.*(authentication|mechanism)": "Check sasl.mechanism, and the credentials for it",
    "Connection refused|resolve|Connect to|timed out": "Check --brokers, and that Kafka runs there",
    "Disconnected|SSL|security.protocol": (
        "Check that security.protocol, now {protocol}, is what that port expects: "
        "plaintext, ssl, sasl_plaintext or sasl_ssl"
    ),
    "": "Check --brokers and security.protocol, and that Kafka runs there",
}
_NOISE = re.compile(r"^\S+://\S+ |^\S+/(bootstrap|\d+): | \(after \d+ms in state.*")

_silence = logging.Logger("silence", logging.CRITICAL + 1)


def reach(settings: InputSettings) -> AdminClient:
    """A client, once the brokers have let one in. Blocks for up to about TIMEOUT_S.

    A request alone would only time out: the reason goes to the error callback.
    """
    heard: list[KafkaError] = []
    quiet = {} if "debug" in settings.kafka else {"logger": _silence}
    scout = clients.admin(settings, {"error_cb": heard.append} | quiet)
    topic, deadline = settings.input_topic, time.monotonic() + GRACE_S
    answer = in_background(lambda: ask(scout, topic, lambda s: scout.list_topics(topic, s)))
    was_turned_away = False
    while True:
        is_done = bool(wait([answer], 0.05).done)
        scout.poll(0)
        if is_done and not answer.exception():
            return scout
        was_turned_away |= bool(heard) and time.monotonic() < deadline
        codes = {error.code() for error in heard}
        is_hopeless = codes & {KafkaError._ALL_BROKERS_DOWN, KafkaError._AUTHENTICATION}
        if is_done or (is_hopeless and time.monotonic() > deadline):
            raise UserError(_diagnosis(settings, heard, was_turned_away))


def _diagnosis(settings: InputSettings, heard: list[KafkaError], was_turned_away: bool) -> str:
    reasons = [error.str() for error in heard if error.code() != KafkaError._ALL_BROKERS_DOWN]
    if was_turned_away and not reasons:  # the client does not count a closed connection as an error
        reasons = ["Disconnected by the broker"]
    reason, advice = next(
        (reason, advice)
        for sign, advice in _ADVICE.items()
        for reason in reasons or ["no answer"]
        if re.search(sign, reason)
    )
    protocol = "sasl_ssl" if settings.msk_region else "plaintext"
    advice = advice.format(protocol=settings.kafka.get("security.protocol", protocol))
    reason = " ".join(_NOISE.sub("", reason).split()).rstrip(".")
    return f"Kafka at {settings.brokers}: {reason}. {advice}."

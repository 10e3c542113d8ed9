"""A real one-node Apache Kafka on loopback. As a program, it serves `make kafka`.

That path uses the standard library alone, so it needs no install.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

VERSION = "4.4.0"
CLUSTER_ID = "c3RyZWFtbWVhbnMtdGVzdA"
INSTALL_HINT = "a real Kafka needs a Docker engine, or Java 17+ and Maven: install either"
START_TIMEOUT_S = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def properties(host, port, controller_port):
    return {
        "node.id": 1,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{host}:{port},CONTROLLER://127.0.0.1:{controller_port}",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 500,
        "log.cleaner.backoff.ms": 200,
        "auto.create.topics.enable": "false",
    }


def has_maven():
    return bool(shutil.which("java") and shutil.which("mvn"))


def has_docker():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


def fetch_jars():
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "streammeans"
    jars = cache / f"kafka-{VERSION}"
    if not jars.exists():
        cache.mkdir(parents=True, exist_ok=True)
        # Renamed when whole, so that a broken download is never taken for the cache.
        partial = Path(tempfile.mkdtemp(dir=cache))
        pom = Path(__file__).with_name("pom.xml")
        options = [f"-Dkafka.version={VERSION}", f"-DoutputDirectory={partial}"]
        subprocess.run(
            ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", *options], check=True
        )
        partial.rename(jars)
    return jars


@contextmanager
def from_jars(port):
    """Yield the broker's process once it listens. Its data goes when it does."""
    log_level = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    java = ["java", "-Xmx1g", log_level, "-cp", f"{fetch_jars()}/*"]
    with tempfile.TemporaryDirectory(prefix="streammeans-kafka-") as folder:
        config = Path(folder, "server.properties")
        settings = properties("127.0.0.1", port, free_port()) | {"log.dirs": f"{folder}/data"}
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={CLUSTER_ID}"]
        subprocess.run([*java, *storage, "--config", config], check=True, stdout=subprocess.DEVNULL)
        with subprocess.Popen([*java, "kafka.Kafka", config]) as process:
            try:
                deadline = time.monotonic() + START_TIMEOUT_S
                while not is_listening(port):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError("Kafka did not start; its own output says why")
                    time.sleep(0.1)
                yield process
            finally:
                process.kill()


def from_image(port):
    # testcontainers' KafkaContainer only drives Confluent's images.
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    container = DockerContainer(f"apache/kafka:{VERSION}")
    container.ports[str(port)] = ("127.0.0.1", port)  # with_bind_ports() takes no address
    for name, value in properties("0.0.0.0", port, 9093).items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
    return container.waiting_for(LogMessageWaitStrategy("Kafka Server started"))


@contextmanager
def real_broker():
    """Yield the address of a broker: in a container where an engine answers, else from jars."""
    port = free_port()
    with from_image(port) if has_docker() else from_jars(port):
        yield f"127.0.0.1:{port}"


def main(port):
    if not has_maven():
        sys.exit("make kafka needs Java 17+ and Maven")
    if is_listening(port):
        sys.exit(f"Port {port} is taken; choose another with `make kafka PORT=...`")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), from_jars(port) as process:
        print(f"Kafka {VERSION} is on 127.0.0.1:{port}. Ctrl-C stops it and drops its data.")
        sys.stdout.flush()
        sys.exit(process.wait())


if __name__ == "__main__":
    main(int(sys.argv[1]))

"""A real Apache Kafka on loopback. As a program, it serves `make kafka`.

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
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

VERSION = "4.4.0"
CLUSTER_ID = "c3RyZWFtbWVhbnMtdGVzdA"
INSTALL_HINT = "a real Kafka needs a Docker engine, or Java 17+ and Maven: install either"
START_TIMEOUT_S = 120
FAST_JVM = ("-Xmx1g",)
# Starts in half the time, which counts for more where brokers come and go.
SMALL_JVM = ("-Xmx400m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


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
        "group.consumer.min.session.timeout.ms": 500,
        "group.consumer.min.heartbeat.interval.ms": 100,
        "log.cleaner.backoff.ms": 200,
        "log.cleaner.dedupe.buffer.size": 8 * 2**20,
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
        with suppress(OSError):  # another worker was first
            partial.rename(jars)
    return jars


class Node:
    """A broker's process, and data that outlives it."""

    def __init__(self, folder, port, settings, jvm_options, log):
        self.port, self.process, self._log = port, None, log
        self._config = folder / f"{port}.properties"
        settings = settings | {"log.dirs": folder / str(port)}
        self._config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        log_level = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
        self._java = ["java", *jvm_options, log_level, "-cp", f"{fetch_jars()}/*"]
        storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={CLUSTER_ID}"]
        subprocess.run(
            [*self._java, *storage, "--config", self._config], check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        self.process = subprocess.Popen(
            [*self._java, "kafka.Kafka", self._config], stderr=self._log
        )

    def wait_until_listening(self):
        deadline = time.monotonic() + START_TIMEOUT_S
        while not is_listening(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("Kafka did not start; its own output says why")
            time.sleep(0.1)

    def stop(self):
        self.process.terminate()
        self.process.wait(START_TIMEOUT_S)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Cluster:
    """Brokers from jars, to stop and start at will. Their data goes when they do."""

    def __init__(self, ports, settings=None, jvm_options=SMALL_JVM, log=None):
        self.nodes, self.address = [], ",".join(f"127.0.0.1:{port}" for port in ports)
        self._ports = {port: free_port() for port in ports}  # each has a controller too
        voters = [f"{id_}@127.0.0.1:{port}" for id_, port in enumerate(self._ports.values(), 1)]
        self._settings = {"controller.quorum.voters": ",".join(voters)} | (settings or {})
        self._jvm_options, self._log = jvm_options, log

    def __enter__(self):
        with ExitStack() as self._cleanup:
            folder = tempfile.TemporaryDirectory(prefix="streammeans-kafka-")
            self._folder = Path(self._cleanup.enter_context(folder))
            for port, controller_port in self._ports.items():
                self._start(port, properties("127.0.0.1", port, controller_port))
            for node in self.nodes:
                node.wait_until_listening()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def add_broker(self):
        """One that is no controller, so that the others can do without it."""
        port = free_port()
        role = {"process.roles": "broker", "listeners": f"PLAINTEXT://127.0.0.1:{port}"}
        self._start(port, properties("127.0.0.1", port, None) | role)
        self.nodes[-1].wait_until_listening()
        return self.nodes[-1]

    def _start(self, port, settings):
        settings = settings | self._settings | {"node.id": len(self.nodes) + 1}
        node = Node(self._folder, port, settings, self._jvm_options, self._log)
        self.nodes.append(node)
        self._cleanup.callback(node.kill)
        node.start()


@contextmanager
def from_jars(port):
    """Yield the broker's process once it listens."""
    with Cluster([port], jvm_options=FAST_JVM) as cluster:
        yield cluster.nodes[0].process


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

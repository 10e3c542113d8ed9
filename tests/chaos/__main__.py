"""The full fault campaign, on three brokers. Run by `make chaos`."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.chaos import campaign
from tests.support.broker import Cluster, free_port
from tests.support.kafka import Deployment

# For each protocol:
RECORDS = 2_500_000
MIX = {
    "sigkill": 28,
    "zombie": 18,
    "scale_up": 18,
    "scale_down": 18,
    "rolling_restart": 1,
    "added_partition": 5,
    "compaction": 8,
    "broker_loss": 2,
    "broker_restart": 1,
    "outage": 1,
}
REPLICATED = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    # A lost broker's partitions move after this long.
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 500,
}


def run(protocol, seed, folder):
    folder.mkdir()
    ports = [free_port() for _ in range(3)]
    with (folder / "brokers.log").open("w") as log, Cluster(ports, REPLICATED, log=log) as cluster:
        deployment = Deployment(cluster.address, folder, log_level=2)
        try:
            return campaign.run(deployment, protocol, MIX, RECORDS, seed, cluster)
        finally:
            deployment.kill_replicas()


def summarise(outcomes):
    made = sum((outcome.made for outcome in outcomes.values()), Counter())
    hit_open = sum((outcome.hit_open for outcome in outcomes.values()), Counter())
    print(f"\n{'fault':16} {'made':>5} {'in an open transaction':>23}")
    for kind in MIX:
        print(f"{kind:16} {made[kind]:5} {hit_open[kind]:23}")
    print(f"{'all':16} {made.total():5} {hit_open.total():23}\n")
    for protocol, outcome in outcomes.items():
        verdict = outcome.broken or "each once, in order, counts exact, no id reused"
        print(f"{protocol}: {outcome.records:,} records, events {dict(outcome.events)}: {verdict}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--protocol", choices=["classic", "consumer"], help="default: both")
    arguments = parser.parse_args()
    logs, outcomes = Path(tempfile.mkdtemp(prefix="streammeans-chaos-")), {}
    print(f"Logs are in {logs}, and stay there after a failure.")
    for index, protocol in enumerate(["classic", "consumer"]):
        if arguments.protocol in (None, protocol):
            print(f"\ngroup.protocol={protocol}, seed {arguments.seed}", flush=True)
            outcomes[protocol] = run(protocol, 2 * arguments.seed + index, logs / protocol)
    summarise(outcomes)
    if any(outcome.broken for outcome in outcomes.values()):
        sys.exit(1)
    shutil.rmtree(logs)


if __name__ == "__main__":
    main()

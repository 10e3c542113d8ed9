"""The Kafka client's own limit: a transactional loop that only copies records.

It keeps what the service keeps (key, timestamp, headers), and commits as often on a backlog.
"""

import sys

from benchmarks.peers import transactions


def main(brokers, source, target):
    def copy(messages, produce):
        for m in messages:
            produce(target, m.value(), m.key(), 0, None, None, m.timestamp()[1], m.headers())

    transactions.run(brokers, source, target, copy, batch_size=1000, commit_s=0.5)


if __name__ == "__main__":
    main(*sys.argv[1:])

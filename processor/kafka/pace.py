"""How many records to take at once, and how often to commit."""

from confluent_kafka import Message

# Few enough to stay in the processor's cache.
MAX_BATCH_RECORDS, MIN_BATCH_RECORDS, BATCH_BYTES = 2000, 100, 2**19
INTERVAL_S, BACKLOG_INTERVAL_S, MAX_INTERVAL_S = 0.1, 0.5, 2.0
CHECKPOINT_BYTES_PER_S = 4 * 2**20


class Pace:
    def __init__(self) -> None:
        self.batch_records, self.interval_s = MAX_BATCH_RECORDS, INTERVAL_S

    def note_batch(self, records: list[Message]) -> None:
        if records:
            size = 1 + (len(records[0]) + len(records[-1])) // 2
            self.batch_records = min(MAX_BATCH_RECORDS, MIN_BATCH_RECORDS + BATCH_BYTES // size)

    def note_commit(self, messages: int, lag: int, checkpoint_bytes: int) -> None:
        """Commit less often while input waits for longer anyway, or when checkpoints are large."""
        has_backlog = messages and lag / messages * self.interval_s > BACKLOG_INTERVAL_S
        usual_s = BACKLOG_INTERVAL_S if has_backlog else INTERVAL_S
        needed_s = checkpoint_bytes / CHECKPOINT_BYTES_PER_S
        self.interval_s = min(max(usual_s, needed_s), MAX_INTERVAL_S)

"""How long a transaction may stay open.

The limit is short, since a crash holds readers up for that long. But on a slow link, or under a
write quota, a large transaction would then fail again and again.
"""

import logging

from processor.settings import InputSettings
from processor.settings.client_options import TRANSACTION_TIMEOUT

log = logging.getLogger(__name__)

# Brokers look for expired transactions every 10 s, so a crash holds readers up for at most 18.
USUAL_MS = 8000
# A longer commit would cost the replica its place in the group, and fail /healthz.
MAX_MS = 256_000
# A limit that has served for this long was not the cause of the failure that ends it.
PROVEN_S = 600


class TimeLimit:
    def __init__(self, settings: InputSettings) -> None:
        self.ms = self._usual_ms = int(settings.kafka.get(TRANSACTION_TIMEOUT, USUAL_MS))

    def note_failure(self, worked_for_s: float, open_for_s: float) -> None:
        """Given how long the clients had lasted, and their last transaction."""
        if worked_for_s > PROVEN_S:
            self.ms = self._usual_ms
        elif open_for_s * 1000 >= self.ms and self.ms < MAX_MS:
            self.ms = min(2 * self.ms, MAX_MS)
            log.warning("A transaction ran out of time. The next ones get %g s", self.ms / 1000)

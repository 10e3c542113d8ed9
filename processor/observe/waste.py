"""Notices when nearly every record is turned away, so that a useless service is not a quiet one."""

import logging
import math

from processor.formats.records import Reason
from processor.report import Instance, Tally

log = logging.getLogger(__name__)

RECENT_RECORDS = 1000
MIN_RECORDS = 10
ALARM_SHARE, ALL_CLEAR_SHARE = 0.95, 0.8
# A table that is being emptied is nobody's mistake.
EXPECTED = {Reason.TOMBSTONE, Reason.DELETE}


class Waste:
    def __init__(self) -> None:
        self.share = 0.0  # of recent records
        self.alarm: str | None = None  # shows no values, as the health check is open to all
        self._labelled = 0.0
        self._rejected: dict[Reason, float] = {}
        self._instances: dict[Reason, Instance] = {}

    def add(self, tally: Tally) -> None:
        counts = {reason: n for reason, n in tally.rejected.items() if reason not in EXPECTED}
        kept = math.exp(-(tally.labelled + sum(counts.values())) / RECENT_RECORDS)
        self._labelled = kept * self._labelled + tally.labelled
        self._rejected = {
            reason: kept * self._rejected.get(reason, 0) + counts.get(reason, 0)
            for reason in self._rejected | counts
        }
        self._instances |= tally.instances
        rejected = sum(self._rejected.values())
        self.share = rejected / max(rejected + self._labelled, 1)
        if self.share >= ALARM_SHARE and round(rejected) >= MIN_RECORDS:
            self._raise_alarm()
        elif self.alarm and self.share < ALL_CLEAR_SHARE:
            self.alarm = None
            log.info("Records are being labelled again")

    def _raise_alarm(self) -> None:
        reason = max(self._rejected, key=self._rejected.__getitem__)
        partition, offset, (_, detail) = self._instances[reason]
        was_raised = self.alarm
        self.alarm = (
            f"{self.share:.0%} of recent records were dead-lettered or filtered out, most as "
            f"{reason}. For example partition {partition}, offset {offset}: {detail}."
        )
        if not was_raised:
            log.warning("%s", self.alarm)

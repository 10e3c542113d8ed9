"""Ask the running service, or its next start, to end or renew the drift baseline."""

from processor.drift.monitor import Monitor, Pin
from processor.errors import UserError
from processor.kafka import clients
from processor.kafka.errors import explained
from processor.kafka.state_topic import read_state
from processor.settings import GroupSettings
from processor.state import checkpoint, chunks
from processor.state.drift_log import PIN, DriftLog


def request_pin(settings: GroupSettings) -> Pin:
    """A baseline that is being learned ends now. A complete one is learned afresh."""
    model, values = read_state(settings)
    monitor = Monitor(model, baseline="off")
    DriftLog(monitor, source=None).adopt(values)
    drafts = [lookout.draft.is_complete for lookout in monitor.current.values()]
    # A partition with hardly any records stays incomplete even after a pin.
    is_complete = any(drafts) and (all(drafts) or monitor.pin.is_cut_short)
    pin = Pin(monitor.pin.number + is_complete, is_cut_short=not is_complete)

    failures: list[object] = []
    with explained(settings.brokers):
        producer = clients.producer(
            settings, {"on_delivery": lambda error, _: failures.append(error)}
        )
        for key, value in chunks.split(PIN, checkpoint.encode(pin, source=""), 2**16):
            producer.produce(settings.state_topic, value, key, 0)
        if producer.flush(clients.TIMEOUT_S) or failures:
            raise UserError(
                f"{settings.state_topic} did not take the request: {failures or 'no answer'}"
            )
    return pin

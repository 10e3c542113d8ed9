"""The log, as text or JSON Lines. All that goes to it has its secrets masked."""

import json
import logging
import re
import sys
import threading
from collections.abc import Iterable
from datetime import UTC, datetime

from processor.observe.text import printable

MASK = "[redacted]"
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+(?=@)")
# Masking a shorter piece of a secret would hide ordinary words.
_SHORTEST_PIECE = 8


class _Formatter(logging.Formatter):
    def __init__(self, layout: str, is_json: bool, secrets: Iterable[str]) -> None:
        super().__init__()
        self._layout, self._is_json = layout, is_json
        hidden = set(filter(None, secrets))
        # librdkafka quotes a value from where it stopped parsing, and cuts long ones short.
        pieces = [piece for secret in hidden for piece in re.split(r"[\s,=]", secret)]
        hidden.update(piece for piece in pieces if len(piece) >= _SHORTEST_PIECE)
        self._hidden = sorted(hidden, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        message = _URL_CREDENTIALS.sub(MASK, super().format(record))
        for secret in self._hidden:
            message = message.replace(secret, MASK)
        if not self._is_json:
            time, message = self.formatTime(record), "\n".join(map(printable, message.split("\n")))
            return self._layout.format(time=time, level=record.levelname, message=message)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps(
            {"time": time, "level": record.levelname, "logger": record.name, "message": message}
        )


class Log:
    """Takes over the process's log. Until `configure`, it knows of no secrets."""

    def __init__(self, is_service: bool, log_format: str | None) -> None:
        self._layout = "{time} {level} {message}" if is_service else "{message}"
        self._handler = logging.StreamHandler()
        self.configure(log_format, secrets=())
        logging.basicConfig(level=logging.INFO, handlers=[self._handler])

    def configure(self, log_format: str | None, secrets: Iterable[str]) -> None:
        self._handler.setFormatter(_Formatter(self._layout, log_format == "json", secrets))

    def capture_the_rest(self) -> None:
        """Warnings and crashes would otherwise go to stderr unmasked, and not as JSON."""
        logging.captureWarnings(True)
        sys.excepthook = lambda _, error, __: logging.critical("Crashed", exc_info=error)
        threading.excepthook = lambda it: logging.critical("Crashed", exc_info=it.exc_value)

    def fail(self, reason: Exception) -> None:
        record = {"name": "streammeans", "levelname": "ERROR", "msg": f"streammeans: {reason}"}
        self._handler.handle(logging.makeLogRecord(record))

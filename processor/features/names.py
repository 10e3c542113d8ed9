"""What a field's name suggests. A name alone never decides about a measurement: `Id` is also a
motor current, and `NO` a gas."""

import re
from functools import lru_cache

from processor.features.paths import Path


def _any_of(words: str) -> str:
    return "(" + "|".join(words.split()) + ")"


def _ending_in(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(.* )?{pattern}")


_OWNERS = _any_of(
    "device dev host hostname site station sensor machine node asset meter gateway server location "
    "room plant building vehicle user customer account client tenant session"
)
_EQUIPMENT = _any_of(
    "pump motor turbine inverter engine fan valve robot truck camera plc edge line"
)
_CODES = _any_of("status code state mode type kind category errno action event")
_PARTS = _any_of("year yr quarter month week day hour minute second")

ID = _ending_in(
    _any_of("id uid uuid guid key serial imei mac eui ip port zip zipcode postcode phone hash")
    + rf"|(.* )?(seq|sequence|lsn|txid|version|partition|({_OWNERS}|order|event|record|doc)id)"
    + r"|(.* )?(serial|sequence|phone|account|order|row) (number|num|no|nr)|(zip|postal) code"
)
OWNER = re.compile(rf"{_OWNERS}( (number|num|no|nr))?")
OWNER_NAME = re.compile(rf"(?!.*{_CODES} name)(.* )?({_OWNERS}(name| code)?|name|email|topic)")
NUMBERED_THING = re.compile(rf"(.* )?({_OWNERS}|{_EQUIPMENT})( \w)? \d.*")
EQUIPMENT = _ending_in(_EQUIPMENT)
CODE = _ending_in(_CODES)
KIND = _ending_in("(type|kind|table|measurement)")
STATE = _ending_in("state")
MEASUREMENT = _ending_in(
    _any_of("lat latitude lon lng longitude alt altitude temp temperature pressure level speed")
)
OWNER_ID = _ending_in(rf"{_OWNERS} ?id")
LABEL = re.compile("label|target|class")
UNIT = _ending_in("units?")
VECTOR = _ending_in("(embeddings?|vector)")
EMBEDDING = re.compile(".*embedding.*")
DATE_PART = re.compile(rf"{_PARTS}( ?of ?{_PARTS})?|week ?day|do[wy]")
STAMP = _ending_in("(ts|timestamp|date|datetime|epoch)( [mun]?s)?")
BARE_OWNER = re.compile("(device|host|site|station|user)( ?name)?|name")
BARE_TIME = re.compile("time")
TIME = _ending_in(
    "(ts|(date)?time(stamp)?|date|epoch|at|created|updated|modified|seen)( ?([mun]?s|millis|utc))?"
)
COUNTER = re.compile(
    r"(.* )?(totals?|count|cnt|counter|uptime|odometer|starts|energy|kwh|today|index|idx|offset"
    r"|row|unnamed|no|nr|num|number|n|t|ts|time|timestamp|step|tick|frame)( .*)?"
)


def suggests(kind: re.Pattern[str], path: Path) -> bool:
    return bool(path and kind.fullmatch(words(str(path[-1]))))


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """`deviceID`, `Device_Id` and `device-id` are all `device id`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+", name[-80:])).lower()

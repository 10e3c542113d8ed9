"""The service's output record, as the Python peers write it: around the input's own bytes."""

TEMPLATE = (
    b'{"cluster":%d,"distance":%b,"outlier":%b,"generation":1,"partition":0,"offset":%d,"input":%b}'
)
BOOLEANS = (b"false", b"true")
OUTLIER_FACTOR = 3  # times the recent mean distance

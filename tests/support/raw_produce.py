"""Produce what the Python client will not: a header whose name is not UTF-8."""

import socket
import struct
import time


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def short(data):
    """`data`, of under 64 bytes, behind its length as a zigzag varint."""
    return bytes([2 * len(data)]) + data


def produce_with_header_name(deployment, name, value):
    no_key, one_header = b"\x01", b"\x02"
    record = short(b"\0\0\0" + no_key + short(value) + one_header + short(name) + short(b""))
    now = int(time.time() * 1000)
    checked = struct.pack(">hiqqqhii", 0, 0, now, now, -1, -1, -1, 1) + record
    batch = struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, crc32c(checked)) + checked
    topic = deployment.input.encode()
    request = (
        struct.pack(">hhih", 0, 3, 1, 0)  # Produce, version 3, and no client id
        + struct.pack(">hhiih", -1, -1, 10_000, 1, len(topic))
        + topic
        + struct.pack(">iii", 1, 0, len(batch))
        + batch
    )
    host, port = deployment.brokers.split(":")
    with socket.create_connection((host, int(port)), timeout=10) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        assert connection.recv(1024)

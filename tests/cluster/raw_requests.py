"""Requests as bytes, for what the commands would refuse to ask or do not show.

A message is a dict from the field numbers of src/wire/*.proto to numbers, bytes or messages."""

import sys

# Runs as the user who asks: the agent takes the caller from the socket.
SEND = """
import socket, sys
agent = socket.socket(socket.AF_UNIX)
agent.connect(sys.argv[1])
frame = bytes.fromhex(sys.argv[2])
agent.sendall(len(frame).to_bytes(4, "big") + frame)
answer = agent.makefile("rb")
print(answer.read(int.from_bytes(answer.read(4), "big")).hex())
"""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(message):
    encoded = b""
    for field, value in message.items():
        if isinstance(value, int):
            encoded += varint(field << 3) + varint(value)
        else:
            inner = encode(value) if isinstance(value, dict) else value
            encoded += varint(field << 3 | 2) + varint(len(inner)) + inner
    return encoded


def decode(encoded):
    """One level of a message, with a list of values for each field."""
    stream = iter(encoded)

    def number(byte):
        return byte if byte < 128 else byte & 127 | number(next(stream)) << 7

    fields = {}
    for byte in stream:
        key = number(byte)
        value = 8 if key & 7 == 1 else number(next(stream))
        if key & 7 != 0:
            value = bytes(next(stream) for _ in range(value))
        fields.setdefault(key >> 3, []).append(value)
    return fields


def find(encoded, *path):
    """The value at the first of each field on the path, or None."""
    for field in path:
        if (encoded := decode(encoded).get(field, [None])[0]) is None:
            break
    return encoded


def ask(cluster, request, **how):
    """Returns the bytes of the Reply."""
    frame = encode({1: 1, 2: {1: request}})
    return bytes.fromhex(cluster.run(sys.executable, "-ISc", SEND, cluster.state / "agent.sock",
                                     frame.hex(), **how))

"""Just enough protobuf to make a bare profile, and to take one of our own apart."""
from typing import Iterator, NamedTuple, Union

SAMPLE_TYPE, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING = range(1, 7)


class Field(NamedTuple):
    number: int
    raw: bytes  # with the key
    body: bytes  # a varint's bytes, or what follows a length

    def numbers(self, number: int) -> list[int]:
        """The values of one field of this message, packed or not."""
        found = []
        for field in fields(self.body):
            position = 0
            while field.number == number and position < len(field.body):
                value, position = read_varint(field.body, position)
                found.append(value)
        return found


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[position]
        value, position, shift = value | (byte & 0x7f) << shift, position + 1, shift + 7
        if byte < 0x80:
            return value, position


def fields(message: bytes) -> Iterator[Field]:
    end = 0
    while end < len(message):
        start = end
        key, body = read_varint(message, start)
        value, end = read_varint(message, body)
        if key & 7 == 2:
            body, end = end, end + value
        yield Field(key >> 3, message[start:end], message[body:end])


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def encode(number: int, content: Union[bytes, list[int]]) -> bytes:
    """A field of bytes, or one that is a message whose fields 1, 2, ... hold these numbers."""
    if not isinstance(content, bytes):
        content = b"".join(varint(inner << 3) + varint(value) for inner, value in enumerate(content, 1))
    return varint(number << 3 | 2) + varint(len(content)) + content

"""Writes pprof files as other tools might, and makes up seeded random ones."""
import random
from collections import Counter
from typing import NamedTuple

from .pprof import Frame, Location, Mapping

CPU_COLUMNS = ("samples/count", "cpu/nanoseconds")


class Row(NamedTuple):
    """A sample. The decoder's Sample serves as one too."""
    locations: tuple
    values: tuple
    all_labels: tuple = ()


def varint(value):
    value &= (1 << 64) - 1
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, bytes):
        return varint(number << 3 | 2) + varint(len(value)) + value
    return varint(number << 3) + varint(value)


def message(*values):
    """Fields 1, 2, ... in order."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1) if value)


class _Ids(dict):
    """Gives each new key an id: the next one, or with `chance` any."""

    def __init__(self, chance=None, first=1):
        self.chance, self.first = chance, first

    def __missing__(self, key):
        self[key] = self.chance.randrange(1, 1 << 64) if self.chance else self.first + len(self)
        return self[key]


def encode(rows, columns=CPU_COLUMNS, packed=True, chance=None, comments=(), period_type="cpu/nanoseconds", period=1,
           time_nanos=0, duration_nanos=0, default_sample_type="", drop_frames="", keep_frames="", doc_url=""):
    """Not gzipped. With `chance`, a Random, ids are arbitrary and the kinds of field come in any order."""
    strings, mappings, functions, locations = _Ids(first=0), _Ids(chance), _Ids(chance), _Ids(chance)
    strings[""] = 0

    def repeated(number, values):
        return field(number, b"".join(map(varint, values))) if packed else b"".join(field(number, v) for v in values)

    def value_type(name):
        return message(*(strings[part] for part in name.rsplit("/", 1)))

    def label(key, value, unit):
        return message(strings[key], *((strings[value], 0) if isinstance(value, str) else (0, value)), strings[unit])

    def sample(row):
        return (repeated(1, [locations[location] for location in row.locations]) + repeated(2, row.values)
                + b"".join(field(3, label(*entry)) for entry in row.all_labels))

    def location(entry, number):
        lines = [field(4, message(functions[frame[:4]], frame.line, frame.column)) for frame in entry.frames]
        return (message(number, entry.mapping and mappings[entry.mapping], entry.address) + b"".join(lines)
                + field(5, entry.is_folded))

    groups = [[field(1, value_type(name)) for name in columns], [field(2, sample(row)) for row in rows]]
    groups.append([field(4, location(*item)) for item in locations.items()])
    groups.append([field(3, message(number, m.start, m.limit, m.offset, strings[m.path], strings[m.build_id], *m[5:]))
                   for m, number in mappings.items()])
    groups.append([field(5, message(number, *(strings[text] for text in key[:3]), key[3]))
                   for key, number in functions.items()])
    groups.append([field(7, strings[drop_frames]), field(8, strings[keep_frames]), field(9, time_nanos),
                   field(10, duration_nanos), field(11, value_type(period_type)), field(12, period),
                   repeated(13, [strings[text] for text in comments]), field(14, strings[default_sample_type]),
                   field(15, strings[doc_url])])
    groups.append([field(6, text.encode()) for text in strings])
    if chance:
        chance.shuffle(groups)
    return b"".join(b"".join(group) for group in groups)


def named(*names):
    """A stack, leaf first, of locations that have a name and nothing else."""
    return tuple(Location(None, 0, (Frame(name, name, "a.go", 1, 2, 0),)) for name in names)


def simple(stacks, columns=CPU_COLUMNS, **options):
    """From {"leaf caller": values}, where a lone count stands for that many samples of 10 ns."""
    return encode([Row(named(*stack.split()), (values, values * 10) if isinstance(values, int) else values)
                   for stack, values in stacks.items()], columns, **options)


def random_locations(seed):
    chance = random.Random(seed)
    mappings = [None] + [Mapping(f"/missing/dïr {n}/lib.so", f"{n:02x}" * 20, n << 32, (n << 32) + 0x100000,
                                 n * 0x1000, True, True, True, True) for n in (1, 2, 3)]
    names = ["main.f", "std::map<int, é>::at", "a\0b", "a\0c", "line\nbreak", '"quoted"', "x" * 300]

    def frame():
        name = chance.choice(names)
        return Frame(name, chance.choice([name, "sys." + name]), chance.choice(["", "a.c", r"C:\src\b.c"]),
                     chance.randrange(3), chance.choice([0, 7, 1 << 40, -1]), chance.randrange(3))

    return [Location(mapping, (mapping.start if mapping else 0x1000) + 16 * n,
                     tuple(frame() for _ in range(chance.randrange(1, 4))), chance.random() < 0.2)
            for n, mapping in enumerate(chance.choices(mappings, k=12))]


def random_rows(chance, locations, least=-1000):
    labels = [(), (), (("tag", "a", ""),), (("tag", "a", ""), ("tag", "b\0c", "")), (("size", 64, "bytes"),),
              (("size", 64, "kb"),), (("cpu", 0, "cpu"), ("delta", -5, ""))]
    return [Row(tuple(chance.choices(locations, k=chance.choice([0, 1, 1, 1, 2, 9]))),
                (chance.randrange(1, 100), chance.choice([chance.randrange(least, 1000), (1 << 53) + 1])),
                chance.choice(labels)) for _ in range(60)]


def identity(row):
    """What sets a sample apart, wherever its modules were loaded."""
    stack = tuple((entry.place, entry.mapping and entry.mapping.build_id, entry.frames, entry.is_folded)
                  for entry in row.locations)
    return stack, tuple(sorted(row.all_labels, key=lambda label: label[0]))


def sums(rows):
    """By identity and column."""
    found = Counter()
    for row in rows:
        found.update({(identity(row), column): value for column, value in enumerate(row.values)})
    return dict(found)

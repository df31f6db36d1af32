"""Reads GCC's sample profile, and finds out which of its counts a compiler applies."""
import random
import re
import struct
from pathlib import Path
from typing import NamedTuple

from .tools import compile_c

ALIAS_PLACE = 0xffffffff
TAGS = 1000000


class Count(NamedTuple):
    path: tuple  # function, place of a call, inlined function, ..., place; a place is (offset, discriminator)
    count: int
    targets: dict
    at: int  # where in the file the count is


class Afdo:
    def __init__(self, data):
        self.data, self.at, self.counts, self.heads, self.heads_at = data, 0, [], {}, []
        has_files = self.take("4xI4x")[0] == 3
        if has_files:
            self.take(f"{self.take('44xq')[0] * 20}x")
        self.take("12x" if has_files else "8x")
        self.names = [self.take(f"{self.take('I')[0] - 1}sx" + "4x" * has_files)[0].decode()
                      for _ in range(self.take("I")[0])]
        for _ in range(self.take("8xI")[0]):
            self.heads_at.append(self.at)
            head, = self.take("q" + "8x" * has_files)
            self.heads[self.read_instance(())] = head

    def take(self, layout):
        values = struct.unpack_from("=" + layout, self.data, self.at)
        self.at += struct.calcsize("=" + layout)
        return values

    def read_instance(self, path):
        name, lines, calls = self.take("III")
        path += (self.names[name],)
        for _ in range(lines):
            at = self.at + 8
            place, target_count, count = self.take("IIq")
            targets = {self.names[target]: n for target, n in (self.take("4xqq") for _ in range(target_count))}
            if place != ALIAS_PLACE:
                self.counts.append(Count((*path, divmod(place, 1 << 16)), count, targets, at))
        for _ in range(calls):
            self.read_instance((*path, divmod(self.take("I")[0], 1 << 16)))
        return path[-1]

    def with_counts(self, changes):
        data = bytearray(self.data)
        for at, count in changes.items():
            struct.pack_into("=q", data, at, count)
        return data


def applied_counts(profile, compiler, source, *flags):
    """
    The counts that GCC finds a statement for. Each is replaced by a number of its own, to be looked for in the dump.
    Before GCC 16 that shows only each block's largest, so those that were seen are lowered until no more appear.
    Those releases also put the head count in place of the counts of a function's first block, which so go unseen.
    """
    largest = max(entry.count for entry in profile.counts)
    hot = [entry for entry in profile.counts if entry.count]
    tags = random.Random(0).sample(range(largest + 1, largest + TAGS), len(hot))
    unseen, seen = dict(zip(tags, hot)), []
    # A head below its first block's count scales all of them down, and one above a loop's can spread over it.
    heads = [largest + TAGS, largest]
    while heads:
        changes = {**{entry.at: largest for entry in seen}, **{entry.at: tag for tag, entry in unseen.items()}}
        changes.update(dict.fromkeys(profile.heads_at, heads[0]))
        Path("tagged.afdo").write_bytes(profile.with_counts(changes))
        compile_c("tagged.s", source, "-c", "-S", "-fauto-profile=tagged.afdo", "-fdump-ipa-afdo-blocks-details=dump",
                  *flags, compiler=compiler)
        dump = Path("dump").read_text()
        by_statement = re.findall(r"count (\d+) in stmt", dump)
        found = unseen.keys() & set(map(int, by_statement or re.findall(r"count (\d+) \(auto FDO", dump)))
        seen += [unseen.pop(tag) for tag in found]
        if by_statement:
            break
        if not found:
            heads.pop(0)
    return seen

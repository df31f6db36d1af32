"""Seeded damage. TOPPROF_DAMAGE_SEED picks other copies, and TOPPROF_DAMAGE_ROUNDS makes that many times as many."""
import os

SEED, ROUNDS = os.environ.get("TOPPROF_DAMAGE_SEED", "1"), int(os.environ.get("TOPPROF_DAMAGE_ROUNDS", "1"))
EXTREMES = [0, 1, 8, 0x7f, 0xff, 0x7fff, 0xffff, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, 2**63, 2**64 - 1]


def somewhere(data, chance):
    """Headers and tables stand at the two ends, so those get as many hits as all that lies between."""
    edge = chance.randrange(min(len(data), chance.choice([128, 2048])))
    return chance.choice([edge, len(data) - 1 - edge, chance.randrange(len(data)), chance.randrange(len(data))])


def cut(data, chance):
    del data[somewhere(data, chance):]


def flip_bits(data, chance):
    for _ in range(chance.choice([1, 3, 30])):
        data[somewhere(data, chance)] ^= 1 << chance.randrange(8)


def write_extremes(data, chance):
    for _ in range(chance.choice([1, 3, 30])):
        size = chance.choice([2, 4, 8])
        at = somewhere(data, chance) // size * size
        data[at:at + size] = chance.choice(EXTREMES).to_bytes(8, "little")[:size]


def replace_block(data, chance):
    at, other, size = somewhere(data, chance), somewhere(data, chance), chance.choice([8, 64, 4096])
    data[at:at + size] = chance.choice([bytes(size), chance.randbytes(size), data[other:other + size], b""])


def damaged(whole, chance):
    """A copy with one kind of damage. `chance` is a Random."""
    data = bytearray(whole)
    if data:
        chance.choice([cut, flip_bits, write_extremes, replace_block])(data, chance)
    return bytes(data)

r"""
Builds ETW traces record by record, so that a test shows its whole input.

    trace = Trace()
    trace.process("app.exe")
    trace.thread()
    trace.image(r"C:\app.exe", 0x400000)
    trace.sample(0x400010, callers=[0x400800])
    etl2pprof(trace)

Records belong to process PID, thread TID and CPU 0 and are a microsecond apart, unless they are given a `pid`, `tid`,
`cpu` or `time`. Times are microseconds from the start of the trace.
"""
import struct
import tempfile
from itertools import zip_longest
from pathlib import Path
from uuid import UUID

from . import xpress
from .commands import convert

PID, TID, SYSTEM_PID = 100, 104, 4
START, END, OPENING_RUNDOWN, CLOSING_RUNDOWN = 1, 2, 3, 4
PERFORMANCE_COUNTER, SYSTEM_TIME, CPU_CYCLES = 1, 2, 3
LZNT1, XPRESS, XPRESS_HUFFMAN = 2, 3, 4
DPC, INTERRUPT = 1, 2
START_SECONDS = 1_700_000_000

PROCESS, THREAD, PERFINFO, IMAGE, STACK = 3, 5, 15, 20, 24
GROUP_GUIDS = {PROCESS: "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c", THREAD: "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c",
               PERFINFO: "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc", IMAGE: "2cb15d1d-5fc1-11d2-abe1-00a0c911f518",
               STACK: "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3"}
IMAGE_ID, SYSTEM_CONFIG = "b3e675d7-2554-4f18-830b-2762732560de", "9b79ee91-b5fd-41c0-a243-4248e266e9d0"
LOST_EVENT, JSCRIPT = "6a399ae0-4bc6-4de9-870b-3657f8947e7e", "57277741-3638-4a4b-bdba-0ac6e45da56c"
CLR_RUNTIME, CLR_RUNDOWN = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4", "a669021c-c450-4609-a035-5af59af4df18"

_TYPES = {"system": (1, 2), "compact": (3, 4), "perfinfo": (16, 17), "classic": (10, 20), "instance": (11, 21),
          "event": (18, 19)}
_COUNTER_HZ, _CPU_MHZ = 3_000_000, 2400
_TICKS_PER_MICROSECOND = {PERFORMANCE_COUNTER: 3, SYSTEM_TIME: 10, CPU_CYCLES: _CPU_MHZ}
_BUFFER_HEADER = 72


def str16(*texts):
    return "".join(text + "\0" for text in texts).encode("utf-16-le", "surrogatepass")


def _filetime(seconds):
    return 116444736000000000 + seconds * 10**7


def _padded(record):
    return record + bytes(-len(record) % 8)


class Trace:
    """
    `header` is the kind of header on every kernel event; by default each has the one that Windows gives it.
    `compress` is the kind that the file claims; the bytes are always XPRESS. A circular file that has wrapped begins
    at buffer number `wrap`. `start` and `boot` are Unix seconds.
    """

    def __init__(self, bits=64, clock=PERFORMANCE_COUNTER, header=None, compress=None, buffer_size=8192, wrap=0,
                 windows7=False, start=START_SECONDS, boot=START_SECONDS - 1000):
        self.bits, self.clock, self.header, self.compress = bits, clock, header, compress
        self.buffer_size, self.wrap, self.windows7, self.start, self.boot = buffer_size, wrap, windows7, start, boot
        self.events_lost = self.buffers_lost = self.time = 0
        self.kernel_base = 0xfffff80000000000 if bits == 64 else 0x82000000
        self._records = []

    def pack(self, layout, *values, bits=None):
        """As struct.pack, with P for a pointer."""
        return struct.pack("<" + layout.replace("P", "Q" if (bits or self.bits) == 64 else "I"), *values)

    def raw(self, record, time=None, cpu=0):
        """Any bytes, in the place of a record. Returns their time, as does every method that adds one."""
        time = self._tick(time)
        self._records.append((time, cpu, _padded(record)))
        return time

    def kernel_event(self, group, opcode, payload, version=2, header="perfinfo", time=None, cpu=0, pebs=False,
                     counters=0):
        """The header's ids are the recording tool's, as in a rundown. `pebs` and `counters` extend a perfinfo one."""
        header, time = self.header or header, self._tick(time)
        if header in ("classic", "instance"):
            guid = GROUP_GUIDS[IMAGE if (group, opcode) == (PROCESS, 10) else group]
            return self.classic_event(guid, opcode, payload, version, header, time, cpu)
        extension = b"\x5a" * 8 * (pebs + counters)
        version |= pebs << 15 | counters << 8
        return self.raw(self._kernel_record(header, group, opcode, version, time, extension + payload), time, cpu)

    def classic_event(self, guid, opcode, payload, version=2, header="classic", time=None, cpu=0):
        time = self._tick(time)
        rest = UUID(guid).bytes_le + bytes(8 if header == "classic" else 32) + payload
        return self.raw(self.pack("HBBBBHIIq", 24 + len(rest), self._type(header), 0xc0, opcode, 0, version, 9996,
                                  9992, self._ticks(time)) + rest, time, cpu)

    def provider_event(self, guid, number, payload, version=1, pid=PID, bits=None, extended=0, time=None, cpu=0):
        """`extended` is the number of extended items between header and payload."""
        time = self._tick(time)
        items = b"".join(self.pack("4H16x", 24, 1, more > 0, 16) for more in reversed(range(extended)))
        rest = UUID(guid).bytes_le + self.pack("HB37x", number, version) + items + payload
        return self.raw(self.pack("HBBHHIIq", 24 + len(rest), self._type("event", bits), 0xc0, extended > 0, 0, TID,
                                  pid, self._ticks(time)) + rest, time, cpu)

    def wpp_message(self, **where):
        return self.raw(self.pack("HBBHHI", 15, 0, 0x90, 10, 0x01, 7) + b"abc", **where)

    def process(self, name, pid=PID, command=None, what=START, version=4, sid=True, **where):
        payload = self.pack("P4I", self.kernel_base, pid, SYSTEM_PID, 1, 259)
        payload += (self.pack("P", 0x1000) if version >= 3 else b"") + (bytes(4) if version >= 4 else b"")
        payload += self.pack("2P2B6x3I", self.kernel_base + 8, 0, 1, 3, 21, 22, 23) if sid else bytes(4)
        payload += name.encode() + b"\0" + (str16(command or name) if version >= 2 else b"")
        payload += str16("", "") if version >= 4 else b""
        return self.kernel_event(PROCESS, what, payload, version, "system", **where)

    def thread(self, tid=TID, pid=PID, name=None, what=START, **where):
        payload = self.pack("II7PI4B", pid, tid, *range(1, 8), 0, 8, 5, 2, 0) + (str16(name) if name else b"")
        return self.kernel_event(THREAD, what, payload, 3, "system", **where)

    def thread_name(self, name, tid=TID, pid=PID, **where):
        return self.kernel_event(THREAD, 72, self.pack("II", pid, tid) + str16(name), 2, "system", **where)

    def image(self, path, base, size=0x10000, pid=PID, what=START, timestamp=0, checksum=0, pdb=None, version=3,
              **where):
        """`pdb` is (name, build id), for the records that merging adds."""
        where["time"] = self._tick(where.get("time"))
        if pdb:
            self.image_id(base, size, pdb, pid, timestamp, **where)
        payload = self.pack("PPI", base, size, pid)
        if version >= 2:
            known = what == START or pid == 0
            payload += self.pack("II4xP16x", checksum, timestamp if known else 0, 0x10000000)
        group, opcode = (PROCESS, 10) if what == START else (IMAGE, what)
        return self.kernel_event(group, opcode, payload + str16(path), version, "system", **where)

    def image_id(self, base, size, pdb, pid=PID, timestamp=0, **where):
        name, identity = pdb
        where["time"] = self._tick(where.get("time"))
        self.classic_event(IMAGE_ID, 0, self.pack("PPII", base, size, pid, timestamp) + str16("original"), **where)
        payload = self.pack("PI16sI", base, pid, UUID(identity[:32]).bytes_le, int(identity[32:], 16))
        return self.classic_event(IMAGE_ID, 36, payload + name.encode() + b"\0", **where)

    def volume(self, prefix, replacement, **where):
        return self.classic_event(SYSTEM_CONFIG, 35, str16(prefix, replacement), 0, **where)

    def interval(self, new, old=0, source=0, name="Timer", opcode=73, **where):
        """The timer's is in 100 ns. Opcode 72 changes it, 73 starts collecting and 74 ends."""
        named = opcode != 72 and not self.windows7
        payload = self.pack("3I", source, new, old) + (str16(name) if named else b"")
        return self.kernel_event(PERFINFO, opcode, payload, 3 if named else 2, **where)

    def sample(self, ip, callers=None, pid=PID, tid=TID, count=1, context=0, source=0, **where):
        """With `callers`, one stack record follows. A `source` other than 0 is a hardware counter."""
        payload = self.pack("PIHBB", ip, tid, source or count, 0 if source else context | 8 << 3, 0)
        time = self.kernel_event(PERFINFO, 47 if source else 46, payload, **where)
        if callers is not None:
            self.stack(time, [ip, *callers], pid, tid, time=time, cpu=where.get("cpu", 0))
        return time

    def stack(self, owner, frames, pid=PID, tid=TID, **where):
        """`owner` is the time of the event that it belongs to."""
        return self.kernel_event(STACK, 32, self.pack(f"qII{len(frames)}P", self._ticks(owner), pid, tid, *frames),
                                 **where)

    def stack_key(self, owner, key, kernel=False, pid=PID, tid=TID, **where):
        payload = self.pack("qIIP", self._ticks(owner), pid, tid, self.kernel_base + key)
        return self.kernel_event(STACK, 37 if kernel else 38, payload, **where)

    def define_key(self, key, frames, rundown=False, **where):
        payload = self.pack(f"P{len(frames)}P", self.kernel_base + key, *frames)
        return self.kernel_event(STACK, 36 if rundown else 35, payload, **where)

    def clr_method(self, namespace, name, address, size, what=START, **where):
        provider = CLR_RUNTIME if what in (START, END) else CLR_RUNDOWN
        payload = self.pack("3Q3I", address + 1, 77, address, size, 0x6000001, 8)
        payload += str16(namespace, name, "void  ()") + self.pack("H", 1)
        return self.provider_event(provider, 143 if what in (START, OPENING_RUNDOWN) else 144, payload, **where)

    def v8_source(self, source, url, bits=None, **where):
        payload = self.pack("QPI", source, 0x7000, 0, bits=bits) + str16(url)
        return self.provider_event(JSCRIPT, 41, payload, 0, bits=bits, **where)

    def v8_method(self, name, address, size, source=0, line=0, what=START, bits=None, **where):
        number = {START: 9, END: 10, OPENING_RUNDOWN: 5, CLOSING_RUNDOWN: 6}[what]
        payload = self.pack("PPQIHHQII", 0x7000, address, size, 1, 0, 0, source, line, 5, bits=bits) + str16(name)
        return self.provider_event(JSCRIPT, number, payload, 0, bits=bits, **where)

    def lost_event(self, **where):
        return self.classic_event(LOST_EVENT, 32, b"", **where)

    def buffers(self):
        """The header buffer, then the CPUs' in turn, the last CPU first: the file is not in time order."""
        cpus = sorted({cpu for _, cpu, _ in self._records}, reverse=True)
        turns = zip_longest(*([(cpu, body) for body in self._bodies(cpu)] for cpu in cpus))
        filled = [entry for turn in turns for entry in turn if entry]
        rest = [self._buffer(body, time, number, cpu) for number, (cpu, (time, body)) in enumerate(filled, 1)]
        first = self._buffer(self._logfile_header(max(cpus, default=0) + 1, len(rest) + 1), None, 0, 0)
        return [first, *rest[self.wrap:], *rest[:self.wrap]]

    def to_bytes(self):
        return b"".join(self.buffers())

    def write(self, path):
        Path(path).write_bytes(self.to_bytes())
        return Path(path).absolute()

    def _tick(self, time):
        time = self.time + 1 if time is None else time
        self.time = max(self.time, time)
        return time

    def _ticks(self, time):
        if self.clock == SYSTEM_TIME:
            return _filetime(self.start) + time * 10
        return ((self.start - self.boot) * 10**6 + time) * _TICKS_PER_MICROSECOND[self.clock]

    def _type(self, header, bits=None):
        return _TYPES[header][(bits or self.bits) == 64]

    def _kernel_record(self, header, group, opcode, version, time, payload):
        rest = b"" if header == "perfinfo" else self.pack("II", 9996, 9992)
        rest += self.pack("q", self._ticks(time)) + bytes(8 if header == "system" else 0) + payload
        return self.pack("HBBHBB", version, self._type(header), 0xc0, 8 + len(rest), opcode, group) + rest

    def _logfile_header(self, cpus, buffers):
        mode = (0x2 if self.wrap else 0x1) | (0x04000000 if self.compress else 0)
        end = _filetime(self.start) + self.time * 10
        payload = self.pack("I4BIIq8I2P176x3qII", self.buffer_size, *((6, 1) if self.windows7 else (10, 0)),
                            *((2, 0) if self.compress else (1, 5)), 19041, cpus, end, 156250, 0, mode, buffers, 1,
                            self.bits // 8, self.events_lost, _CPU_MHZ, 0, 0, _filetime(self.boot), _COUNTER_HZ,
                            _filetime(self.start), self.clock, self.buffers_lost)
        return _padded(self._kernel_record("system", 0, 0, 2, 0, payload + str16("NT Kernel Logger", "C:\\t.etl")))

    def _bodies(self, cpu):
        """Yields the last time in each of the CPU's buffers, and its records."""
        body, last = bytearray(), 0
        for time, _, record in sorted((entry for entry in self._records if entry[1] == cpu), key=lambda e: e[0]):
            assert _BUFFER_HEADER + len(record) <= self.buffer_size, "the record needs a larger buffer_size"
            if _BUFFER_HEADER + len(body) + len(record) > self.buffer_size:
                yield last, bytes(body)
                body.clear()
            body += record
            last = time
        yield last, bytes(body)

    def _buffer(self, body, time, sequence, cpu):
        first, used = sequence == 0, _BUFFER_HEADER + len(body)
        flags = 0 if self.windows7 else 0x20
        if self.compress and not first:
            body, flags = xpress.compress(body), flags | 0x40
        else:
            body = body.ljust((512 if self.compress else self.buffer_size) - _BUFFER_HEADER, b"\xff")
        return self.pack("IIIiqqQHHIIHH16x", _BUFFER_HEADER + len(body), 0 if first else used, used, 0,
                         0 if first else self._ticks(time), sequence, 0, cpu | (0x800 if self.windows7 else 0), 1,
                         self.compress or 3, used, flags, 4 if first else 0) + body


def etl2pprof(*args, **options):
    """As convert(), with etl2pprof. An argument may be a Trace, or the bytes of a file."""
    with tempfile.TemporaryDirectory(prefix="topprof-traces-") as folder:
        words = list(args)
        for index, arg in enumerate(args):
            if isinstance(arg, (Trace, bytes)):
                words[index] = Path(folder, f"input{index}.etl")
                words[index].write_bytes(arg.to_bytes() if isinstance(arg, Trace) else arg)
        return convert(*words, command="etl2pprof", **options)


APP, APP_PATH = 0x400000, r"C:\missing\app.exe"
LIB, LIB_PATH = 0x70000000, r"C:\missing\lib.dll"
KERNEL_PATH = r"C:\Windows\system32\ntoskrnl.exe"


def app_trace(interval=10000, process_version=4, **options):
    """Thread TID of process PID, "app.exe", with images at APP, LIB and kernel_base. None of the files exists."""
    trace = Trace(**options)
    if interval:
        trace.interval(interval)
    trace.image(KERNEL_PATH, trace.kernel_base, pid=0, what=OPENING_RUNDOWN)
    trace.process("app.exe", command="app.exe --fast", version=process_version)
    trace.thread()
    trace.image(APP_PATH, APP)
    trace.image(LIB_PATH, LIB)
    return trace


def in_app(*rvas):
    """A stack as Profile.places() gives it."""
    return tuple((APP_PATH, rva) for rva in rvas)


def in_kernel(*rvas):
    return tuple((KERNEL_PATH, rva) for rva in rvas)

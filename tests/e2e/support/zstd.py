"""A zstd stream as perf writes it: flushed after each piece, and never closed."""
import ctypes


class _Buffer(ctypes.Structure):
    _fields_ = [("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("position", ctypes.c_size_t)]


class ZstdStream:
    _FLUSH = 1

    def __init__(self):
        self._library = ctypes.CDLL("libzstd.so.1")
        self._library.ZSTD_createCCtx.restype = ctypes.c_void_p
        self._context = ctypes.c_void_p(self._library.ZSTD_createCCtx())

    def __del__(self):
        self._library.ZSTD_freeCCtx(self._context)

    def compress(self, data):
        room = ctypes.create_string_buffer(2 * len(data) + 1024)
        source, target = _Buffer(data, len(data), 0), _Buffer(ctypes.cast(room, ctypes.c_char_p), len(room), 0)
        left = self._library.ZSTD_compressStream2(self._context, ctypes.byref(target), ctypes.byref(source),
                                                  self._FLUSH)
        assert left == 0 and source.position == len(data)
        return room.raw[:target.position]

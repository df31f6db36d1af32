"""The starting point of most built recordings."""
from .perf_data import Recording

APP, APP_PATH = 0x400000, "/missing/app"
LIB, LIB_PATH = 0x7f000000, "/missing/lib.so"
KERNEL_PATH = "[kernel.kallsyms]"
SIZE = 0x10000


def app_recording(*events, **options):
    """Process PID, named "app", with APP_PATH mapped at APP and LIB_PATH at LIB. Neither file exists."""
    recording = Recording(*events, **options)
    recording.comm("app", exec=True)
    recording.mmap(APP_PATH, APP, SIZE)
    recording.mmap(LIB_PATH, LIB, SIZE)
    return recording


def in_app(*offsets):
    """A stack as Profile.places() gives it."""
    return tuple((APP_PATH, offset) for offset in offsets)

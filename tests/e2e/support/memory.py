"""Limits a command's memory, in a way that suits the build."""
import functools
import os
import resource

from .tools import BUILD


@functools.lru_cache(maxsize=None)
def has_symbol(name):
    return name in (BUILD / "perf2pprof").read_bytes()


def is_sanitized():
    return has_symbol(b"__asan_init")


def asan_options(**options):
    words = [f"{name}={value}" for name, value in options.items()]
    return {"ASAN_OPTIONS": ":".join([os.environ.get("ASAN_OPTIONS", ""), *words])}


def memory_cap(megabytes):
    """Options for run(). ASan reserves terabytes of addresses, so it keeps the cap itself, and reports a breach."""
    if has_symbol(b"__tsan_init"):  # it cannot start under a cap, and keeps none
        return {}
    if is_sanitized():
        return {"env": asan_options(hard_rss_limit_mb=megabytes, max_allocation_size_mb=megabytes)}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))}

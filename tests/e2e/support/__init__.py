"""Helpers for the end-to-end tests. None of them shares code with the product."""
from .commands import Result, convert, fixup, run
from .perf_data import Event, Recording
from .pprof import Profile
from .tools import (BUILD, ROOT, TESTDATA, build_id, compile_c, compile_go, corpus, go, go_pprof, need, perf_record,
                    tool)

__all__ = ["BUILD", "Event", "Profile", "ROOT", "Recording", "Result", "TESTDATA", "build_id", "compile_c",
           "compile_go", "convert", "corpus", "fixup", "go", "go_pprof", "need", "perf_record", "run", "tool"]

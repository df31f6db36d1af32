"""A Go program with one hot call, which is inlined only when a profile says so."""
from .tools import tool

GO_PROGRAM = """package main

var sink uint64

// Too large to be inlined without a profile. The array gives it a frame of its own.
func mix(x uint64) uint64 {
    var table [4]uint64
    table[x&3] = x
    x += table[sink&3]
""" + "\tx ^= x<<13 + x>>7\n" * 20 + """    return x
}

//go:noinline
func work() {
    for i := uint64(0); i < 10000000; i++ {
        sink = mix(sink + i)
    }
}

func main() {
    work()
}
"""


def calls_mix(binary):
    return "<main.mix>" in tool("objdump", "--disassemble=main.work", binary)

// Divides its time between C, Go, and Go that C calls back. The Go leaves have no frames.
package main

// unsigned checksum(unsigned rounds);
// unsigned scramble(unsigned rounds);
// unsigned visitAll(unsigned count);
import "C"

import (
	"flag"
	"log"
	"os"
	"runtime/pprof"
)

var sink uint32

//go:noinline
func mix(x uint32) uint32 {
	for i := uint32(0); i < 100000; i++ {
		x = x*31 + i ^ x>>7
	}
	return x
}

//go:noinline
func weigh(x uint32) uint32 {
	for i := uint32(0); i < 100000; i++ {
		x = x*17 + i ^ x>>5
	}
	return x
}

//export visit
func visit(x C.unsigned) C.unsigned {
	return C.unsigned(weigh(uint32(x)))
}

func main() {
	path := flag.String("cpuprofile", "", "write Go's own profile to this file")
	rounds := flag.Int("rounds", 700, "how long to run")
	flag.Parse()
	if *path != "" {
		file, err := os.Create(*path)
		if err != nil {
			log.Fatal(err)
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			log.Fatal(err)
		}
		defer pprof.StopCPUProfile()
	}
	for i := 0; i < *rounds; i++ {
		sink += uint32(C.checksum(200000))
		sink += uint32(C.scramble(100000))
		sink += uint32(C.visitAll(1))
		sink += mix(sink)
	}
}

// A stand-in for a service: one hot interface call, which only a profile lets the compiler make direct.
package main

type hasher interface{ hash(uint64) uint64 }

type shifting struct{ rounds int }
type identity struct{}

func (s *shifting) hash(x uint64) uint64 {
	for i := 0; i < s.rounds; i++ {
		x ^= x<<13 + x>>7
	}
	return x
}

func (*identity) hash(x uint64) uint64 { return x }

var hashers = []hasher{&shifting{8}, &identity{}}

//go:noinline
func serve(h hasher, requests uint64) (sum uint64) {
	for i := uint64(0); i < requests; i++ {
		sum += h.hash(sum + i)
	}
	return sum
}

func main() {
	println(serve(hashers[0], 20000000) + serve(hashers[1], 10))
}

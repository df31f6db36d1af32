// Decodes, checks, sorts and reports orders, with the closures, iterators and interfaces that PGO inlines.
package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"iter"
	"maps"
	"math/rand"
	"regexp"
	"slices"
	"sort"
	"strings"
)

type order struct {
	Customer string
	Items    []int
	Total    int
}

var customerName = regexp.MustCompile(`^[a-z]+-[0-9]{1,4}$`)

func valid(orders []order) iter.Seq[order] {
	return func(yield func(order) bool) {
		for _, o := range orders {
			if customerName.MatchString(o.Customer) && !yield(o) {
				return
			}
		}
	}
}

func discount(percent int) func(int) int {
	return func(price int) int {
		for price%7 != 0 {
			price += price%5 + 1
		}
		return price * (100 - percent) / 100
	}
}

func totals(orders []order) map[string]int {
	sums, price := map[string]int{}, discount(len(orders)%20)
	for o := range valid(orders) {
		sort.Slice(o.Items, func(i, j int) bool { return o.Items[i]%1000 < o.Items[j]%1000 })
		for item := range slices.Values(o.Items) {
			sums[strings.ToUpper(o.Customer)] += price(item)
		}
	}
	return sums
}

func report(out io.Writer, sums map[string]int) {
	for _, name := range slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Compare(sums[a], sums[b]) }) {
		fmt.Fprintf(out, "%s %d\n", name, sums[name])
	}
}

//go:noinline
func checksum(steps int) (sum uint64) {
	for i := range steps {
		sum = (sum ^ sum>>13 + uint64(i)) * 0x9e3779b1
	}
	return sum
}

func main() {
	steps := flag.Int("steps", 100000, "of the checksum in each round")
	flag.Parse()
	random := rand.New(rand.NewSource(1))
	orders := make([]order, 2000)
	for i := range orders {
		orders[i].Customer = fmt.Sprintf("shop-%d", random.Intn(1500))
		orders[i].Items = random.Perm(20)
	}
	text, _ := json.Marshal(orders)
	for range 100 {
		var decoded []order
		if err := json.Unmarshal(text, &decoded); err != nil {
			panic(err)
		}
		report(io.Discard, totals(decoded))
		checksum(*steps)
	}
}

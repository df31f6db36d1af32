#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "collect/address_space.h"
#include "profile/event_name.h"

enum { ADDRESSES = 200, SPACES = 4, STEPS = 4000 };

/* What each single address maps to: the obvious way, to check the tree against. */
struct flat_space {
	uint32_t image[ADDRESSES];
	uint64_t offset[ADDRESSES];
};

static uint32_t next_random(uint64_t *state, uint32_t bound)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(*state >> 33) % bound;
}

static void assert_same(const struct address_space *tree, const struct flat_space *flat)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapping *found = address_space_find(tree, address);
		assert_int_equal(found ? found->backing : 0, flat->image[address]);
		assert_int_equal(found ? found->offset + address - found->start : 0, flat->offset[address]);
	}
}

static void overlaps_and_forks_agree_with_a_flat_model(void **state)
{
	(void)state;
	struct address_space *trees[SPACES] = {0};
	static struct flat_space flats[SPACES];
	uint64_t seed = 1;
	for (uint32_t step = 1; step <= STEPS; step++) {
		uint32_t target = next_random(&seed, SPACES);
		if (next_random(&seed, 10) == 0) {
			uint32_t parent = next_random(&seed, SPACES);
			struct address_space *copy = address_space_share(trees[parent]);
			address_space_release(trees[target]);
			trees[target] = copy;
			flats[target] = flats[parent];
		} else {
			uint64_t start = next_random(&seed, ADDRESSES), end = start + next_random(&seed, 20);
			struct mapping mapping = {start, MIN(end, ADDRESSES), next_random(&seed, 1000), step, true, 0};
			address_space_map(&trees[target], mapping);
			for (uint64_t address = start; address < mapping.end; address++) {
				flats[target].image[address] = step;
				flats[target].offset[address] = mapping.offset + address - start;
			}
		}
		for (size_t i = 0; i < SPACES; i++)
			assert_same(trees[i], &flats[i]);
	}
	for (size_t i = 0; i < SPACES; i++)
		address_space_release(trees[i]);
}

static void event_names_keep_only_what_is_counted(void **state)
{
	(void)state;
	static const struct {
		const char *recorded, *plain;
		bool is_cpu_time;
	} cases[] = {
		{"cycles:Pu", "cycles", true},
		{"cpu_core/cycles:ppp/", "cycles", true},
		{"cpu_atom/cycles/P", "cycles", true},
		{"cpu-clock/period=1000/u", "cpu-clock", true},
		{"cpu/cycles/P", "cycles", true},
		{"cpu/cycles/:P", "cycles", true},
		{"cpu/freq=99,cpu-cycles,no-inherit/", "cycles", true},
		{"cpu/mem-loads,ldlat=30/P", "mem-loads,ldlat=30", false},
		{"cpu/period=5/", "cpu/period=5/", false},
		{"cpu//", "cpu//", false},
		{"arm_dsu_0/cycles/u", "arm_dsu_0/cycles/", false},
		{"", "", false},
		{"cpu/event=0x3c,umask=0/k", "cpu/event=0x3c,umask=0/", false},
		{"sched:sched_switch", "sched:sched_switch", false},
		{"stalled-cycles-frontend:u", "stalled-cycles-frontend", false},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *plain = event_name_plain(cases[i].recorded);
		assert_string_equal(plain, cases[i].plain);
		assert_int_equal(event_name_is_cpu_time(cases[i].recorded), cases[i].is_cpu_time);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overlaps_and_forks_agree_with_a_flat_model),
		cmocka_unit_test(event_names_keep_only_what_is_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

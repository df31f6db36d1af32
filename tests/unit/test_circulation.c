/* The solver behind inferred counts, on networks whose answers can be worked out by hand. */
#include "unit.h"

#include <math.h>

#include "base/macros.h"
#include "pgo/counts/circulation.h"

static void assert_close(double value, double wanted)
{
	if (!(fabs(value - wanted) <= 1e-6 * wanted))
		fail_msg("%g is not %g", value, wanted);
}

/* A Wheatstone bridge cannot be reduced by series and parallel steps alone. */
static void a_bridge_has_its_known_resistance(void **state)
{
	(void)state;
	const struct conductor bridge[] = {{0, 1}, {0, 2}, {1, 3}, {2, 3}, {1, 2}, {0, 3}, {2, 2}};
	const double conductances[] = {1, 0.5, 0.5, 1, 1, 1e-12, 5};
	double potentials[] = {1, 0, 0, -1}, resistances[ARRAY_SIZE(bridge)];
	struct laplacian laplacian;
	assert_true(laplacian_init(&laplacian, 4, bridge, ARRAY_SIZE(bridge)));
	laplacian_factor(&laplacian, conductances);
	laplacian_solve(&laplacian, potentials);
	laplacian_invert(&laplacian, resistances);
	assert_close(potentials[0] - potentials[3], 1.4);
	assert_close(resistances[5], 1.4);
	assert_close(resistances[4], 0.6);
	laplacian_deinit(&laplacian);
}

static void a_complete_graph_is_too_tangled(void **state)
{
	(void)state;
	enum { NODES = 200 };
	VEC(struct conductor) all = {0};
	for (uint32_t i = 0; i < NODES; i++)
		for (uint32_t j = 0; j < i; j++)
			vec_push(&all, (struct conductor){i, j});
	struct laplacian laplacian;
	assert_false(laplacian_init(&laplacian, NODES, all.items, all.count));
	laplacian_deinit(&laplacian);
	vec_free(&all);
}

/* The total is all samples over the cost of one way round, and the arms split it as their own samples do. */
static void a_diamond_pools_its_samples(void **state)
{
	(void)state;
	struct circulation c = {0};
	circulation_add_arc(&c, 0, 1, (struct arc){.slope = 3, .samples = 100, .flow = 1e-6});
	circulation_add_arc(&c, 1, 0, (struct arc){.slope = 2, .samples = 300, .flow = 1e6});
	circulation_add_arc(&c, 1, 0, (struct arc){.slope = 2, .samples = 100, .flow = 1});
	assert_true(circulation_prepare(&c) && circulation_solve(&c, 1e-9));
	circulation_find_variances(&c);
	assert_close(c.arcs.items[0].flow, 100);
	assert_close(c.arcs.items[1].flow, 75);
	assert_close(c.arcs.items[2].flow, 25);
	assert_close(c.variances[0], 100.0 * 100 / 500);
	circulation_deinit(&c);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bridge_has_its_known_resistance),
		cmocka_unit_test(a_complete_graph_is_too_tangled),
		cmocka_unit_test(a_diamond_pools_its_samples),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

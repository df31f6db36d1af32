#include "compare/comparison.h"

#include "base/macros.h"

/* Sums of shares err by far less. Rounding to it makes equal shares equal, and the whole exactly 1. */
static double rounded(double share)
{
	return round(share * 1e12) / 1e12;
}

static double function_overlap(const struct shares *shares)
{
	double sum = 0;
	vec_each (function, &shares->functions)
		sum += MIN(function->self[SIDE_BASE], function->self[SIDE_NEW]);
	return rounded(sum);
}

/* A call whose line is not known may be any call between the same two functions. */
static double call_overlap(const struct shares *shares)
{
	const struct side_totals *sides = shares->sides;
	if (sides[SIDE_BASE].with_call <= 0 || sides[SIDE_NEW].with_call <= 0)
		return 0;
	AUTO_FREE struct {
		double base, new, may_match;
	} *pairs = xcalloc(shares->pairs.count, sizeof *pairs);
	vec_each (call, &shares->calls) {
		double base = call->weight[SIDE_BASE] / sides[SIDE_BASE].with_call;
		double new = call->weight[SIDE_NEW] / sides[SIDE_NEW].with_call;
		pairs[call->pair].base += base;
		pairs[call->pair].new += new;
		pairs[call->pair].may_match += call->site == UNKNOWN_SITE ? base + new : MIN(base, new);
	}
	double sum = 0;
	for (size_t i = 0; i < shares->pairs.count; i++)
		sum += MIN(MIN(pairs[i].base, pairs[i].new), pairs[i].may_match);
	return rounded(sum);
}

/* The standard deviations that, by Bonferroni's bound, one comparison in twenty passes in any of `tests` functions. */
static double critical_deviations(size_t tests)
{
	double low = 0, high = 10;
	while (high - low > 1e-6) {
		double middle = (low + high) / 2;
		*(erfc(middle / sqrt(2)) * (double)MAX(tests, 1) > 0.05 ? &low : &high) = middle;
	}
	return high;
}

static double samples_of(const struct change *change, const struct side_totals *sides)
{
	return change->base * sides[SIDE_BASE].samples + change->new *sides[SIDE_NEW].samples;
}

/* The test of two proportions, with Yates's correction, which matters where a function has few samples. */
static void find_noise(change_vec *changes, const struct side_totals *sides)
{
	const double fewest_to_test = 5;
	size_t tests = 0;
	vec_each (change, changes)
		tests += samples_of(change, sides) >= fewest_to_test;
	double deviations = critical_deviations(tests);
	double one_each = 1 / sides[SIDE_BASE].samples + 1 / sides[SIDE_NEW].samples;
	vec_each (change, changes) {
		double pooled =
			MIN(samples_of(change, sides) / (sides[SIDE_BASE].samples + sides[SIDE_NEW].samples), 1);
		change->noise = rounded(deviations * sqrt(pooled * (1 - pooled) * one_each) + one_each / 2);
	}
}

/* Of two equal changes the growth comes first, since it made the other share fall. */
static int compare_changes(const void *a, const void *b)
{
	const struct change *left = a, *right = b;
	double first = rounded(left->new - left->base), second = rounded(right->new - right->base);
	if (fabs(first) != fabs(second))
		return COMPARE(fabs(second), fabs(first));
	return first != second ? COMPARE(second, first) : strcmp(left->name, right->name);
}

static void add_change(change_vec *changes, const char *name, const double *shares)
{
	if (shares[SIDE_BASE] > 0 || shares[SIDE_NEW] > 0)
		vec_push(changes, (struct change){name, rounded(shares[SIDE_BASE]), .new = rounded(shares[SIDE_NEW])});
}

void comparison_init(struct comparison *c, const struct shares *shares)
{
	*c = (struct comparison){function_overlap(shares), call_overlap(shares), .has_calls = shares->calls.count};
	vec_each (function, &shares->functions) {
		const char *name = interned_text(&shares->names, (uint32_t)(function - shares->functions.items));
		add_change(&c->self, name, function->self);
		add_change(&c->total, name, function->total);
	}
	find_noise(&c->self, shares->sides);
	find_noise(&c->total, shares->sides);
	vec_sort(&c->self, compare_changes);
	vec_sort(&c->total, compare_changes);
}

void comparison_deinit(struct comparison *c)
{
	vec_free(&c->self);
	vec_free(&c->total);
}

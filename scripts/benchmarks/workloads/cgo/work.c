#include "_cgo_export.h"

static __attribute__((noinline)) unsigned churn(unsigned x, unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		x = (x * 33 + i) ^ x >> 3;
	return x;
}

unsigned checksum(unsigned rounds)
{
	return churn(1, rounds) + 1;
}

unsigned scramble(unsigned rounds)
{
	return churn(2, rounds) + 2;
}

unsigned visitAll(unsigned count)
{
	unsigned sum = 0;
	for (unsigned i = 0; i < count; i++)
		sum += visit(i);
	return sum;
}

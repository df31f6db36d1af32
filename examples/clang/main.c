/* A stand-in for a service: one hot call, to a function that is too large to be inlined without a profile. */
#include <stdio.h>

#define ROUND(x) ((x) ^= ((x) << 13) + ((x) >> 7))
#define FOUR_ROUNDS(x) (ROUND(x), ROUND(x), ROUND(x), ROUND(x))
#define SIXTEEN_ROUNDS(x) (FOUR_ROUNDS(x), FOUR_ROUNDS(x), FOUR_ROUNDS(x), FOUR_ROUNDS(x))

unsigned long hash(unsigned long x)
{
	SIXTEEN_ROUNDS(x);
	SIXTEEN_ROUNDS(x);
	return x;
}

__attribute__((noinline)) unsigned long serve(unsigned long requests)
{
	unsigned long sum = 0;
	for (unsigned long i = 0; i < requests; i++) {
		sum ^= sum / (i | 1);
		sum += hash(sum + i);
	}
	return sum;
}

int main(void)
{
	printf("%lu\n", serve(6000000));
	return 0;
}

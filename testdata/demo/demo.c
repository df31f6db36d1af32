/* Three small jobs for the bundled recording. It uses no C library, so the recording needs no other file. */

enum { SIEVE_SIZE = 1 << 22, SORT_SIZE = 14000, LAST_START = 300000 };

static char composite[SIEVE_SIZE];
static unsigned numbers[SORT_SIZE];
static volatile unsigned long result;

__attribute__((always_inline)) static inline void strike_multiples(long prime)
{
	for (long multiple = prime * prime; multiple < SIEVE_SIZE; multiple += prime)
		composite[multiple] = 1;
}

__attribute__((noinline)) static void count_primes(void)
{
	for (long candidate = 2; candidate < SIEVE_SIZE; candidate++) {
		if (!composite[candidate]) {
			strike_multiples(candidate);
			result++;
		}
	}
}

__attribute__((always_inline)) static inline unsigned long collatz_step(unsigned long n)
{
	return n % 2 ? 3 * n + 1 : n / 2;
}

__attribute__((noinline)) static void walk_collatz(void)
{
	for (unsigned long start = 1; start < LAST_START; start++)
		for (unsigned long n = start; n != 1; n = collatz_step(n))
			result++;
}

__attribute__((always_inline)) static inline void insert_sorted(int count, unsigned value)
{
	for (; count > 0 && numbers[count - 1] > value; count--)
		numbers[count] = numbers[count - 1];
	numbers[count] = value;
}

__attribute__((noinline)) static void sort_numbers(void)
{
	for (int count = 0; count < SORT_SIZE; count++)
		insert_sorted(count, (unsigned)count * 2654435761U);
	result += numbers[SORT_SIZE / 2];
}

__attribute__((noreturn)) void run_demo(void)
{
	for (int round = 0; round < 2; round++) {
		count_primes();
		walk_collatz();
		sort_numbers();
	}
	__asm__ volatile("syscall" : : "a"(60), "D"(0)); /* exit(0) on x86-64 */
	__builtin_unreachable();
}

__asm__(".text\n"
	".globl _start\n"
	".type _start, @function\n"
	"_start: call run_demo\n"
	".size _start, . - _start");

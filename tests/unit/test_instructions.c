#include <elf.h>

#include "base/hash.h"
#include "objects/code/instructions.h"
#include "unit.h"

static void assert_recalled_as_decoded(struct instruction_memo *memo, struct cursor code, uint64_t address)
{
	struct instruction decoded, recalled;
	bool is_valid = instruction_decode(EM_X86_64, code, address, &decoded);
	assert_int_equal(instruction_recall(memo, EM_X86_64, &code, address, &recalled), is_valid);
	if (!is_valid)
		return;
	assert_int_equal(recalled.kind, decoded.kind);
	assert_int_equal(recalled.size, decoded.size);
	if (decoded.kind != INSTRUCTION_OTHER && decoded.kind != INSTRUCTION_INDIRECT_CALL &&
	    decoded.kind != INSTRUCTION_RETURN)
		assert_int_equal(recalled.operand, decoded.operand);
}

/* Few distinct bytes, so that openings come again with other operands; then any, so that the memo fills up. */
TEST(the_memo_agrees_with_the_decoder)
{
	static const uint8_t common[] = {0x00, 0x05, 0x0f, 0x24, 0x48, 0x66, 0x67, 0x6c, 0x6d, 0x74, 0x83,
					 0x84, 0x89, 0x8b, 0x8d, 0xc3, 0xc4, 0xc7, 0xe5, 0xe8, 0xf8, 0xff};
	enum { ROUNDS = 1 << 20, LONGEST = 15 };
	struct instruction_memo *memo = instruction_memo_create();
	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint8_t bytes[LONGEST];
		for (size_t i = 0; i < LONGEST; i++) {
			uint64_t chance = hash_pair(round, i);
			bytes[i] = round < ROUNDS / 2 ? common[chance % sizeof common] : (uint8_t)chance;
		}
		assert_recalled_as_decoded(memo, cursor_over(bytes, round % 4 ? LONGEST : round / 4 % LONGEST), round);
	}
	instruction_memo_destroy(memo);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_memo_agrees_with_the_decoder)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

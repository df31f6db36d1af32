/* Zydis, under names that work with both its releases 3 and 4. */
#pragma once

#include <Zydis/Zydis.h>

/* Zydis 4 renamed what is used here. */
#ifdef ZYDIS_MAX_OPERAND_COUNT_VISIBLE
#define STACK_WIDTH(bits) ZYDIS_STACK_WIDTH_##bits
#define DECODE(decoder, bytes, size, out) ZydisDecoderDecodeInstruction(decoder, NULL, bytes, size, out)
#else
#define STACK_WIDTH(bits) ZYDIS_ADDRESS_WIDTH_##bits
#define DECODE ZydisDecoderDecodeBuffer
#endif

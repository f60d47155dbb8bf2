/* SPDX-License-Identifier: MIT */
/* A thread's user registers and the top of its stack, as they were at one moment. */
#ifndef SYMBOLS_REGISTERS_H
#define SYMBOLS_REGISTERS_H

#include "base/cursor.h"

/* As DWARF numbers them. */
#if defined(__x86_64__)
#define CAN_UNWIND true
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT };
#elif defined(__aarch64__)
#define CAN_UNWIND true
enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_PC = 32, REGISTER_COUNT };
#else
#define CAN_UNWIND false
enum { REGISTER_FP, REGISTER_SP, REGISTER_PC, REGISTER_COUNT };
#endif

struct registers {
	u64 values[REGISTER_COUNT];
	u64 known; /* a bit for each */
};

struct stack_copy {
	u64 start; /* the address of the first byte */
	struct text bytes;
};

static inline bool register_get(const struct registers *registers, u64 number, u64 *value)
{
	if (number >= REGISTER_COUNT || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

static inline void register_set(struct registers *registers, u32 number, u64 value)
{
	registers->values[number] = value;
	registers->known |= 1ULL << number;
}

static inline bool stack_copy_read(const struct stack_copy *stack, u64 address, u64 *value)
{
	u64 offset = address - stack->start;

	if (offset > stack->bytes.len || stack->bytes.len - offset < sizeof(*value))
		return false;
	memcpy(value, stack->bytes.ptr + offset, sizeof(*value));
	return true;
}

#endif

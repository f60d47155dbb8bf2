// SPDX-License-Identifier: MIT
#include "record/probe/argument.h"

int register_offset(struct text name)
{
	static const char *const pt_regs[] = { "r15", "r14", "r13", "r12", "rbp", "rbx", "r11",
					       "r10", "r9",  "r8",  "rax", "rcx", "rdx", "rsi",
					       "rdi", NULL,  NULL,  NULL,  NULL,  "rsp" };

	for (size_t i = 0; i < ARRAY_SIZE(pt_regs); i++)
		if (pt_regs[i] && text_is(name, pt_regs[i]))
			return (int)(i * sizeof(u64));
	return -1;
}

/* "%rbx", "(%rax)" or "-144(%rbp)". */
static struct string_argument parse_operand(struct text operand)
{
	struct string_argument argument = { 0 };
	s64 displacement = 0;

	if (text_take_suffix(&operand, ")")) {
		text_take_s64(&operand, &displacement);
		if (!text_take_prefix(&operand, "(") || displacement != (s32)displacement)
			return argument;
		argument.is_in_memory = true;
		argument.displacement = (s32)displacement;
	}
	if (text_take_prefix(&operand, "%")) {
		argument.register_offset = register_offset(operand);
		argument.exists = argument.register_offset >= 0;
	}
	return argument;
}

struct string_argument string_argument_find(const char *arguments, s32 number)
{
	struct text rest = text_of(arguments), word;

	for (s32 i = 1; (word = text_take_word(&rest)).len; i++) {
		bool is_chosen = i == number;

		/* A minus says that the type is signed, which some compilers say of pointers. */
		if (is_chosen)
			text_take_prefix(&word, "-");
		if (text_take_prefix(&word, "8@") && (is_chosen || number == TEXT_ARGUMENT_GUESSED))
			return parse_operand(word);
	}
	return (struct string_argument){ 0 };
}

// SPDX-License-Identifier: MIT
#include "symbols/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#include "base/alloc.h"

#define OPERANDS_MAX 16

enum cfi_rule_kind {
	RULE_REGISTER, /* the value is base + offset */
	RULE_SAVED, /* the value is in memory, at the canonical frame address + offset */
	RULE_EXPRESSION, /* ops give the value */
	RULE_SAVED_EXPRESSION, /* ops give its address */
};

struct cfi_op {
	u64 atom, number, number2; /* as in a Dwarf_Op */
};

struct cfi_rule {
	u8 kind;
	u8 target; /* the register that it is for */
	u16 base;
	u32 op_count;
	union {
		u64 offset;
		u64 first_op;
	};
};

struct cfi_row {
	struct cfi_rule cfa;
	u8 return_register;
	u8 is_signal_frame, is_outermost;
	u8 count;
	u32 op_count;
	struct cfi_rule rules[]; /* for the registers that the function has changed; then the ops */
};

struct row_builder {
	struct cfi_row *row;
	struct buf ops;
};

struct cfi_machine {
	const struct cfi_op *ops;
	const struct registers *registers;
	const struct stack_copy *stack;
	u64 cfa;
	u64 operands[OPERANDS_MAX];
	size_t depth;
};

static void add_ops(struct row_builder *builder, struct cfi_rule *rule, const Dwarf_Op *ops,
		    size_t count)
{
	rule->first_op = builder->row->op_count;
	rule->op_count = (u32)count;
	builder->row->op_count += rule->op_count;
	for (const Dwarf_Op *op = ops; op < ops + count; op++)
		buf_put(&builder->ops, &(struct cfi_op){ op->atom, op->number, op->number2 },
			sizeof(struct cfi_op));
}

static bool read_cfa_rule(struct row_builder *builder, Dwarf_Frame *frame)
{
	struct cfi_rule *rule = &builder->row->cfa;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx) {
		*rule = (struct cfi_rule){ RULE_REGISTER, .base = (u16)ops->number,
					   .offset = ops->number2 };
	} else {
		rule->kind = RULE_EXPRESSION;
		add_ops(builder, rule, ops, count);
	}
	return true;
}

/* libdw spells the simple rules in the caller's array, which does not last. */
static bool read_simple_rule(const Dwarf_Op *ops, size_t count, struct cfi_rule *rule)
{
	if (ops->atom == DW_OP_regx) {
		rule->kind = RULE_REGISTER;
		rule->base = (u16)ops->number;
		return true;
	}
	rule->kind = RULE_SAVED;
	rule->offset = count > 1 ? ops[1].number : 0;
	return ops[count - 1].atom != DW_OP_stack_value;
}

/*
 * A register that is said to be undefined is taken as unchanged, as gdb does: libdw's defaults
 * for x86-64 say that of rbx, which every function preserves.
 */
static void add_rule(struct row_builder *builder, Dwarf_Frame *frame, u8 number)
{
	struct cfi_row *row = builder->row;
	struct cfi_rule rule = { .target = number };
	Dwarf_Op simple[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, simple, &ops, &count) != 0)
		return;
	if (!count) {
		row->is_outermost |= ops && number == row->return_register;
		return;
	}
	if (ops != simple) {
		bool is_value = ops[count - 1].atom == DW_OP_stack_value;

		rule.kind = is_value ? RULE_EXPRESSION : RULE_SAVED_EXPRESSION;
		add_ops(builder, &rule, ops, count - is_value);
	} else if (!read_simple_rule(ops, count, &rule)) {
		return;
	}
	row->rules[row->count++] = rule;
}

static bool read_row(struct row_builder *builder, Dwarf_Frame *frame)
{
	bool is_signal_frame;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);

	if (return_register < 0 || return_register >= REGISTER_COUNT ||
	    !read_cfa_rule(builder, frame))
		return false;
	builder->row->return_register = (u8)return_register;
	builder->row->is_signal_frame = is_signal_frame;
	for (int number = 0; number < REGISTER_COUNT; number++)
		add_rule(builder, frame, (u8)number);
	return true;
}

static size_t size_without_ops(size_t rule_count)
{
	return sizeof(struct cfi_row) + rule_count * sizeof(struct cfi_rule);
}

void cfi_put_row(struct elf_file *elf, u64 address, struct buf *out)
{
	struct row_builder builder = { xcalloc(1, size_without_ops(REGISTER_COUNT)) };
	Dwarf_Frame *frame = elf_file_call_frame(elf, address);

	if (frame && read_row(&builder, frame)) {
		buf_put(out, builder.row, size_without_ops(builder.row->count));
		buf_put_text(out, buf_text(&builder.ops));
	}
	free(frame);
	free(builder.row);
	buf_release(&builder.ops);
}

static bool rule_fits(const struct cfi_row *row, const struct cfi_rule *rule)
{
	return rule->target < REGISTER_COUNT &&
	       (rule->kind <= RULE_SAVED || (rule->first_op <= row->op_count &&
					     rule->op_count <= row->op_count - rule->first_op));
}

static bool is_well_formed(const struct cfi_row *row, size_t size)
{
	if (size != size_without_ops(row->count) + (u64)row->op_count * sizeof(struct cfi_op))
		return false;
	for (const struct cfi_rule *rule = row->rules; rule < row->rules + row->count; rule++)
		if (!rule_fits(row, rule))
			return false;
	return rule_fits(row, &row->cfa);
}

struct cfi_row *cfi_row_of(struct text bytes)
{
	struct cfi_row *row;

	if (bytes.len < sizeof(*row))
		return NULL;
	row = memcpy(xmalloc(bytes.len), bytes.ptr, bytes.len);
	if (is_well_formed(row, bytes.len))
		return row;
	free(row);
	return NULL;
}

static bool push(struct cfi_machine *machine, u64 value)
{
	if (machine->depth == OPERANDS_MAX)
		return false;
	machine->operands[machine->depth++] = value;
	return true;
}

static bool pop(struct cfi_machine *machine, u64 *value)
{
	if (!machine->depth)
		return false;
	*value = machine->operands[--machine->depth];
	return true;
}

static bool run_binary(struct cfi_machine *machine, u64 atom)
{
	u64 a, b;

	if (!pop(machine, &b) || !pop(machine, &a))
		return false;
	switch (atom) {
	case DW_OP_plus:
		return push(machine, a + b);
	case DW_OP_minus:
		return push(machine, a - b);
	case DW_OP_mul:
		return push(machine, a * b);
	case DW_OP_and:
		return push(machine, a & b);
	case DW_OP_shl:
		return b < 64 && push(machine, a << b);
	case DW_OP_ge:
		return push(machine, (s64)a >= (s64)b);
	default:
		return false;
	}
}

/* The operations of PLTs, signal frames, realigned stacks, and glibc's and OpenSSL's assembly. */
static bool run_op(struct cfi_machine *machine, const struct cfi_op *op)
{
	u64 value;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_get(machine->registers, op->atom - DW_OP_breg0, &value) &&
		       push(machine, value + op->number);
	case DW_OP_bregx:
		return register_get(machine->registers, op->number, &value) &&
		       push(machine, value + op->number2);
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	case DW_OP_plus_uconst:
		return pop(machine, &value) && push(machine, value + op->number);
	case DW_OP_deref:
		return pop(machine, &value) && stack_copy_read(machine->stack, value, &value) &&
		       push(machine, value);
	case DW_OP_drop:
		return pop(machine, &value);
	default:
		return run_binary(machine, op->atom);
	}
}

/* Gives the value, or for a saved register its address. */
static bool evaluate(struct cfi_machine *machine, const struct cfi_rule *rule, u64 *result)
{
	switch (rule->kind) {
	case RULE_REGISTER:
		if (!register_get(machine->registers, rule->base, result))
			return false;
		*result += rule->offset;
		return true;
	case RULE_SAVED:
		*result = machine->cfa + rule->offset;
		return true;
	default:
		machine->depth = 0;
		for (u32 i = 0; i < rule->op_count; i++)
			if (!run_op(machine, &machine->ops[rule->first_op + i]))
				return false;
		return pop(machine, result);
	}
}

static void restore(struct cfi_machine *machine, const struct cfi_rule *rule,
		    struct registers *caller)
{
	bool is_saved = rule->kind == RULE_SAVED || rule->kind == RULE_SAVED_EXPRESSION;
	u64 value;
	bool known = evaluate(machine, rule, &value);

	/* An epilogue has popped it already, and compilers do not trouble to say so. */
	if (known && is_saved && value < machine->stack->start && rule->target != REGISTER_PC)
		return;
	if (known && (!is_saved || stack_copy_read(machine->stack, value, &value)))
		register_set(caller, rule->target, value);
	else
		caller->known &= ~(1ULL << rule->target);
}

enum cfi_outcome cfi_step(const struct cfi_row *row, const struct stack_copy *stack,
			  struct registers *registers)
{
	struct cfi_machine machine = { (const void *)(row->rules + row->count), registers, stack };
	struct registers caller = *registers;
	u64 cfa, pc;

	if (row->is_outermost)
		return CFI_OUTERMOST;
	if (!evaluate(&machine, &row->cfa, &cfa))
		return CFI_FAILED;
	machine.cfa = cfa;
	register_set(&caller, REGISTER_SP, cfa);
	for (const struct cfi_rule *rule = row->rules; rule < row->rules + row->count; rule++)
		restore(&machine, rule, &caller);
	if (!register_get(&caller, row->return_register, &pc))
		return CFI_FAILED;
	register_set(&caller, REGISTER_PC, pc);
	*registers = caller;
	return row->is_signal_frame ? CFI_INTERRUPTED : CFI_CALLER;
}

bool cfi_uses_frame_pointer(const struct cfi_row *row)
{
	return row->cfa.kind == RULE_REGISTER && row->cfa.base == REGISTER_FP;
}

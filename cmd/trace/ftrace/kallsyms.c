// SPDX-License-Identifier: MIT
/* Names for kernel addresses, from the text of kallsyms. */
#include "base/alloc.h"
#include "trace/ftrace/event_format.h"

/* kallsyms has no sizes, and a .tmk file keeps only some lines: a far address is in no function. */
#define FUNCTION_BYTES_MAX (1 << 20)

struct kernel_symbols {
	size_t parsed; /* how much of kernel->kallsyms */
	struct arena names;
	VEC(struct kernel_symbol) by_address;
};

/* "ffffffff81000000 T name", perhaps with a tab and a module after it. */
static void add_line(struct kernel_symbols *symbols, struct text line)
{
	struct text type, name;
	u64 address;

	/* A reader without privileges was shown zeroes. */
	if (!text_take_hex(&line, &address) || !address || !text_take_prefix(&line, " "))
		return;
	type = text_take_until(&line, ' ');
	name = text_take_until(&line, '\t');

	/* Neither absolute values nor ARM's mapping symbols are functions. */
	if (!name.len || name.ptr[0] == '$' || text_is(type, "a") || text_is(type, "A"))
		return;
	name = arena_copy_text(&symbols->names, name);
	vec_push(&symbols->by_address, (struct kernel_symbol){ address, name.ptr });
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return a->address != b->address ? compare(a->address, b->address) :
					  strcmp(a->name, b->name);
}

static const struct kernel_symbols *symbols_of(struct kernel *kernel)
{
	struct kernel_symbols *symbols;
	struct text rest;

	if (!kernel->symbols)
		kernel->symbols = xnew(struct kernel_symbols);
	symbols = kernel->symbols;
	if (symbols->parsed >= kernel->kallsyms.len)
		return symbols;

	rest = (struct text){ kernel->kallsyms.data + symbols->parsed,
			      kernel->kallsyms.len - symbols->parsed };
	while (rest.len)
		add_line(symbols, text_take_until(&rest, '\n'));
	vec_sort(&symbols->by_address, compare_symbols);
	symbols->parsed = kernel->kallsyms.len;
	return symbols;
}

const struct kernel_symbol *kernel_symbol_at(struct kernel *kernel, u64 address)
{
	const struct kernel_symbols *symbols = symbols_of(kernel->tables_owner);
	const struct kernel_symbol *table = symbols->by_address.items;
	size_t low = 0, high = symbols->by_address.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - table[low - 1].address < FUNCTION_BYTES_MAX ? &table[low - 1] :
									      NULL;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	arena_release(&symbols->names);
	vec_release(&symbols->by_address);
	free(symbols);
}

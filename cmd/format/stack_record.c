// SPDX-License-Identifier: MIT
#include "format/stack_record.h"

#include "base/escape.h"

#define FRAME_PREFIX "\n => "

bool event_is_stack_record(const struct trace *trace, const struct event *event)
{
	struct text name;

	if (event->kind != EVENT_RECORD)
		return false;
	name = trace_text(trace, event->record.type->name);
	return text_is(name, "kernel_stack") || text_is(name, "user_stack");
}

bool stack_record_take_frame(struct text *lines, struct text *frame)
{
	while (lines->len) {
		struct text line = text_trim(text_take_until(lines, '\n'));

		if (text_take_prefix(&line, "=>")) {
			*frame = text_trim(line);
			return true;
		}
	}
	return false;
}

static void put_frame(struct buf *out, struct text frame)
{
	buf_put_string(out, FRAME_PREFIX);
	escape_terminal(out, frame);
}

/*
 * The format declares and prints eight addresses, and the record holds as many as there are.
 * Zeroes or ones may follow the last.
 */
static void put_addresses(struct buf *out, const struct record *record, u32 offset, bool in_kernel)
{
	struct kernel *kernel = record->type->kernel;
	u64 all_ones = kernel->long_size == sizeof(u64) ? UINT64_MAX : UINT32_MAX;

	for (; offset + kernel->long_size <= record->size; offset += kernel->long_size) {
		u64 address =
			load_uint(record->data + offset, kernel->long_size, kernel->big_endian);
		const struct kernel_symbol *symbol =
			in_kernel ? kernel_symbol_at(kernel, address) : NULL;

		if (!address || address == all_ones)
			break;
		if (symbol)
			put_frame(out, text_of(symbol->name));
		else
			buf_printf(out, FRAME_PREFIX "%#llx", address);
	}
}

static void put_lines(struct buf *out, struct text lines)
{
	struct text frame;

	while (stack_record_take_frame(&lines, &frame))
		put_frame(out, frame);
}

void stack_record_print(struct buf *out, const struct trace *trace, const struct record *record)
{
	bool in_kernel = text_is(trace_text(trace, record->type->name), "kernel_stack");
	struct field text = field_find(record->type, "text");
	struct field caller = field_find(record->type, "caller");

	buf_put_string(out, in_kernel ? "<stack trace>" : "<user stack trace>");
	if (text.present)
		put_lines(out, field_text(record, text));
	else if (caller.present)
		put_addresses(out, record, caller.offset, in_kernel);
}

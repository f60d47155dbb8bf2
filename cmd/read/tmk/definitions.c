// SPDX-License-Identifier: MIT
/* The things that the events of a .tmk file refer to. A malformed one sets its cursor's overrun. */
#include "read/tmk/tmk.h"
#include "trace/origin.h"

#define KERNELS_MAX 4096

static struct text take_bytes(struct cursor *body)
{
	return cursor_text(body, cursor_varint(body));
}

static struct text take_string(const struct tmk_names *names, struct cursor *body)
{
	return text_of(trace_string(names->trace, tmk_take_id(&names->strings, body)));
}

static u64 take_bounded(struct cursor *body, u64 highest)
{
	u64 value = cursor_varint(body);

	body->overrun |= value > highest;
	return body->overrun ? 0 : value;
}

static struct kernel *take_kernel(const struct tmk_names *names, struct cursor *body)
{
	u64 number = take_bounded(body, names->kernels.count);

	body->overrun |= !number;
	return number ? names->kernels.items[number - 1] : NULL;
}

static void define_string(struct tmk_names *names, struct cursor *body)
{
	vec_push(&names->strings, trace_intern(names->trace, cursor_text(body, cursor_left(body))));
}

static void define_site(struct tmk_names *names, struct cursor *body)
{
	struct site site = { 0 };

	site.function = tmk_take_id(&names->strings, body);
	site.file = tmk_take_id(&names->strings, body);
	site.line = (u32)cursor_varint(body);
	site.object = tmk_take_id(&names->strings, body);
	site.is_wait = cursor_left(body) && cursor_varint(body) == 1;
	vec_push(&names->sites, trace_intern_site(names->trace, site));
}

static void define_stack(struct tmk_names *names, struct cursor *body)
{
	u64 depth = take_bounded(body, LIMIT_NESTING);
	u32 sites[LIMIT_NESTING];

	for (u64 i = 0; i < depth; i++)
		sites[i] = tmk_take_id(&names->sites, body);
	vec_push(&names->stacks, trace_intern_stack(names->trace, sites, depth));
}

static void define_buffer(struct tmk_names *names, struct cursor *body)
{
	vec_push(&names->buffers, trace_buffer(names->trace, take_string(names, body)));
}

static void define_kernel(struct tmk_names *names, struct cursor *body)
{
	bool big_endian = take_bounded(body, true);
	u64 long_size = cursor_varint(body);
	u64 page_size = take_bounded(body, LIMIT_CHUNK_BYTES);
	struct kernel *kernel;

	if ((long_size != sizeof(u32) && long_size != sizeof(u64)) ||
	    names->kernels.count >= KERNELS_MAX) {
		body->overrun = true;
		return;
	}
	kernel = kernel_new(names->trace);
	kernel->big_endian = big_endian;
	kernel->long_size = (u8)long_size;
	kernel->page_size = (u32)page_size;
	buf_put_text(&kernel->header_page, take_bytes(body));
	buf_put_text(&kernel->header_event, take_bytes(body));
	vec_push(&names->kernels, kernel);
}

static void define_record_type(struct tmk_names *names, struct cursor *body)
{
	struct kernel *kernel = take_kernel(names, body);
	struct text system = take_string(names, body);
	struct text format = take_bytes(body);
	const struct record_type *type = kernel ? kernel_add_type(kernel, system, format) : NULL;

	if (type)
		vec_push(&names->types, type);
	else
		body->overrun = true;
}

static void define_kernel_symbol(struct tmk_names *names, struct cursor *body)
{
	struct kernel *kernel = take_kernel(names, body);
	u64 address = cursor_varint(body);
	struct text name = take_bytes(body);

	if (kernel)
		buf_printf(&kernel->kallsyms, "%llx T %.*s\n", address, TEXT_ARGS(name));
}

static void define_printk_formats(struct tmk_names *names, struct cursor *body)
{
	struct kernel *kernel = take_kernel(names, body);

	if (kernel)
		buf_put_text(&kernel->printk_formats, take_bytes(body));
}

static void define_cost_column(struct tmk_names *names, struct cursor *body)
{
	u64 number = take_bounded(body, COST_COLUMNS_MAX - 1);
	struct cost_column column = { 0 };
	int index;

	column.name = tmk_take_id(&names->strings, body);
	column.title = tmk_take_id(&names->strings, body);
	column.formula = tmk_take_id(&names->strings, body);
	column.source = (enum cost_source)take_bounded(body, COST_DERIVED);
	column.estimated = take_bounded(body, true);
	body->overrun |= !column.name;
	if (body->overrun)
		return;

	index = cost_column_add(names->trace, &column);
	if (index < 0) {
		trace_warn(names->trace, "the cost column %s is left out: the limit is %d columns",
			   trace_string(names->trace, column.name), COST_COLUMNS_MAX);
		return;
	}
	names->trace->cost_columns[index].estimated |= column.estimated;
	names->cost_columns[number] = (u8)(index + 1);
}

static void define_meta(struct tmk_names *names, struct cursor *body)
{
	struct text key = take_string(names, body);
	struct text value = trace_text(names->trace, tmk_take_id(&names->strings, body));

	if (!body->overrun && !origin_is_settled(names->trace, key))
		trace_set_meta(names->trace, key.ptr, value);
}

static void define_note(struct tmk_names *names, struct cursor *body)
{
	bool is_warning = take_bounded(body, true);
	struct text text = take_string(names, body);
	bool is_for_older_readers = cursor_left(body) && cursor_varint(body) <= TMK_MINOR;

	if (!body->overrun && !is_for_older_readers)
		(is_warning ? trace_warn : trace_note)(names->trace, "%s", text.ptr);
}

static void define_truncated(struct tmk_names *names, struct cursor *body)
{
	names->trace->truncated = true;
}

static void (*const definers[])(struct tmk_names *names, struct cursor *body) = {
	[TMK_STRING] = define_string,
	[TMK_SITE] = define_site,
	[TMK_STACK] = define_stack,
	[TMK_BUFFER] = define_buffer,
	[TMK_KERNEL] = define_kernel,
	[TMK_RECORD_TYPE] = define_record_type,
	[TMK_KERNEL_SYMBOL] = define_kernel_symbol,
	[TMK_PRINTK_FORMATS] = define_printk_formats,
	[TMK_COST_COLUMN] = define_cost_column,
	[TMK_META] = define_meta,
	[TMK_NOTE] = define_note,
	[TMK_TRUNCATED] = define_truncated,
};

bool tmk_define(struct tmk_names *names, struct text chunk)
{
	struct cursor cursor = cursor_of(chunk.ptr, chunk.len);

	while (cursor_left(&cursor)) {
		u64 tag = cursor_varint(&cursor);
		struct text bytes = take_bytes(&cursor);
		struct cursor body = cursor_of(bytes.ptr, bytes.len);

		if (cursor.overrun || !tag)
			return false;
		if (tag < ARRAY_SIZE(definers))
			definers[tag](names, &body);
		if (body.overrun)
			return false;
	}
	return true;
}

void tmk_names_release(struct tmk_names *names)
{
	vec_release(&names->strings);
	vec_release(&names->sites);
	vec_release(&names->stacks);
	vec_release(&names->buffers);
	vec_release(&names->kernels);
	vec_release(&names->types);
}

// SPDX-License-Identifier: MIT
/*
 * Prints kernel records through libtraceevent, which is shown only formats that we wrote
 * out afresh and records that fit them. Anything else is printed as name=value pairs.
 */
#include <ctype.h>
#include <event-parse.h>

#include "base/alloc.h"
#include "trace/ftrace/print_fmt_check.h"
#include "trace/trace.h"

struct printed_type {
	struct tep_event *event;
	bool has_print_format;
	u32 fixed_size; /* up to the end of the last field */
	VEC(struct field_info) fields;
};

struct kernel_printer {
	struct tep_handle *tep;
	struct map types; /* struct printed_type by id */
	struct trace_seq line;
	struct buf padded;
	bool has_bprint;
};

static char *resolve_function(void *kernel, unsigned long long *address, char **module)
{
	const struct kernel_symbol *symbol = kernel_symbol_at(kernel, *address);

	if (!symbol)
		return NULL;
	*address = symbol->address;
	*module = NULL;
	return (char *)symbol->name;
}

/* Each line is: 0xffffffff81000000 : "format" */
static void register_printk_formats(struct tep_handle *tep, struct text rest)
{
	while (rest.len) {
		struct text line = text_take_until(&rest, '\n');
		u64 address;
		char *format;

		if (!text_take_hex(&line, &address) || !text_take_prefix(&line, " : ") ||
		    print_conversions(line) < 0)
			continue;
		format = xmemdup(line.ptr, line.len);
		/*
		 * libtraceevent looks for a quote and a \n at the end, without checking the length.
		 */
		if (strlen(format) >= strlen("\"\\n\""))
			tep_register_print_string(tep, format, address);
		free(format);
	}
}

static struct kernel_printer *printer_of(struct kernel *kernel)
{
	struct kernel_printer *printer = kernel->printer;

	if (printer)
		return printer;
	printer = kernel->printer = xnew(struct kernel_printer);
	printer->tep = tep_alloc();
	if (!printer->tep || tep_set_function_resolver(printer->tep, resolve_function, kernel) < 0)
		alloc_failed();
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(printer->tep,
			       kernel->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(printer->tep, kernel->long_size);
	tep_set_page_size(printer->tep, (int)kernel->page_size);
	register_printk_formats(printer->tep, buf_text(&kernel->printk_formats));
	trace_seq_init(&printer->line);
	return printer;
}

static bool is_integer_size(u32 size)
{
	return size == sizeof(u8) || size == sizeof(u16) || size == sizeof(u32) ||
	       size == sizeof(u64);
}

static void declare_field(struct buf *out, const struct field_info *info)
{
	struct field field = info->field;
	u32 element_size = is_integer_size(info->element_size) ? info->element_size : 1;

	buf_put_string(out, "\tfield:");
	if (field.is_dynamic)
		buf_put_string(out, field.is_relative ? "__rel_loc " : "__data_loc ");
	if (info->is_text)
		buf_put_string(out, "char");
	else if (field.is_array)
		buf_printf(out, "u%u", element_size * 8);
	else
		buf_put_string(out, info->is_pointer ? "void" : "int");
	buf_printf(out, "%s %.*s", field.is_dynamic ? "[]" : (info->is_pointer ? " *" : ""),
		   TEXT_ARGS(info->name));
	if (field.is_array && !field.is_dynamic)
		buf_printf(out, "[%u]", field.size / element_size);
	buf_printf(out, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", field.offset, field.size,
		   field.is_signed);
}

static void declare_fields(struct buf *out, struct printed_type *printed, bool common)
{
	vec_for_each(info, &printed->fields)
		if (info->is_common == common && !text_is(info->name, "common_type"))
			declare_field(out, info);
	buf_put_byte(out, '\n');
}

static struct tep_event *parse_event(const struct record_type *type, struct printed_type *printed,
				     struct text print_format)
{
	const struct trace *trace = type->kernel->trace;
	struct tep_event *event = NULL;
	struct buf format = { 0 };

	buf_put_string(&format, "name: ");
	for (const char *c = trace_string(trace, type->name); *c; c++)
		buf_put_byte(&format, isalnum((u8)*c) ? (u8)*c : '_');
	buf_printf(&format, "\nID: %u\nformat:\n", type->id);
	buf_put_string(&format, "\tfield:int common_type;\toffset:0;\tsize:2;\tsigned:0;\n");
	declare_fields(&format, printed, true);
	declare_fields(&format, printed, false);
	buf_printf(&format, "print fmt: %.*s\n", TEXT_ARGS(print_format));
	tep_parse_format(type->kernel->printer->tep, &event, format.data, format.len,
			 trace_string(trace, type->system));
	buf_release(&format);
	return event;
}

/* libtraceevent takes the fields of bprint for granted, and remembers where the first had them. */
static bool is_unsafe_bprint(const struct record_type *type)
{
	struct kernel_printer *printer = type->kernel->printer;
	bool is_second = printer->has_bprint;

	if (!text_is(trace_text(type->kernel->trace, type->name), "bprint"))
		return false;
	printer->has_bprint = true;
	return is_second || !is_integer_size(field_find(type, "ip").size) ||
	       !is_integer_size(field_find(type, "fmt").size) || !field_find(type, "buf").is_array;
}

static struct printed_type *printed_type_of(const struct record_type *type)
{
	struct kernel_printer *printer = printer_of(type->kernel);
	struct printed_type *printed = map_get(&printer->types, type->id, 0);
	struct text format = type->format, print_format;
	struct field_info info;

	if (printed)
		return printed;
	printed = map_get_or_new(&printer->types, type->id, 0, sizeof(*printed));
	while (field_next(type, &format, &info)) {
		vec_push(&printed->fields, info);
		printed->fixed_size =
			max(printed->fixed_size, (u32)info.field.offset + info.field.size);
	}

	print_format = is_unsafe_bprint(type) ? TEXT_NONE : print_format_checked(type);
	if (print_format.ptr)
		printed->event = parse_event(type, printed, print_format);
	printed->has_print_format =
		printed->event && !(printed->event->flags & TEP_EVENT_FL_FAILED);
	if (!printed->event)
		printed->event = parse_event(type, printed, text_of("\"\""));
	return printed;
}

static void print_array(const struct record *record, const struct field_info *info, struct buf *out)
{
	struct text bytes = field_bytes(record, info->field);
	size_t step = is_integer_size(info->element_size) ? info->element_size : 1;

	buf_put_byte(out, '{');
	for (size_t at = 0; at + step <= bytes.len; at += step)
		buf_printf(out, "%s0x%llx", at ? "," : "",
			   load_uint(bytes.ptr + at, step, info->field.big_endian));
	buf_put_byte(out, '}');
}

static void print_fields(const struct record *record, struct printed_type *printed, struct buf *out)
{
	const char *separator = "";

	vec_for_each(info, &printed->fields) {
		struct field field = info->field;

		if (info->is_common)
			continue;
		buf_printf(out, "%s%.*s=", separator, TEXT_ARGS(info->name));
		separator = " ";
		if (field.is_array && info->is_text)
			buf_put_text(out, field_text(record, field));
		else if (field.is_array || !is_integer_size(field.size))
			print_array(record, info, out);
		else if ((u32)field.offset + field.size > record->size)
			buf_put_byte(out, '?');
		else if (info->is_pointer)
			buf_printf(out, "0x%llx", (u64)field_int(record, field));
		else
			buf_printf(out, field.is_signed ? "%lld" : "%llu",
				   field_int(record, field));
	}
}

static bool record_fits(const struct record *record, struct printed_type *printed)
{
	if (record->size < sizeof(u16) ||
	    load_uint(record->data, sizeof(u16), record->type->kernel->big_endian) !=
		    record->type->id)
		return false;
	vec_for_each(info, &printed->fields) {
		struct field field = info->field;

		if (field.is_dynamic &&
		    (field.size != sizeof(u32) ||
		     field_bytes(record, field).len != max(1, (u32)field_int(record, field) >> 16)))
			return false;
	}
	return true;
}

/* Zeroes after the record end every string, and stand in for the unused part of a last array. */
static void *pad_record(struct buf *padded, const struct record *record, size_t fixed_size)
{
	size_t size = max(record->size, fixed_size) + (PRINT_INDEX_MAX + 1) * sizeof(u64);
	char *copy = buf_reserve(padded, size);

	memcpy(copy, record->data, record->size);
	memset(copy + record->size, 0, size - record->size);
	return copy;
}

void record_print(const struct record *record, struct buf *out)
{
	struct printed_type *printed = printed_type_of(record->type);
	struct kernel_printer *printer = record->type->kernel->printer;
	struct tep_record padded = { .size = (int)max(record->size, printed->fixed_size) };

	if (!printed->has_print_format || !record_fits(record, printed)) {
		print_fields(record, printed, out);
		return;
	}
	padded.data = pad_record(&printer->padded, record, printed->fixed_size);
	trace_seq_reset(&printer->line);
	tep_print_event(printer->tep, &printer->line, &padded, "%s", TEP_PRINT_INFO);
	buf_put(out, printer->line.buffer, printer->line.len);
}

static void printed_type_free(void *value)
{
	struct printed_type *printed = value;

	vec_release(&printed->fields);
	free(printed);
}

void kernel_printer_free(struct kernel_printer *printer)
{
	if (!printer)
		return;
	map_release(&printer->types, printed_type_free);
	trace_seq_destroy(&printer->line);
	buf_release(&printer->padded);
	tep_free(printer->tep);
	free(printer);
}

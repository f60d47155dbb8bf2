// SPDX-License-Identifier: MIT
/* Format files. A capture has thousands, so only a name and an id are read until more is asked. */
#include "trace/ftrace/event_format.h"

#include <ctype.h>

#include "base/alloc.h"
#include "trace/trace.h"

#define DEFAULT_PAGE_SIZE 4096

struct kernel *kernel_new(struct trace *trace)
{
	struct kernel *kernel = xnew(struct kernel);

	kernel->trace = trace;
	kernel->tables_owner = kernel;
	kernel->index = (u32)trace->kernels.count;
	kernel->big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	kernel->long_size = sizeof(long);
	kernel->page_size = DEFAULT_PAGE_SIZE;
	vec_push(&trace->kernels, kernel);
	return kernel;
}

static void release_tables(struct kernel *kernel)
{
	if (kernel->tables_owner != kernel)
		return;
	buf_release(&kernel->kallsyms);
	buf_release(&kernel->printk_formats);
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	kernel_printer_free(kernel->printer);
	kernel_symbols_free(kernel->symbols);
	vec_for_each(type, &kernel->types)
		free(*type);
	vec_release(&kernel->types);
	buf_release(&kernel->header_page);
	buf_release(&kernel->header_event);
	release_tables(kernel);
	free(kernel);
}

void kernel_share_tables(struct kernel *kernel)
{
	for (u32 i = 0; i < kernel->index; i++) {
		const struct kernel *other = kernel->trace->kernels.items[i];

		if (!text_equal(buf_text(&kernel->kallsyms), buf_text(&other->kallsyms)) ||
		    !text_equal(buf_text(&kernel->printk_formats),
				buf_text(&other->printk_formats)))
			continue;
		release_tables(kernel);
		kernel->kallsyms = other->kallsyms;
		kernel->printk_formats = other->printk_formats;
		kernel->tables_owner = other->tables_owner;
		return;
	}
}

/* Removes "label VALUE separator" from the front of *text; no text if the label is another. */
static struct text take_labelled(struct text *text, const char *label, char separator)
{
	struct text value = text_trim(text_take_until(text, separator));

	return text_take_prefix(&value, label) ? text_trim(value) : TEXT_NONE;
}

static bool take_u16(struct text *text, const char *label, char separator, u16 *number)
{
	struct text digits = take_labelled(text, label, separator);
	u64 value;

	if (!digits.len || !text_take_u64(&digits, &value) || digits.len || value > UINT16_MAX)
		return false;
	*number = (u16)value;
	return true;
}

bool format_identify(struct text format, struct text *name, u16 *id)
{
	*name = take_labelled(&format, "name:", '\n');
	return name->len && take_u16(&format, "ID:", '\n', id);
}

const struct record_type *kernel_add_type(struct kernel *kernel, struct text system,
					  struct text format)
{
	struct record_type *type;
	struct text name;
	u16 id;

	if (!format_identify(format, &name, &id))
		return NULL;
	if (kernel_type(kernel, id))
		return kernel_type(kernel, id);

	type = xcalloc(1, sizeof(*type) + format.len + 1);
	type->kernel = kernel;
	type->index = kernel->trace->record_type_count++;
	type->id = id;
	type->system = trace_intern(kernel->trace, system);
	type->name = trace_intern(kernel->trace, name);
	type->format = (struct text){ memcpy(type + 1, format.ptr, format.len), format.len };
	*vec_at(&kernel->types, id) = type;

	/*
	 * The kernel's text names a marker after the function that wrote it, or "0" without
	 * symbols.
	 */
	if ((text_is(system, "ftrace") && text_is(name, "print")) ||
	    text_is(name, "tracing_mark_write") || text_is(name, "0"))
		type->marker = field_find(type, "buf");

	if (!kernel->common_pid.present) {
		kernel->common_flags = field_find(type, "common_flags");
		kernel->common_pid = field_find(type, "common_pid");
	}
	return type;
}

/* Removes the "[16]" that ends *declaration, if one does, and returns what the brackets held. */
static struct text take_array_suffix(struct text *declaration)
{
	const char *end = declaration->ptr + declaration->len - 1;
	const char *open = memrchr(declaration->ptr, '[', declaration->len);

	if (!open || *end != ']')
		return TEXT_NONE;
	declaration->len = (size_t)(open - declaration->ptr);
	return (struct text){ open + 1, (size_t)(end - open - 1) };
}

static struct text take_last_word(struct text *declaration)
{
	const char *end = declaration->ptr + declaration->len, *start = end;

	while (start > declaration->ptr && (isalnum((u8)start[-1]) || start[-1] == '_'))
		start--;
	declaration->len = (size_t)(start - declaration->ptr);
	return (struct text){ start, (size_t)(end - start) };
}

static u16 element_size(const struct kernel *kernel, struct text c_type, struct text length,
			u16 size)
{
	u64 count;

	if (length.len && text_take_u64(&length, &count) && !length.len && count && size >= count)
		return (u16)(size / count);
	if (text_find(c_type, "64") || text_find(c_type, "long long"))
		return sizeof(u64);
	if (text_find(c_type, "long") || text_find(c_type, "*"))
		return kernel->long_size;
	if (text_find(c_type, "16") || text_find(c_type, "short"))
		return sizeof(u16);
	if (text_find(c_type, "32") || (text_find(c_type, "int") && !text_find(c_type, "8")))
		return sizeof(u32);
	return sizeof(u8);
}

/*
 * "field:char comm[16];   offset:8;       size:16;        signed:1;", which before 2.6.32
 * ends at the size.
 */
static bool parse_field(const struct kernel *kernel, struct text line, struct field_info *info)
{
	struct text c_type = take_labelled(&line, "field:", ';'), length, name;
	struct field *field = &info->field;
	u16 is_signed = 0;

	*info = (struct field_info){ .field = { .present = true,
						.big_endian = kernel->big_endian } };
	if (!c_type.len || !take_u16(&line, "offset:", ';', &field->offset) ||
	    !take_u16(&line, "size:", ';', &field->size))
		return false;
	take_u16(&line, "signed:", ';', &is_signed);

	length = take_array_suffix(&c_type);
	info->name = name = take_last_word(&c_type);
	field->is_signed = is_signed;
	field->is_relative = text_take_prefix(&c_type, "__rel_loc");
	field->is_dynamic = field->is_relative || text_take_prefix(&c_type, "__data_loc");
	field->is_array = length.ptr || field->is_dynamic || !field->size;
	info->element_size = element_size(kernel, c_type, length, field->size);
	info->is_pointer = !field->is_array && text_find(c_type, "*");
	info->is_text = (field->is_array || info->is_pointer) && text_find(c_type, "char");
	info->is_common = text_take_prefix(&name, "common_");
	return info->name.len > 0;
}

bool field_next(const struct record_type *type, struct text *format, struct field_info *info)
{
	while (format->len) {
		struct text line = text_take_until(format, '\n');

		if (text_take_prefix(&line, "print fmt:"))
			break;
		if (parse_field(type->kernel, line, info))
			return true;
	}
	return false;
}

struct field field_find(const struct record_type *type, const char *name)
{
	struct text format = type->format;
	struct field_info info;

	while (field_next(type, &format, &info))
		if (text_is(info.name, name))
			return info.field;
	return (struct field){ .present = false };
}

s64 field_int_slowly(const struct record *record, struct field field)
{
	const u8 *at = record->data + field.offset;

	if ((u32)field.offset + field.size > record->size)
		return 0;
	switch (field.size) {
	case sizeof(u8):
		return field.is_signed ? (s64)(int8_t)*at : (s64)*at;
	case sizeof(u16):
		return field.is_signed ?
			       (s64)(int16_t)load_uint(at, sizeof(u16), field.big_endian) :
			       (s64)load_uint(at, sizeof(u16), field.big_endian);
	case sizeof(u32):
		return field.is_signed ? (s64)(s32)load_uint(at, sizeof(u32), field.big_endian) :
					 (s64)load_uint(at, sizeof(u32), field.big_endian);
	case sizeof(u64):
		return (s64)load_uint(at, sizeof(u64), field.big_endian);
	default:
		return 0;
	}
}

struct text field_bytes(const struct record *record, struct field field)
{
	u32 offset = field.offset, size = field.size ? field.size : record->size;

	if (!field.present)
		return TEXT_NONE;
	if (field.is_dynamic) {
		u32 location = (u32)field_int(record, field);

		offset = (location & UINT16_MAX) + (field.is_relative ? offset + field.size : 0);
		/* Before 2.6.32 a location had 16 bits, and no length. */
		size = field.size == sizeof(u16) ? record->size : location >> 16;
	}
	offset = min(offset, record->size);
	return (struct text){ (const char *)record->data + offset,
			      min(size, record->size - offset) };
}

struct text field_text_slowly(const struct record *record, struct field field)
{
	struct text text = field.is_array ? field_bytes(record, field) : TEXT_NONE;

	if (text.len)
		text.len = strnlen(text.ptr, text.len);
	return text;
}

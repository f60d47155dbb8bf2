// SPDX-License-Identifier: MIT
#include "read/ftrace/records.h"

#include <errno.h>

#include "base/alloc.h"

/* A __data_loc has 16 bits each for offset and length, so a longer line keeps only its text. */
#define SCANNED_BYTES_MAX 4096
/* An event that nobody decodes may have other labels on every line. */
#define FORMATS_MAX 8
/* A made-up address, so that tools which look up a marker's writer find the usual name. */
#define MARKER_IP 0xffffffff81000000ULL

static const struct c_type {
	const char *name, *suffix;
	u8 size, alignment;
	bool is_signed;
} c_types[] = {
	[VALUE_INT] = { "int", "", 4, 4, true },
	[VALUE_PID] = { "pid_t", "", 4, 4, true },
	[VALUE_U32] = { "u32", "", 4, 4, false },
	[VALUE_S64] = { "s64", "", 8, 8, true },
	[VALUE_U64] = { "u64", "", 8, 8, false },
	[VALUE_HEX] = { "unsigned long", "", 8, 8, false },
	[VALUE_STATE] = { "long", "", 8, 8, true },
	[VALUE_COMM] = { "char", "[16]", FTRACE_COMM_BYTES, 1, false },
	[VALUE_STRING] = { "__data_loc char[]", "", 4, 4, false },
	[VALUE_AFTER_COLON] = { "u64", "", 8, 8, false },
	[VALUE_IS_RENDER] = { "u32", "", 4, 4, false },
};

/* Both end in the marker's text. The first is trace-cmd's name for it, the second the kernel's. */
static const struct text_layout print_layout = { .system = "ftrace",
						 .fields = { { "ip", VALUE_HEX } },
						 .print =
							 "\"%ps: %s\", (void *)REC->ip, REC->buf" };
static const struct text_layout mark_layout = { .system = "ftrace",
						.fields = { { "ip", VALUE_HEX } },
						.print = "\"%s\", REC->buf" };

/* A record type: an event with some of its layout's fields. */
struct synthetic_format {
	const struct record_type *type;
	u32 present;
	u16 offsets[LAYOUT_FIELDS_MAX];
	u16 size; /* without the text that trails it */
};

struct known_event {
	const struct text_layout *layout;
	VEC(struct synthetic_format) formats;
};

struct records {
	struct kernel *kernel;
	struct strtab names;
	VEC(struct known_event) events; /* by id in names */
	u32 type_count;
	struct arena arena;
	struct buf data;
};

static bool is_marker(const struct text_layout *layout)
{
	return layout == &print_layout || layout == &mark_layout;
}

static bool ends_in_text(const struct text_layout *layout)
{
	return !layout->patterns[0] && !layout->has_fields_only;
}

/* name ends in a NUL. NULL if the event is not known. */
static const struct text_layout *known_layout(struct text name)
{
	if (text_is(name, "print"))
		return &print_layout;
	if (text_is(name, "tracing_mark_write") || text_is(name, "0"))
		return &mark_layout;
	return layout_find(name.ptr);
}

static void describe_field(struct buf *format, const struct c_type *type, const char *name,
			   unsigned int offset)
{
	buf_printf(format, "\tfield:%s %s%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", type->name, name,
		   type->suffix, offset, type->size, type->is_signed);
}

static const char *conversion_of(enum value_type type)
{
	if (type == VALUE_STRING || type == VALUE_HEX)
		return type == VALUE_HEX ? "0x%lx" : "%s";
	if (c_types[type].size == sizeof(u64))
		return c_types[type].is_signed ? "%lld" : "%llu";
	return c_types[type].is_signed ? "%d" : "%u";
}

static void describe_printing(struct buf *format, const struct text_layout *layout, u32 present)
{
	struct buf arguments = { 0 };

	if (!layout->has_fields_only) {
		buf_put_string(format, layout->print ?: "\"%s\", REC->" LAYOUT_TEXT_FIELD);
		return;
	}
	buf_put_byte(format, '"');
	for (size_t i = 0; i < LAYOUT_FIELDS_MAX; i++) {
		const struct layout_field *field = &layout->fields[i];

		if (!(present & BIT(i)))
			continue;
		buf_printf(format, "%s%s=%s", arguments.len ? " " : "", field->name,
			   conversion_of(field->type));
		buf_printf(&arguments,
			   field->type == VALUE_STRING ? ", __get_str(%s)" : ", REC->%s",
			   field->name);
	}
	buf_printf(format, "\"%s", buf_string(&arguments));
	buf_release(&arguments);
}

static void format_define(struct records *records, struct synthetic_format *synthetic,
			  struct text name, const struct text_layout *layout)
{
	static const struct c_type trailing_text = { "char", "[]" };
	struct buf format = { 0 };
	unsigned int offset = FTRACE_COMMON_BYTES;

	buf_printf(&format, "name: %s\nID: %u\nformat:\n%s\n", name.ptr, ++records->type_count,
		   FTRACE_COMMON_FIELDS);
	for (size_t i = 0; i < LAYOUT_FIELDS_MAX; i++) {
		const struct c_type *type = &c_types[layout->fields[i].type];

		if (!(synthetic->present & BIT(i)))
			continue;
		offset = (offset + type->alignment - 1) / type->alignment * type->alignment;
		synthetic->offsets[i] = (u16)offset;
		describe_field(&format, type, layout->fields[i].name, offset);
		offset += type->size;
	}
	synthetic->size = (u16)offset;
	if (ends_in_text(layout))
		describe_field(&format, &trailing_text,
			       is_marker(layout) ? "buf" : LAYOUT_TEXT_FIELD, offset);
	buf_put_string(&format, "\nprint fmt: ");
	describe_printing(&format, layout, synthetic->present);
	buf_put_byte(&format, '\n');
	synthetic->type =
		kernel_add_type(records->kernel, text_of(layout->system), buf_text(&format));
	buf_release(&format);
}

/* NULL if there are too many. */
static const struct synthetic_format *format_find(struct records *records, str_id name, u32 present)
{
	struct known_event *event = &records->events.items[name];

	vec_for_each(synthetic, &event->formats) {
		if (synthetic->present == present)
			return synthetic;
	}
	if (present && !event->layout->events && event->formats.count >= FORMATS_MAX)
		return format_find(records, name, 0);
	if (records->type_count == RECORD_TYPES_MAX)
		return NULL;
	vec_push(&event->formats, (struct synthetic_format){ .present = present });
	format_define(records, &vec_last(&event->formats), strtab_text(&records->names, name),
		      event->layout);
	return &vec_last(&event->formats);
}

static void put_zeroes(struct buf *data, size_t until)
{
	size_t count = until - data->len;

	memset(buf_reserve(data, count), 0, count);
	data->len = until;
}

static void store_le(struct buf *data, size_t offset, u64 value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		data->data[offset + i] = (char)value;
}

/* Strings go at the end, so whatever trails the fixed part must be there already. */
static void store_values(struct buf *data, const struct text_layout *layout,
			 const struct synthetic_format *synthetic, const struct values *values)
{
	for (size_t i = 0; i < LAYOUT_FIELDS_MAX; i++) {
		enum value_type type = layout->fields[i].type;
		const struct text *text = &values->texts[i];

		if (!(synthetic->present & BIT(i)))
			continue;
		if (type == VALUE_COMM) {
			for (size_t at = 0; at < min(text->len, FTRACE_COMM_BYTES - 1); at++)
				data->data[synthetic->offsets[i] + at] = text->ptr[at];
		} else if (type == VALUE_STRING) {
			store_le(data, synthetic->offsets[i], (text->len + 1) << 16 | data->len,
				 c_types[type].size);
			buf_put_text(data, *text);
			buf_put_byte(data, '\0');
		} else {
			store_le(data, synthetic->offsets[i], (u64)values->numbers[i],
				 c_types[type].size);
		}
	}
}

/* trace-cmd puts the writer's name or address first: "NAME: text", or "ip=NAME buf=text". */
static struct text without_writer(struct text payload)
{
	struct text rest = payload, writer = text_take_until(&rest, ' ');

	if (text_take_prefix(&writer, "ip=") && text_take_prefix(&rest, "buf="))
		return rest;
	return text_take_suffix(&writer, ":") ? rest : payload;
}

/* Returns the text that the record keeps, or no text if the payload does not fit the layout. */
static struct text scan_payload(const struct text_layout *layout, const struct event_line *line,
				struct values *values)
{
	struct text payload = line->payload;

	text_skip_all(&payload, ' ');
	if (is_marker(layout))
		return layout == &print_layout ? without_writer(payload) : line->payload;
	if (payload.len > SCANNED_BYTES_MAX && !layout->patterns[0])
		return payload;
	return layout_scan(layout, payload, line->tid, values) ? payload : TEXT_NONE;
}

static int build(struct records *records, str_id name, const struct event_line *line,
		 struct values *values, struct text text, struct record *record)
{
	const struct known_event *event = &records->events.items[name];
	struct buf *data = &records->data;
	const struct synthetic_format *synthetic;

	if (is_marker(event->layout)) {
		values->present = BIT(0);
		values->numbers[0] = (s64)MARKER_IP;
	}
	synthetic = format_find(records, name, values->present);
	if (!synthetic)
		return -E2BIG;

	data->len = 0;
	buf_put_le(data, synthetic->type->id, sizeof(u16));
	buf_put_byte(data, line->context.flags);
	buf_put_byte(data, line->context.preempt_count);
	buf_put_le(data, (u32)line->tid, sizeof(s32));
	put_zeroes(data, synthetic->size);
	if (ends_in_text(event->layout)) {
		buf_put_text(data, text);
		if (is_marker(event->layout))
			buf_put_byte(data, '\n');
		buf_put_byte(data, '\0');
	}
	store_values(data, event->layout, synthetic, values);
	put_zeroes(data, (data->len + sizeof(u32) - 1) / sizeof(u32) * sizeof(u32));

	*record = (struct record){ synthetic->type, (const u8 *)data->data, (u32)data->len };
	return 0;
}

int records_make(struct records *records, const struct event_line *line, struct record *record)
{
	str_id name = strtab_intern(&records->names, line->name);
	struct known_event *event = vec_at(&records->events, name);
	struct values values = { 0 };
	struct text text;

	if (!event->layout)
		event->layout = known_layout(strtab_text(&records->names, name)) ?:
					layout_guess(line->payload, &records->arena);
	text = scan_payload(event->layout, line, &values);
	return text.ptr ? build(records, name, line, &values, text, record) : -EINVAL;
}

const struct text_layout *records_adopt_layout(struct records *records, struct text name,
					       const struct text_layout *layout)
{
	str_id id = strtab_intern(&records->names, name);
	struct known_event *event = vec_at(&records->events, id);
	const struct text_layout *known = known_layout(strtab_text(&records->names, id));

	if (!event->layout)
		event->layout = known && known->print ? known : layout;
	return is_marker(event->layout) ? NULL : event->layout;
}

int records_make_from_values(struct records *records, const struct event_line *line,
			     struct values *values, struct record *record)
{
	return build(records, strtab_find(&records->names, line->name), line, values, line->payload,
		     record);
}

struct records *records_new(struct trace *trace)
{
	struct records *records = xnew(struct records);

	records->kernel = kernel_new(trace);
	records->kernel->big_endian = false;
	records->kernel->long_size = sizeof(u64);
	/* A symbol reaches up to the next one. */
	buf_printf(&records->kernel->kallsyms, "%llx t tracing_mark_write\n%llx T _etext\n",
		   MARKER_IP, MARKER_IP + 1);
	return records;
}

void records_free(struct records *records)
{
	if (!records)
		return;
	vec_for_each(event, &records->events)
		vec_release(&event->formats);
	vec_release(&records->events);
	strtab_release(&records->names);
	arena_release(&records->arena);
	buf_release(&records->data);
	free(records);
}

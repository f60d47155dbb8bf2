// SPDX-License-Identifier: MIT
#include "read/perfetto/tracepoints.h"

#include <stdio.h>

#include "base/alloc.h"
#include "format/sched_record.h"
#include "read/ftrace/records.h"

#define NAME_BYTES_MAX 128
/* The strings of a record have offsets of 16 bits. */
#define STRING_BYTES_MAX 4096
#define FIELD_NUMBERS 64
#define NO_FIELD (-1)

/* The fields of a marker, whichever event it came as. */
enum { MARK_BUF, MARK_PID, MARK_NAME, MARK_LETTER, MARK_BEGINS, MARK_VALUE };

static const struct text_layout marker_fields = { .fields = {
							  [MARK_BUF] = { "buf", VALUE_STRING },
							  [MARK_PID] = { "pid", VALUE_INT },
							  [MARK_NAME] = { "name", VALUE_STRING },
							  [MARK_LETTER] = { "letter", VALUE_U32 },
							  [MARK_BEGINS] = { "begins", VALUE_U32 },
							  [MARK_VALUE] = { "value", VALUE_S64 } } };

struct pftrace_tracepoint {
	struct text name;
	const struct text_layout *layout;
	int8_t places[FIELD_NUMBERS]; /* in the layout, by the number of a field of its message */
};

struct pftrace_tracepoints {
	struct records *records;
	struct map by_number,
		by_name; /* struct pftrace_tracepoint; the second is for generic events */
	struct arena arena;
	char addresses[LAYOUT_FIELDS_MAX][sizeof("0x0123456789abcdef")];
};

static struct pftrace_tracepoints *tracepoints_of(struct pftrace *file)
{
	if (!file->tracepoints) {
		file->tracepoints = xnew(struct pftrace_tracepoints);
		file->tracepoints->records = records_new(file->trace);
	}
	return file->tracepoints;
}

void tracepoints_free(struct pftrace_tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	records_free(tracepoints->records);
	map_release(&tracepoints->by_number, NULL);
	map_release(&tracepoints->by_name, NULL);
	arena_release(&tracepoints->arena);
	free(tracepoints);
}

static int place_of(const struct text_layout *layout, struct text name)
{
	for (int i = 0; i < LAYOUT_FIELDS_MAX && layout->fields[i].name; i++) {
		if (text_is(name, layout->fields[i].name))
			return i;
	}
	return NO_FIELD;
}

/* Names go into a format file. */
static bool is_identifier(struct text name)
{
	struct text rest = name;

	return text_take_name(&rest).len && !rest.len && name.len <= NAME_BYTES_MAX;
}

static void add_field(struct pftrace_tracepoints *all, struct text_layout *layout, struct text name,
		      enum value_type type)
{
	struct text rest = name;
	size_t count = 0;

	while (count < LAYOUT_FIELDS_MAX && layout->fields[count].name)
		count++;
	if (count == LAYOUT_FIELDS_MAX || !is_identifier(name) ||
	    text_take_prefix(&rest, "common_") || place_of(layout, name) != NO_FIELD)
		return;
	layout->fields[count] =
		(struct layout_field){ arena_copy_text(&all->arena, name).ptr, type };
}

/* name is an identifier. */
static struct text_layout *layout_new(struct pftrace_tracepoints *all, struct text system,
				      struct text name)
{
	struct text_layout *layout = arena_new(&all->arena, struct text_layout);
	const struct text_layout *decoded;

	layout->events = arena_copy_text(&all->arena, name).ptr;
	layout->has_fields_only = true;
	decoded = layout_find(layout->events);
	if (is_identifier(system))
		layout->system = arena_copy_text(&all->arena, system).ptr;
	else
		layout->system = decoded ? decoded->system : SYSTEM_UNKNOWN;
	return layout;
}

static struct pftrace_tracepoint *tracepoint_new(struct pftrace_tracepoints *all,
						 const struct text_layout *layout)
{
	struct pftrace_tracepoint *tracepoint = arena_new(&all->arena, struct pftrace_tracepoint);

	tracepoint->name = text_of(layout->events);
	tracepoint->layout =
		records_adopt_layout(all->records, tracepoint->name, layout) ?: &marker_fields;
	memset(tracepoint->places, NO_FIELD, sizeof(tracepoint->places));
	return tracepoint;
}

static struct pftrace_tracepoint *tracepoint_of_known(struct pftrace_tracepoints *all,
						      const struct known_tracepoint *known)
{
	struct text_layout *layout = layout_new(all, text_of(known->system), text_of(known->name));
	struct pftrace_tracepoint *tracepoint;

	for (size_t i = 0; i < LAYOUT_FIELDS_MAX; i++)
		add_field(all, layout, text_of(known->fields[i].name), known->fields[i].type);
	tracepoint = tracepoint_new(all, layout);
	for (size_t i = 0; i < LAYOUT_FIELDS_MAX; i++)
		tracepoint->places[i + 1] =
			(int8_t)place_of(tracepoint->layout, text_of(known->fields[i].name));
	return tracepoint;
}

/* NULL if it is unknown. */
static const struct pftrace_tracepoint *tracepoint_find(struct pftrace *file, u32 number)
{
	struct pftrace_tracepoints *all = tracepoints_of(file);
	struct pftrace_tracepoint *tracepoint = map_get(&all->by_number, number, 0);
	const struct known_tracepoint *known = tracepoint ? NULL : known_tracepoint(number);

	if (known) {
		tracepoint = tracepoint_of_known(all, known);
		map_put(&all->by_number, number, 0, tracepoint);
	}
	return tracepoint;
}

static enum value_type type_of_described(const Pb__EventDescriptor__Field *field)
{
	switch (field->type) {
	case PB__EVENT_DESCRIPTOR__FIELD__TYPE__STRING:
		return VALUE_STRING;
	case PB__EVENT_DESCRIPTOR__FIELD__TYPE__INT32:
	case PB__EVENT_DESCRIPTOR__FIELD__TYPE__INT64:
		return VALUE_S64;
	default:
		return VALUE_U64;
	}
}

void tracepoint_describe(struct pftrace *file, const Pb__EventDescriptor *descriptor)
{
	const Pb__EventDescriptor__Event *event = descriptor->event;
	struct pftrace_tracepoints *all = tracepoints_of(file);
	struct pftrace_tracepoint *tracepoint;
	struct text_layout *layout;

	if (!event || !is_identifier(wire_text(event->name)) ||
	    tracepoint_find(file, descriptor->number))
		return;
	layout = layout_new(all, wire_text(descriptor->system), wire_text(event->name));
	for (size_t i = 0; i < event->n_fields; i++)
		add_field(all, layout, wire_text(event->fields[i]->name),
			  type_of_described(event->fields[i]));
	tracepoint = tracepoint_new(all, layout);
	for (size_t i = 0; i < event->n_fields; i++) {
		if (event->fields[i]->number < FIELD_NUMBERS)
			tracepoint->places[event->fields[i]->number] = (int8_t)place_of(
				tracepoint->layout, wire_text(event->fields[i]->name));
	}
	map_put(&all->by_number, descriptor->number, 0, tracepoint);
}

/* It has the fields that the first of its name has. */
static const struct pftrace_tracepoint *tracepoint_of_generic(struct pftrace *file,
							      const Pb__GenericEvent *event)
{
	struct pftrace_tracepoints *all = tracepoints_of(file);
	str_id name = trace_intern(file->trace, wire_text(event->name));
	struct pftrace_tracepoint *tracepoint = map_get(&all->by_name, name, 0);
	struct text_layout *layout;

	if (tracepoint)
		return tracepoint;
	layout = layout_new(all, TEXT_NONE, wire_text(event->name));
	for (size_t i = 0; i < event->n_fields; i++) {
		const Pb__GenericEvent__Field *field = event->fields[i];

		add_field(all, layout, wire_text(field->name),
			  field->has_text    ? VALUE_STRING :
			  field->has_integer ? VALUE_S64 :
					       VALUE_U64);
	}
	tracepoint = tracepoint_new(all, layout);
	map_put(&all->by_name, name, 0, tracepoint);
	return tracepoint;
}

static void set_value(struct values *values, int place, s64 number, struct text text)
{
	if (place == NO_FIELD)
		return;
	values->present |= BIT(place);
	values->numbers[place] = number;
	values->texts[place] = text;
}

/* Perfetto has either replaced the address by the iid of its name, or left it as it was. */
static struct text symbol_name(struct pftrace_pass *pass, size_t place, u64 address)
{
	struct text name = sequence_text(pass->sequence, IID_KERNEL_SYMBOL, address);
	char *digits = pass->file->tracepoints->addresses[place];

	if (name.ptr)
		return name;
	snprintf(digits, sizeof(pass->file->tracepoints->addresses[place]), "0x%llx", address);
	return text_of(digits);
}

/* Makes the values what the record's format says that they are. */
static void adapt_values(struct pftrace_pass *pass, const struct text_layout *layout, s32 tid,
			 struct values *values)
{
	for (size_t i = 0; i < LAYOUT_FIELDS_MAX && layout->fields[i].name; i++) {
		enum value_type type = layout->fields[i].type;
		bool is_present = values->present & BIT(i);
		struct text *text = &values->texts[i];
		s64 *number = &values->numbers[i];

		if (type == VALUE_STRING && is_present && !text->ptr)
			*text = symbol_name(pass, i, (u64)*number);
		else if (type == VALUE_COMM && text_is(*text, FTRACE_UNKNOWN_COMM))
			text->len = 0;
		else if (type == VALUE_STATE && pass->file->has_new_states)
			*number &= SCHED_STATE_UNKNOWN - 1;
		else if (type == VALUE_STATE)
			*number = layout_state_of_number(*number);
		else if (type == VALUE_PID && !is_present && !i) /* some kernels' task_rename */
			*number = tid;
		text->len = min(text->len, STRING_BYTES_MAX);
		if (!layout->has_fields_only)
			values->present |= BIT(i);
	}
}

static struct text marker_text(struct buf *out, const struct values *values)
{
	struct text text = values->texts[MARK_BUF];
	u8 letter = (u8)values->numbers[MARK_LETTER];

	if (values->present & BIT(MARK_BUF)) {
		text_take_suffix(&text, "\n");
		return (struct text){ text.ptr, min(text.len, LIMIT_TEXT_BYTES) };
	}
	text = values->texts[MARK_NAME];
	letter = letter ?: values->numbers[MARK_BEGINS] ? 'B' : 'E';
	out->len = 0;
	buf_printf(out, "%c|%d|", letter, (s32)values->numbers[MARK_PID]);
	buf_put(out, text.ptr, min(text.len, STRING_BYTES_MAX));
	if (letter == 'C')
		buf_printf(out, "|%lld", values->numbers[MARK_VALUE]);
	return buf_text(out);
}

static int send_values(struct pftrace_pass *pass, const struct kernel_context *context,
		       const struct pftrace_tracepoint *tracepoint, struct values *values)
{
	struct event_line line = { .name = tracepoint->name,
				   .tid = context->tid,
				   .context.flags = context->common_flags };
	struct event event = {
		.ts = context->ts, .kind = EVENT_RECORD, .cpu = context->cpu, .tid = context->tid
	};

	if (tracepoint->layout == &marker_fields)
		line.payload = marker_text(&pass->text, values);
	else
		adapt_values(pass, tracepoint->layout, context->tid, values);
	if (records_make_from_values(pass->file->tracepoints->records, &line, values,
				     &event.record) < 0)
		return error_set(pass->source->err, -E2BIG,
				 "it is beyond the limit of %d types of event", RECORD_TYPES_MAX);
	if (context->common_flags & RECORD_IN_INTERRUPT)
		event.flags |= EVENT_IN_INTERRUPT;
	if (context->is_counted)
		event.flags |= EVENT_PRECOUNTED;
	return pftrace_send(pass, &event);
}

int tracepoint_send(struct pftrace_pass *pass, const struct kernel_context *context,
		    enum tracepoint_number number, const struct named_value *named, size_t count)
{
	const struct pftrace_tracepoint *tracepoint = tracepoint_find(pass->file, number);
	const struct text_layout *layout = tracepoint->layout;
	struct values values = { 0 };

	for (size_t i = 0; i < count; i++) {
		/* Most come in the layout's order. */
		bool is_in_place = i < LAYOUT_FIELDS_MAX && layout->fields[i].name &&
				   !strcmp(layout->fields[i].name, named[i].name);

		set_value(&values, is_in_place ? (int)i : place_of(layout, text_of(named[i].name)),
			  named[i].number, named[i].text.ptr ? named[i].text : text_of(""));
	}
	return send_values(pass, context, tracepoint, &values);
}

static int send_generic(struct pftrace_pass *pass, const struct kernel_context *context,
			const Pb__GenericEvent *event)
{
	const struct pftrace_tracepoint *tracepoint;
	struct values values = { 0 };

	if (!event || !is_identifier(wire_text(event->name)))
		return pftrace_skip(pass, PROBLEM_MALFORMED);
	tracepoint = tracepoint_of_generic(pass->file, event);
	for (size_t i = 0; i < event->n_fields; i++) {
		const Pb__GenericEvent__Field *field = event->fields[i];

		set_value(&values, place_of(tracepoint->layout, wire_text(field->name)),
			  field->integer | (s64)field->natural, wire_text(field->text));
	}
	return send_values(pass, context, tracepoint, &values);
}

int tracepoint_send_message(struct pftrace_pass *pass, const struct kernel_context *context,
			    u32 number, struct text message)
{
	struct cursor cursor = cursor_of(message.ptr, message.len);
	const struct pftrace_tracepoint *tracepoint;
	struct values values = { 0 };
	struct wire_field field = { 0 };

	if (number == TP_GENERIC) {
		Pb__GenericEvent *event = wire_unpack(&pb__generic_event__descriptor, message);
		int ret = send_generic(pass, context, event);

		wire_free(event);
		return ret;
	}
	tracepoint = tracepoint_find(pass->file, number);
	if (!tracepoint) {
		pftrace_count(pass, "unknown_ftrace_event_", number);
		return 0;
	}
	while (wire_next(&cursor, &field)) {
		if (field.number < FIELD_NUMBERS)
			set_value(&values, tracepoint->places[field.number], (s64)field.value,
				  field.bytes);
	}
	if (cursor.overrun || field.is_cut)
		return pftrace_skip(pass, PROBLEM_MALFORMED);
	return send_values(pass, context, tracepoint, &values);
}

// SPDX-License-Identifier: MIT
#include "report/filter/event_filter.h"

#include "base/alloc.h"
#include "format/ftrace_line.h"
#include "report/filter/expression.h"
#include "report/filter/pattern.h"
#include "report/table/table.h"

struct type_filter {
	bool known;
	bool named; /* the filter's list of events has it */
	struct field *fields; /* where those of the expression lie */
};

struct record_filter {
	struct trace *trace;
	bool has_names;
	regex_t names;
	VEC(struct type_filter) types; /* by index */

	struct expression *expression; /* or NULL */
	const struct strtab *field_names;
	size_t field_count;
	struct operand *values;
	bool *seen; /* whether any event has had the field */
};

static const char *compile_names(struct record_filter *filter, struct text list)
{
	struct buf pattern = { 0 };
	const char *problem;

	buf_put_string(&pattern, "^(");
	while (list.len) {
		buf_put_text(&pattern, text_trim(text_take_until(&list, ',')));
		buf_put_string(&pattern, list.len ? "|" : "");
	}
	buf_put_string(&pattern, ")$");
	problem = pattern_compile(&filter->names, buf_string(&pattern), true);
	filter->has_names = !problem;
	buf_release(&pattern);
	return problem;
}

static const char *compile_expression(struct record_filter *filter, struct text text)
{
	const char *problem;

	filter->expression = expression_parse(text, &problem);
	if (!filter->expression)
		return problem;
	filter->field_names = expression_fields(filter->expression);
	filter->field_count = filter->field_names->strings.count;
	filter->values = xcalloc(filter->field_count, sizeof(*filter->values));
	filter->seen = xcalloc(filter->field_count, sizeof(*filter->seen));
	return NULL;
}

int record_filter_open(const char *string, struct trace *trace, struct record_filter **out,
		       struct error *err)
{
	struct record_filter *filter = xnew(struct record_filter);
	char after_names = string[strcspn(string, ":=<>!~&\"")];
	struct text expression = text_of(string), names = TEXT_NONE;
	const char *problem = NULL;

	filter->trace = trace;
	if (after_names == ':' || !after_names)
		names = text_take_until(&expression, ':');
	if (names.len)
		problem = compile_names(filter, names);
	if (!problem && text_trim(expression).len)
		problem = compile_expression(filter, expression);
	if (problem) {
		record_filter_close(filter);
		error_describe(err, ERROR_MISUSE, "bad event filter: %s: '%s'", problem, string);
		return error_hint(
			err, "for example, 'sched_switch: next_pid == 1 && prev_comm =~ \"^kw\"'");
	}
	*out = filter;
	return 0;
}

void record_filter_close(struct record_filter *filter)
{
	if (!filter)
		return;
	vec_for_each(type, &filter->types)
		free(type->fields);
	vec_release(&filter->types);
	if (filter->has_names)
		regfree(&filter->names);
	expression_free(filter->expression);
	free(filter->values);
	free(filter->seen);
	free(filter);
}

static bool has_name(const struct record_filter *filter, const char *name)
{
	return !filter->has_names || !regexec(&filter->names, name, 0, NULL, 0);
}

static bool is_named(const struct record_filter *filter, const struct record *record)
{
	const char *system = trace_string(filter->trace, record->type->system);
	const char *name = trace_string(filter->trace, record->type->name);
	char *full_name = xasprintf("%s/%s", system, name);
	bool named =
		has_name(filter, name) || has_name(filter, system) || has_name(filter, full_name);

	free(full_name);
	if (!named && record->type->marker.present)
		return has_name(filter, "print") || has_name(filter, "ftrace/print") ||
		       has_name(filter, MARKER_EVENT);
	return named;
}

static struct text field_name(const struct record_filter *filter, size_t index)
{
	return strtab_text(filter->field_names, (str_id)index + 1);
}

/* Every event has the pseudo-fields COMM and CPU. */
static struct operand pseudo_field(struct trace *trace, const struct event *event, struct text name)
{
	struct operand value = { .known = false };

	if (text_is(name, "CPU"))
		value = (struct operand){ event->cpu >= 0, event->cpu };
	else if (text_is(name, "COMM"))
		value = (struct operand){ true, 0, text_of(event_thread_name(trace, event)) };
	return value;
}

static struct operand field_value(const struct record *record, struct field field)
{
	struct text text = field_text(record, field);

	/* The kernel ends a marker with a newline. */
	text_take_suffix(&text, "\n");
	return (struct operand){ true, text.ptr ? 0 : field_int(record, field), text };
}

static void learn_type(struct record_filter *filter, const struct record *record,
		       struct type_filter *entry)
{
	entry->known = true;
	entry->named = is_named(filter, record);
	entry->fields = xcalloc(filter->field_count, sizeof(*entry->fields));
	for (size_t i = 0; i < filter->field_count; i++)
		entry->fields[i] = field_find(record->type, field_name(filter, i).ptr);
}

bool record_filter_match(struct record_filter *filter, const struct event *event)
{
	struct type_filter *entry = vec_at(&filter->types, event->record.type->index);

	if (!entry->known)
		learn_type(filter, &event->record, entry);
	if (!entry->named || !filter->expression)
		return entry->named;
	for (size_t i = 0; i < filter->field_count; i++) {
		filter->values[i] =
			entry->fields[i].present ?
				field_value(&event->record, entry->fields[i]) :
				pseudo_field(filter->trace, event, field_name(filter, i));
		filter->seen[i] |= filter->values[i].known;
	}
	return expression_holds(filter->expression, filter->values);
}

struct text record_filter_unseen_field(const struct record_filter *filter)
{
	for (size_t i = 0; i < filter->field_count; i++) {
		if (!filter->seen[i])
			return field_name(filter, i);
	}
	return TEXT_NONE;
}

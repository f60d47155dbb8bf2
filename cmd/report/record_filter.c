// SPDX-License-Identifier: MIT
/*
 * libtraceevent evaluates the expression. The names are matched here, because
 * it knows only the formats that have been parsed, and we parse on first use.
 */
#include "report/record_filter.h"

#include <event-parse.h>
#include <regex.h>

#include "base/alloc.h"
#include "report/event_text.h"
#include "report/filter_syntax.h"
#include "report/table.h"

/* A format may place a field anywhere in 64 KiB, and a dynamic one may be as long again. */
#define PADDED_BYTES (2 * (UINT16_MAX + 1) + 1)

struct type_filter {
	bool known;
	bool named; /* the filter's list of events has it */
	struct tep_event_filter *compiled; /* NULL if there is no expression */
	struct field trailing_text; /* if the expression mentions it */
};

struct record_filter {
	struct trace *trace;
	struct error *err;
	const char *expression; /* or NULL */
	text_list unseen_fields; /* that it uses, and no event so far has had */
	bool has_names;
	regex_t names;
	VEC(struct type_filter) types; /* by index */
	u8 padded[PADDED_BYTES]; /* libtraceevent reads fields without checking the size */
};

static int compile_names(struct record_filter *filter, struct text list)
{
	struct buf pattern = { 0 };
	int ret;

	buf_put_string(&pattern, "^(");
	while (list.len) {
		buf_put_text(&pattern, text_trim(text_take_until(&list, ',')));
		buf_put_string(&pattern, list.len ? "|" : "");
	}
	buf_put_string(&pattern, ")$");
	ret = regcomp(&filter->names, buf_string(&pattern), REG_EXTENDED | REG_ICASE | REG_NOSUB);
	buf_release(&pattern);
	filter->has_names = !ret;
	return ret;
}

static int refuse(struct error *err, const char *filter, const char *reason)
{
	error_describe(err, REPORT_MISUSE, "bad event filter \"%s\": %s", filter, reason);
	return error_hint(
		err, "write, for example, 'sched_switch: next_pid == 1 && prev_comm =~ \"^kw\"'");
}

int record_filter_open(const char *string, struct trace *trace, struct record_filter **out,
		       struct error *err)
{
	struct record_filter *filter = xnew(struct record_filter);
	size_t names_len = strcspn(string, ":=<>!&\"");
	const char *problem = NULL;

	filter->trace = trace;
	filter->err = err;
	if (string[names_len] == ':') {
		filter->expression = string + names_len + 1;
	} else if (string[names_len]) {
		filter->expression = string;
		names_len = 0;
	}
	if (filter->expression && !text_trim(text_of(filter->expression)).len)
		filter->expression = NULL;
	if (filter->expression)
		problem = filter_syntax_check(text_of(filter->expression), &filter->unseen_fields);
	if (names_len && compile_names(filter, (struct text){ string, names_len }))
		problem = "the events are not regular expressions";
	if (problem) {
		record_filter_close(filter);
		return refuse(err, string, problem);
	}
	*out = filter;
	return 0;
}

void record_filter_close(struct record_filter *filter)
{
	if (!filter)
		return;
	vec_for_each(type, &filter->types) {
		if (type->compiled)
			tep_filter_free(type->compiled);
	}
	vec_release(&filter->types);
	vec_release(&filter->unseen_fields);
	if (filter->has_names)
		regfree(&filter->names);
	free(filter);
}

static bool is_named(const struct record_filter *filter, const struct record_type *type,
		     bool is_marker)
{
	const char *system = trace_string(filter->trace, type->system);
	const char *name = trace_string(filter->trace, type->name);
	char *full_name = xasprintf("%s/%s", system, name);
	const char *const candidates[] = { name, system, full_name, is_marker ? "print" : name,
					   is_marker ? MARKER_EVENT : name };
	bool named = !filter->has_names;

	for (size_t i = 0; i < ARRAY_SIZE(candidates) && !named; i++)
		named = !regexec(&filter->names, candidates[i], 0, NULL, 0);
	free(full_name);
	return named;
}

static struct field mentioned_trailing_text(const struct record_type *type, const char *expression)
{
	struct text format = type->format;
	struct field_info info;

	while (field_next(type, &format, &info)) {
		if (info.is_text && !info.field.size && info.field.offset &&
		    memmem(expression, strlen(expression), info.name.ptr, info.name.len))
			return info.field;
	}
	return (struct field){ .present = false };
}

static void cross_off_fields(text_list *unseen, const struct record_type *type)
{
	struct text format = type->format;
	struct field_info info;

	while (field_next(type, &format, &info)) {
		for (size_t i = unseen->count; i--;) {
			if (text_equal(unseen->items[i], info.name))
				unseen->items[i] = unseen->items[--unseen->count];
		}
	}
}

struct text record_filter_unseen_field(const struct record_filter *filter)
{
	return filter->unseen_fields.count ? filter->unseen_fields.items[0] : TEXT_NONE;
}

static int compile_expression(struct record_filter *filter, const struct record_type *type,
			      struct type_filter *entry)
{
	struct tep_event *format = record_type_tep(type);
	char reason[256];
	enum tep_errno status;
	char *string;

	entry->named = format != NULL;
	if (!format)
		return 0;
	entry->compiled = tep_filter_alloc(kernel_tep(type->kernel));
	if (!entry->compiled)
		alloc_failed();
	cross_off_fields(&filter->unseen_fields, type);
	entry->trailing_text = mentioned_trailing_text(type, filter->expression);
	string = xasprintf("%s:%s", format->name, filter->expression);
	status = tep_filter_add_filter_str(entry->compiled, string);
	free(string);
	if (!status)
		return 0;
	tep_strerror(NULL, status, reason, sizeof(reason));
	return refuse(filter->err, filter->expression, reason);
}

/*
 * libtraceevent takes a string of size 0 for empty unless a NUL precedes it.
 * The newline that the kernel adds to a marker would defeat "==".
 */
static void mend_trailing_text(u8 *data, const struct record *record, struct field field)
{
	struct text text = field_text(record, field);

	if (!text.len)
		return;
	data[field.offset - 1] = '\0';
	if (text.ptr[text.len - 1] == '\n')
		data[field.offset + text.len - 1] = '\0';
}

static bool evaluate(struct record_filter *filter, const struct type_filter *entry,
		     const struct event *event)
{
	struct tep_handle *tep = kernel_tep(event->record.type->kernel);
	struct record copy = { event->record.type, filter->padded,
			       min(event->record.size, PADDED_BYTES - 1) };
	struct tep_record record = { .data = filter->padded,
				     .size = (int)copy.size,
				     .cpu = event->cpu };
	str_id comm = event->tid > 0 ? trace_task(filter->trace, event->tid)->name : 0;
	bool matches;

	/* For the pseudo-field COMM. */
	if (comm && !tep_is_pid_registered(tep, event->tid))
		tep_register_comm(tep, trace_string(filter->trace, comm), event->tid);
	memcpy(filter->padded, event->record.data, copy.size);
	mend_trailing_text(filter->padded, &copy, entry->trailing_text);
	matches = tep_filter_match(entry->compiled, &record) == TEP_ERRNO__FILTER_MATCH;
	memset(filter->padded, 0, copy.size);
	return matches;
}

int record_filter_match(struct record_filter *filter, const struct event *event)
{
	const struct record_type *type = event->record.type;
	struct type_filter *entry = vec_at(&filter->types, type->index);

	if (!entry->known) {
		entry->known = true;
		entry->named = is_named(filter, type,
					record_marker(filter->trace, &event->record).ptr != NULL);
		if (entry->named && filter->expression &&
		    compile_expression(filter, type, entry) < 0)
			return REPORT_MISUSE;
	}
	return entry->named && (!entry->compiled || evaluate(filter, entry, event));
}

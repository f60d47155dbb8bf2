// SPDX-License-Identifier: MIT
/* The lines of a profile that name its columns, say what wrote it and give its totals. */
#include "read/callgrind/profile.h"

static int add_column(struct profile *profile, struct cost_column *column)
{
	int index = cost_column_add(profile->trace, column);

	if (index < 0)
		return error_set(profile->source->err, index, "it has more than %d cost columns",
				 COST_COLUMNS_MAX);
	return index;
}

static bool is_plain(struct text name)
{
	for (size_t i = 0; i < name.len; i++)
		if (name.ptr[i] <= ' ' || name.ptr[i] > '~')
			return false;
	return true;
}

/* The format is anyone's, but callgrind's names with no other creator are valgrind's. */
static enum cost_source default_source(const struct profile *profile, struct text name)
{
	bool is_simulated =
		profile->has_creator ? profile->is_callgrinds : cost_title_of(name) != NULL;

	return is_simulated ? COST_SIMULATED : COST_SOFTWARE;
}

static int read_events(struct profile *profile, struct text names)
{
	int ret = profile_flush_function(profile);
	u32 seen = 0;

	if (ret < 0)
		return ret;
	profile->column_count = 0;
	profile->sum.known = 0;
	profile->totals_due = true;
	for (struct text name = text_take_word(&names); name.len; name = text_take_word(&names)) {
		struct cost_column column = { .name = trace_intern(profile->trace, name),
					      .source = default_source(profile, name) };
		int index;

		if (!is_plain(name))
			return error_set(profile->source->err, -EINVAL,
					 "its \"events:\" line has a name that is not plain ASCII");
		vec_for_each(stated, &profile->sources)
			if (stated->name == column.name)
				column.source = stated->source;
		index = add_column(profile, &column);
		if (index < 0)
			return index;
		if (seen & BIT(index))
			return error_set(profile->source->err, -EINVAL,
					 "its \"events:\" line has %.*s twice", TEXT_ARGS(name));
		seen |= BIT(index);
		profile->columns[profile->column_count++] = (u8)index;
	}
	return seen ? LINE_READ : LINE_BAD;
}

/* "name [= formula] [: title]" */
static int read_definition(struct profile *profile, struct text value)
{
	struct text formula = text_take_until(&value, ':');
	struct text name = text_trim(text_take_until(&formula, '='));
	struct cost_column column = { .source = COST_DERIVED };

	if (!name.len)
		return LINE_BAD;
	column.name = trace_intern(profile->trace, name);
	if (text_trim(formula).len)
		column.formula = trace_intern(profile->trace, text_trim(formula));
	if (text_trim(value).len)
		column.title = trace_intern(profile->trace, text_trim(value));
	vec_for_each(earlier, &profile->definitions)
		if (earlier->name == column.name)
			return LINE_READ;
	if (profile->definitions.count == 2 * COST_COLUMNS_MAX)
		return LINE_BAD;
	vec_push(&profile->definitions, column);
	return LINE_READ;
}

static int read_positions(struct profile *profile, struct text value)
{
	profile->has_addresses = text_is(value, "instr line");
	profile->position_count = 0;
	while (text_take_word(&value).len)
		profile->position_count++;
	return LINE_READ;
}

static int read_creator(struct profile *profile, struct text value)
{
	bool valgrind = text_take_prefix(&value, "callgrind-");

	profile->has_creator = true;
	profile->is_callgrinds = valgrind;
	profile->ends_in_totals = valgrind || text_take_prefix(&value, "tracemark");
	return LINE_READ;
}

static int read_part(struct profile *profile, struct text value)
{
	profile->totals_due = true;
	return LINE_READ;
}

static int read_command(struct profile *profile, struct text value)
{
	if (!trace_meta(profile->trace, META_COMMAND))
		trace_set_meta(profile->trace, META_COMMAND, value);
	return LINE_READ;
}

/* Cachegrind names no creator, but describes its caches; we write "hardware: Ir D1mr". */
static int read_description(struct profile *profile, struct text value)
{
	struct text topic = text_take_until(&value, ':'), name;
	int source = cost_source_find(topic);

	if (text_is(topic, "I1 cache") && !profile->has_creator)
		profile->ends_in_totals = true;
	simulated_caches_read(profile->trace, &profile->caches, topic, value);
	if (source < 0)
		return LINE_READ;
	while ((name = text_take_word(&value)).len && profile->sources.count < COST_COLUMNS_MAX) {
		struct cost_column column = { .name = trace_intern(profile->trace, name),
					      .source = source };

		vec_push(&profile->sources, column);
	}
	return LINE_READ;
}

/* Our figures are always the sum of the cost lines; totals only tell whether all were there. */
static int read_totals(struct profile *profile, struct text value)
{
	struct costs totals = { 0 };

	if (!profile_parse_costs(profile, value, &totals))
		return LINE_BAD;
	costs_for_each(i, &profile->sum) {
		if (!profile->ends_in_totals || (profile->negative_columns & BIT(i)) ||
		    totals.value[i] == profile->sum.value[i])
			continue;
		source_damaged(profile->source, "its costs add up to %llu %s, but it states %llu",
			       profile->sum.value[i],
			       trace_string(profile->trace, profile->trace->cost_columns[i].name),
			       totals.value[i]);
		break;
	}
	profile->sum.known = 0;
	profile->totals_due = false;
	return LINE_READ;
}

/* Callgrind's summary comes first and is often wrong. Cachegrind's comes last, as its totals. */
static int read_summary(struct profile *profile, struct text value)
{
	return !profile->has_creator && profile->sum.known ? read_totals(profile, value) :
							     LINE_READ;
}

static const struct {
	const char *key;
	int (*read)(struct profile *profile, struct text value); /* NULL if it is of no use */
} line_keys[] = {
	{ "events:", read_events },
	{ "event:", read_definition },
	{ "positions:", read_positions },
	{ "creator:", read_creator },
	{ "cmd:", read_command },
	{ "desc:", read_description },
	{ "totals:", read_totals },
	{ "summary:", read_summary },
	{ "version:" },
	{ "pid:" },
	{ "part:", read_part },
	{ "thread:" },
	{ "#" },
};

int profile_read_header_line(struct profile *profile, struct text line)
{
	for (size_t i = 0; i < ARRAY_SIZE(line_keys); i++)
		if (text_take_prefix(&line, line_keys[i].key))
			return line_keys[i].read ? line_keys[i].read(profile, text_trim(line)) :
						   LINE_READ;
	return LINE_BAD;
}

/* Left to the end, since a definition may come before or after what it names. */
int profile_apply_definitions(struct profile *profile)
{
	struct trace *trace = profile->trace;

	vec_for_each(definition, &profile->definitions) {
		int index = definition->formula ?
				    add_column(profile, definition) :
				    cost_column_find(trace, trace_text(trace, definition->name));

		if (index == -E2BIG)
			return index;
		if (index >= 0 && definition->title)
			trace->cost_columns[index].title = definition->title;
	}
	cost_columns_add_derived(trace);
	for (u32 i = 0; i < trace->cost_column_count; i++) {
		const struct cost_column *column = &trace->cost_columns[i];

		if (column->source == COST_DERIVED && !column->terms)
			trace_note(trace, "%s is not shown: \"%s\" is no sum of columns that exist",
				   trace_string(trace, column->name),
				   trace_string(trace, column->formula));
	}
	return 0;
}

// SPDX-License-Identifier: MIT
/*
 * Callgrind and cachegrind profiles: costs by function and by call, with no
 * timeline. The parts of a file add up, and so do functions of one name.
 */
#include <ctype.h>

#include "read/bad_lines.h"
#include "read/lines.h"
#include "read/reader.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Names of each kind are abbreviated with numbers of their own. */
enum name_kind { NAME_FUNCTION, NAME_FILE, NAME_OBJECT };

enum line_result { LINE_BAD, LINE_READ };

struct profile {
	struct source *source;
	struct trace *trace;
	struct sink *sink;
	struct map aliases; /* str_id by kind and number */
	VEC(struct cost_column) definitions; /* from "event:" lines */
	enum cost_source default_source;
	VEC(struct cost_column) sources; /* from the "desc:" lines that our writer adds */
	bool has_creator;
	bool ends_in_totals; /* its creator always finishes a part with them */

	/* The part. */
	u8 columns[COST_COLUMNS_MAX]; /* of the trace, in the order of "events:" */
	u32 column_count;
	u32 position_count;
	struct costs sum; /* of self costs since the last totals */
	bool totals_due;

	/* The function. */
	struct site site;
	u64 line; /* of the last cost line, to which the next may be relative */
	struct costs self;
	str_id callee;
	u64 call_count;
	bool in_call; /* the next cost line is the call's */
};

static struct text take_word(struct text *line)
{
	struct text word;

	*line = text_trim(*line);
	word = (struct text){ line->ptr, 0 };
	while (word.len < line->len && !isspace((u8)word.ptr[word.len]))
		word.len++;
	line->ptr += word.len;
	line->len -= word.len;
	return word;
}

static bool parse_number(struct text word, u64 *value)
{
	bool is_hex = word.len > 2 && word.ptr[0] == '0' && word.ptr[1] == 'x';

	return (is_hex ? text_take_hex(&word, value) : text_take_u64(&word, value)) && !word.len;
}

/* Zeroes at the end may be left out, and old cachegrinds write a dot for one. */
static bool parse_costs(const struct profile *profile, struct text line, struct costs *costs)
{
	costs->known = 0;
	for (u32 i = 0; i < profile->column_count; i++) {
		struct text word = take_word(&line);
		u64 value = 0;

		if (word.len && !text_is(word, ".") &&
		    (!parse_number(word, &value) || value > S64_MAX))
			return false;
		costs->value[profile->columns[i]] = value;
		costs->known |= BIT(profile->columns[i]);
	}
	return !text_trim(line).len;
}

/* Only the last position, the line number, is of use. */
static bool take_positions(struct profile *profile, struct text *line)
{
	for (u32 i = 1; i <= profile->position_count; i++) {
		struct text word = take_word(line);
		bool up = text_take_prefix(&word, "+");
		bool down = !up && text_take_prefix(&word, "-");
		u64 value;

		if (text_is(word, "*"))
			continue;
		if (!parse_number(word, &value))
			return false;
		if (i == profile->position_count)
			profile->line = up   ? profile->line + value :
					down ? profile->line - value :
					       value;
	}
	return true;
}

static struct event profile_event(const struct profile *profile, enum event_kind kind,
				  const struct costs *costs)
{
	return (struct event){ .kind = (u8)kind,
			       .cpu = NO_CPU,
			       .tid = NO_TID,
			       .name = profile->site.function,
			       .costs = costs };
}

static int flush_function(struct profile *profile)
{
	struct event event = profile_event(profile, EVENT_PROFILE_SELF, &profile->self);
	int ret;

	if (!profile->self.known)
		return 0;
	event.site = trace_intern_site(profile->trace, profile->site);
	ret = sink_put(profile->sink, &event);
	profile->self.known = 0;
	return ret;
}

static int read_cost_line(struct profile *profile, struct text line)
{
	bool in_call = profile->in_call;
	struct costs costs = { 0 };
	struct event event;
	int ret;

	profile->in_call = false;
	if (!profile->column_count || !profile->site.function || !take_positions(profile, &line) ||
	    !parse_costs(profile, line, &costs))
		return LINE_BAD;
	profile->totals_due = true;
	if (!in_call) {
		if (!profile->self.known)
			profile->site.line = profile->line <= UINT32_MAX ? (u32)profile->line : 0;
		costs_add(&profile->self, &costs);
		costs_add(&profile->sum, &costs);
		return LINE_READ;
	}
	if (!profile->callee)
		return LINE_BAD;
	event = profile_event(profile, EVENT_PROFILE_CALL, &costs);
	event.call.count = profile->call_count;
	event.call.callee = profile->callee;
	ret = sink_put(profile->sink, &event);
	return ret < 0 ? ret : LINE_READ;
}

/* "name", "(7) name", which defines 7, or "(7)". Gives 0 for a number that was never defined. */
static str_id parse_name(struct profile *profile, enum name_kind kind, struct text text)
{
	struct text rest = text = text_trim(text);
	str_id *alias;
	u64 number;

	if (!text_take_prefix(&rest, "(") || !text_take_u64(&rest, &number) ||
	    !text_take_prefix(&rest, ")"))
		return trace_intern(profile->trace, text);
	alias = map_get_or_new(&profile->aliases, kind, number, sizeof(*alias));
	if (rest.len)
		*alias = trace_intern(profile->trace, text_trim(rest));
	return *alias;
}

/* Valgrind writes ??? for a file or object that it does not know. */
static str_id known_place(const struct profile *profile, str_id name)
{
	return text_is(trace_text(profile->trace, name), "???") ? 0 : name;
}

enum name_use { USE_NONE, USE_FUNCTION, USE_FILE, USE_OBJECT, USE_CALLEE };

static const struct name_key {
	const char *key;
	enum name_kind kind;
	enum name_use use; /* the others matter only for the abbreviations that they define */
} name_keys[] = {
	{ "fn=", NAME_FUNCTION, USE_FUNCTION },
	{ "cfn=", NAME_FUNCTION, USE_CALLEE },
	{ "fl=", NAME_FILE, USE_FILE },
	{ "ob=", NAME_OBJECT, USE_OBJECT },
	{ "fi=", NAME_FILE },
	{ "fe=", NAME_FILE },
	{ "cfi=", NAME_FILE },
	{ "cfl=", NAME_FILE },
	{ "cob=", NAME_OBJECT },
	{ "jfi=", NAME_FILE },
	{ "jfn=", NAME_FUNCTION },
	{ "frfn=", NAME_FUNCTION },
};

static int read_name(struct profile *profile, const struct name_key *key, struct text text)
{
	str_id name = parse_name(profile, key->kind, text);
	int ret = key->use == USE_NONE || key->use == USE_CALLEE ? 0 : flush_function(profile);

	if (ret < 0)
		return ret;
	if (key->use == USE_FUNCTION)
		profile->site.function = name;
	else if (key->use == USE_CALLEE)
		profile->callee = name;
	else if (key->use == USE_FILE)
		profile->site.file = known_place(profile, name);
	else if (key->use == USE_OBJECT)
		profile->site.object = known_place(profile, name);
	return name || key->kind != NAME_FUNCTION ? LINE_READ : LINE_BAD;
}

static int read_calls(struct profile *profile, struct text value)
{
	profile->in_call = true;
	profile->call_count = 0;
	return parse_number(take_word(&value), &profile->call_count) ? LINE_READ : LINE_BAD;
}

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

static int read_events(struct profile *profile, struct text names)
{
	int ret = flush_function(profile);
	u32 seen = 0;

	if (ret < 0)
		return ret;
	profile->column_count = 0;
	profile->sum.known = 0;
	profile->totals_due = true;
	for (struct text name = take_word(&names); name.len; name = take_word(&names)) {
		struct cost_column column = { .name = trace_intern(profile->trace, name),
					      .source = profile->default_source };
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
	profile->position_count = 0;
	while (take_word(&value).len)
		profile->position_count++;
	return LINE_READ;
}

static int read_creator(struct profile *profile, struct text value)
{
	bool valgrind = text_take_prefix(&value, "callgrind-");

	profile->has_creator = true;
	profile->default_source = valgrind ? COST_SIMULATED : COST_SOFTWARE;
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
	struct text topic = text_take_until(&value, ':');

	if (text_is(topic, "I1 cache") && !profile->has_creator)
		profile->ends_in_totals = true;
	for (enum cost_source source = 0; source < COST_DERIVED; source++) {
		if (!text_is(topic, cost_source_name(source)))
			continue;
		for (struct text name = take_word(&value);
		     name.len && profile->sources.count < COST_COLUMNS_MAX;
		     name = take_word(&value))
			vec_push(&profile->sources,
				 (struct cost_column){ .name = trace_intern(profile->trace, name),
						       .source = source });
	}
	return LINE_READ;
}

/* Our figures are always the sum of the cost lines; totals only tell whether all were there. */
static int read_totals(struct profile *profile, struct text value)
{
	struct costs totals = { 0 };

	if (!parse_costs(profile, value, &totals))
		return LINE_BAD;
	costs_for_each(i, &profile->sum) {
		if (!profile->ends_in_totals || totals.value[i] == profile->sum.value[i])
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
	{ "calls=", read_calls },
	{ "rcalls=", read_calls },
	{ "jump=" },
	{ "jcnd=" },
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
	{ "rec=" },
	{ "bb=" },
	{ "ln=" },
	{ "#" },
};

static int read_line(struct profile *profile, struct text line)
{
	if (!line.len)
		return LINE_READ;
	if (isdigit((u8)line.ptr[0]) || line.ptr[0] == '+' || line.ptr[0] == '-' ||
	    line.ptr[0] == '*')
		return read_cost_line(profile, line);
	for (size_t i = 0; i < ARRAY_SIZE(name_keys); i++)
		if (text_take_prefix(&line, name_keys[i].key))
			return read_name(profile, &name_keys[i], line);
	for (size_t i = 0; i < ARRAY_SIZE(line_keys); i++)
		if (text_take_prefix(&line, line_keys[i].key))
			return line_keys[i].read ? line_keys[i].read(profile, text_trim(line)) :
						   LINE_READ;
	return LINE_BAD;
}

/* Left to the end, since a definition may come before or after what it names. */
static int apply_definitions(struct profile *profile)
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

static int finish(struct profile *profile)
{
	int ret = flush_function(profile);

	if (ret < 0)
		return ret;
	if (!profile->column_count)
		return error_set(
			profile->source->err, -EINVAL,
			"this callgrind profile has no \"events:\" line to name its costs");
	if (profile->in_call || (profile->ends_in_totals && profile->totals_due))
		source_damaged(profile->source, "it ends before its totals");
	return apply_definitions(profile);
}

static int callgrind_read(struct source *source, struct sink *sink)
{
	struct profile profile = { .source = source,
				   .trace = source->trace,
				   .sink = sink,
				   .default_source = COST_SIMULATED,
				   .position_count = 1 };
	struct lines lines = { .input = source->input };
	struct bad_lines bad = { 0 };
	struct text line;
	int ret;

	while ((ret = lines_next(&lines, &line, source->err)) > 0) {
		ret = read_line(&profile, text_trim(line));
		if (ret < 0)
			break;
		if (ret == LINE_BAD)
			bad_lines_add(&bad, lines.number, line);
	}
	if (ret >= 0) {
		bad_lines_report(&bad, source);
		ret = finish(&profile);
	}
	lines_release(&lines);
	map_release(&profile.aliases, free);
	vec_release(&profile.definitions);
	vec_release(&profile.sources);
	return ret;
}

/* The format's own first line, or the one line that it cannot do without and one more. */
static enum reader_match callgrind_match(struct text head)
{
	bool has_events = false, has_more = false;

	text_take_prefix(&head, BYTE_ORDER_MARK);
	if (text_take_prefix(&head, "# callgrind format"))
		return MATCH_CERTAIN;
	while (head.len && !(has_events && has_more)) {
		struct text line = text_trim(text_take_until(&head, '\n'));

		has_events |= text_take_prefix(&line, "events:");
		has_more |= text_take_prefix(&line, "fn=") || text_take_prefix(&line, "cmd:") ||
			    text_take_prefix(&line, "creator:");
	}
	return has_events && has_more ? MATCH_LIKELY : MATCH_NONE;
}

static const struct reader callgrind_reader = {
	.name = "callgrind",
	.match = callgrind_match,
	.read = callgrind_read,
};
REGISTER(readers, callgrind_reader);

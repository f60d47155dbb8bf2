// SPDX-License-Identifier: MIT
/* The lines of a profile that name functions and give their costs. */
#include <ctype.h>

#include "read/callgrind/profile.h"
#include "symbols/demangle.h"
#include "trace/function_name.h"

/* Names of each kind are abbreviated with numbers of their own. */
enum name_kind { NAME_FUNCTION, NAME_FILE, NAME_OBJECT };

/* As text_take_word(), but inline and without trimming the end: a profile is mostly numbers. */
static inline struct text take_field(struct text *line)
{
	struct text field;

	while (line->len && char_is_blank(*line->ptr))
		text_skip(line, 1);
	field = (struct text){ line->ptr, 0 };
	while (field.len < line->len && !char_is_blank(field.ptr[field.len]))
		field.len++;
	text_skip(line, field.len);
	return field;
}

static bool parse_number(struct text word, u64 *value)
{
	return text_take_number(&word, value) && !word.len;
}

/*
 * Zeroes at the end may be left out, and old cachegrinds write a dot for one. A cost cannot be
 * negative, as Xdebug's for memory that was freed are, so such a count stays unknown.
 */
bool profile_parse_costs(struct profile *profile, struct text line, struct costs *costs)
{
	costs->known = 0;
	for (u32 i = 0; i < profile->column_count; i++) {
		struct text word = take_field(&line);
		bool is_negative = word.len > 1 && text_take_prefix(&word, "-");
		u64 value = 0;

		if (word.len && !text_is(word, ".") &&
		    (!parse_number(word, &value) || value > S64_MAX))
			return false;
		if (is_negative && value) {
			profile->negative_columns |= BIT(profile->columns[i]);
			continue;
		}
		costs->value[profile->columns[i]] = value;
		costs->known |= BIT(profile->columns[i]);
	}
	return !take_field(&line).len;
}

/* The last position is the line number. */
static bool take_positions(struct profile *profile, struct text *line)
{
	for (u32 i = 1; i <= profile->position_count; i++) {
		struct text word = take_field(line);
		bool up = text_take_prefix(&word, "+");
		bool down = !up && text_take_prefix(&word, "-");
		u64 *position = i == profile->position_count ? &profile->line : &profile->address;
		u64 value;

		if (text_is(word, "*"))
			continue;
		if (!parse_number(word, &value))
			return false;
		*position = up ? *position + value : down ? *position - value : value;
	}
	return true;
}

static struct event profile_event(const struct profile *profile, enum event_kind kind,
				  const struct costs *costs)
{
	return (struct event){ .kind = (u8)kind,
			       .cpu = NO_CPU,
			       .tid = NO_TID,
			       .name = namesakes_name(profile->namesakes, profile->site),
			       .costs = costs };
}

int profile_flush_function(struct profile *profile)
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

static u32 current_line(const struct profile *profile)
{
	return profile->line <= UINT32_MAX ? (u32)profile->line : 0;
}

/* So that a line is one row, whichever clone of its function ran it, and at whatever depth. */
static str_id frame_function(const struct profile *profile)
{
	struct text name = trace_text(profile->trace, profile->site.function);
	const char *clone = text_find(name, " [clone .");
	size_t bare_length = symbol_bare_length(name.ptr);

	if (profile->has_creator && !profile->is_callgrinds)
		return profile->site.function;
	take_recursion_mark(&name);
	if (clone)
		name = text_before(name, clone);
	name.len = min(name.len, bare_length) ?: name.len;
	return trace_intern(profile->trace, name);
}

static int send_line(struct profile *profile, const struct costs *costs)
{
	struct event event = profile_event(profile, EVENT_PROFILE_LINE, costs);
	struct site *frame = &profile->frame;
	struct trace *trace = profile->trace;

	if (!costs->known)
		return 0;
	if (!frame->function) {
		frame->function = frame_function(profile);
		if (profile->site.object)
			frame->object = trace_intern(
				trace, text_base_name(trace_text(trace, profile->site.object)));
	}
	frame->file = profile->line_file;
	frame->line = current_line(profile);
	event.site = trace_intern_site(trace, *frame);
	if (profile->has_addresses) {
		event.code.address = profile->address;
		event.code.object_path = profile->site.object;
	}
	return sink_put(profile->sink, &event);
}

/* What a call says of its callee's place holds for that call alone. */
static str_id take_callee(struct profile *profile)
{
	struct site callee = profile->callee;

	if (!profile->has_callee_file)
		callee.file = profile->line_file;
	if (!profile->has_callee_object)
		callee.object = profile->site.object;
	profile->has_callee_file = profile->has_callee_object = false;
	return namesakes_name(profile->namesakes, callee);
}

static int read_cost_line(struct profile *profile, struct text line)
{
	bool in_call = profile->in_call;
	struct costs costs = { 0 };
	struct event event;
	int ret;

	profile->in_call = false;
	if (!profile->column_count || !profile->site.function || !take_positions(profile, &line) ||
	    !profile_parse_costs(profile, line, &costs))
		return LINE_BAD;
	profile->totals_due = true;
	if (!in_call) {
		if (!profile->self.known)
			profile->site.line = current_line(profile);
		costs_add(&profile->self, &costs);
		costs_add(&profile->sum, &costs);
		ret = send_line(profile, &costs);
		return ret < 0 ? ret : LINE_READ;
	}
	if (!profile->callee.function)
		return LINE_BAD;
	event = profile_event(profile, EVENT_PROFILE_CALL, &costs);
	event.call.count = profile->call_count;
	event.call.callee = take_callee(profile);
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

enum name_use {
	USE_NONE,
	USE_LINE_FILE,
	USE_CALLEE,
	USE_CALLEE_FILE,
	USE_CALLEE_OBJECT,

	/* These start another function. */
	USE_FUNCTION,
	USE_FILE,
	USE_OBJECT,
};

static const struct name_key {
	const char *key;
	enum name_kind kind;
	enum name_use use; /* the others matter only for the abbreviations that they define */
} name_keys[] = {
	{ "fn=", NAME_FUNCTION, USE_FUNCTION },
	{ "cfn=", NAME_FUNCTION, USE_CALLEE },
	{ "fl=", NAME_FILE, USE_FILE },
	{ "ob=", NAME_OBJECT, USE_OBJECT },
	{ "fi=", NAME_FILE, USE_LINE_FILE },
	{ "fe=", NAME_FILE, USE_LINE_FILE },
	{ "cfi=", NAME_FILE, USE_CALLEE_FILE },
	{ "cfl=", NAME_FILE, USE_CALLEE_FILE },
	{ "cob=", NAME_OBJECT, USE_CALLEE_OBJECT },
	{ "jfi=", NAME_FILE },
	{ "jfn=", NAME_FUNCTION },
	{ "frfn=", NAME_FUNCTION },
};

static void use_name(struct profile *profile, enum name_use use, str_id name)
{
	switch (use) {
	case USE_NONE:
		break;
	case USE_LINE_FILE:
		profile->line_file = name;
		break;
	case USE_CALLEE:
		profile->callee.function = name;
		break;
	case USE_CALLEE_FILE:
		profile->callee.file = name;
		profile->has_callee_file = true;
		break;
	case USE_CALLEE_OBJECT:
		profile->callee.object = name;
		profile->has_callee_object = true;
		break;
	case USE_FUNCTION:
		profile->site.function = name;
		profile->line_file = profile->site.file;
		break;
	case USE_FILE:
		profile->site.file = profile->line_file = name;
		break;
	case USE_OBJECT:
		profile->site.object = name;
		break;
	}
}

static int read_name(struct profile *profile, const struct name_key *key, struct text text)
{
	str_id name = parse_name(profile, key->kind, text);

	if (key->use >= USE_FUNCTION) {
		int ret = profile_flush_function(profile);

		if (ret < 0)
			return ret;
		profile->is_listed = false;
		profile->frame = (struct site){ 0 };
	}
	use_name(profile, key->use, key->kind == NAME_FUNCTION ? name : known_place(profile, name));
	return name || key->kind != NAME_FUNCTION ? LINE_READ : LINE_BAD;
}

static inline const struct name_key *take_name_key(struct text *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(name_keys); i++)
		if (line->ptr[0] == name_keys[i].key[0] && text_take_prefix(line, name_keys[i].key))
			return &name_keys[i];
	return NULL;
}

static bool is_cost_line(struct text line)
{
	return isdigit((u8)line.ptr[0]) || line.ptr[0] == '+' || line.ptr[0] == '-' ||
	       line.ptr[0] == '*';
}

void profile_survey_line(struct profile *profile, struct text line)
{
	const struct name_key *key;

	if (is_cost_line(line)) {
		if (!profile->is_listed && profile->site.function)
			namesakes_add(profile->namesakes, profile->trace, profile->site);
		profile->is_listed = true;
		return;
	}
	key = take_name_key(&line);
	if (key)
		read_name(profile, key, line);
}

static int read_calls(struct profile *profile, struct text value)
{
	profile->in_call = true;
	profile->call_count = 0;
	return parse_number(text_take_word(&value), &profile->call_count) ? LINE_READ : LINE_BAD;
}

int profile_read_body_line(struct profile *profile, struct text line)
{
	static const char *const unused_keys[] = { "jump=", "jcnd=", "rec=", "bb=", "ln=" };
	const struct name_key *key;

	if (is_cost_line(line))
		return read_cost_line(profile, line);
	key = take_name_key(&line);
	if (key)
		return read_name(profile, key, line);
	if (text_take_prefix(&line, "calls=") || text_take_prefix(&line, "rcalls="))
		return read_calls(profile, line);
	for (size_t i = 0; i < ARRAY_SIZE(unused_keys); i++)
		if (text_take_prefix(&line, unused_keys[i]))
			return LINE_READ;
	return LINE_OTHER;
}

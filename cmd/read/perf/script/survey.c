// SPDX-License-Identifier: MIT
/* The pass that opens the text of "perf script". */
#include "read/io/lines.h"
#include "read/perf/script/script.h"

struct sampled_event *script_type_of(const struct script_file *file, const struct script_line *line)
{
	str_id name = strtab_find(&file->profile.source->trace->strings, line->name);

	return name || !line->name.len ? map_get(&file->types, line->name.len ? name : 0, 0) : NULL;
}

/* It lists the members of the event's perf_event_attr that are not 0. */
static void take_event_description(struct perf_profile *profile, struct text text)
{
	static const char label[] = ", clockid = ";
	const char *found = text_find(text, label);
	s64 clock = text_find(text, "use_clockid = 1") ? 0 : -1;

	if (found) {
		text_skip(&text, (size_t)(found - text.ptr) + strlen(label));
		text_take_s64(&text, &clock);
	}
	perf_profile_set_clock(profile, clock);
}

/* With --header: "# os release : 6.1.0". */
static void take_header_line(struct perf_profile *profile, struct text text)
{
	struct trace *trace = profile->source->trace;
	struct text key = text_trim(text_take_until(&text, ':')), value = text_trim(text);

	if (text_is(key, "hostname"))
		profile->hostname = trace_intern(trace, value);
	else if (text_is(key, "os release"))
		profile->release = trace_intern(trace, value);
	else if (text_is(key, "arch"))
		profile->architecture = trace_intern(trace, value);
	else if (text_is(key, "cmdline"))
		perf_profile_set_command(profile, value);
	else if (text_is(key, "event"))
		take_event_description(profile, value);
}

static int take_sample(struct script_file *file, const struct script_line *line, u64 number)
{
	struct sampled_event *type = script_type_of(file, line);

	/* The rest of such a line has been cut off. */
	if (file->names_events && !line->name.len)
		return 0;
	if (!type) {
		type = perf_profile_add_type(&file->profile,
					     line->name.len ? line->name : TEXT_NONE);
		if (!type)
			return error_set(file->profile.source->err, -E2BIG,
					 "line %llu is beyond the limit of %d types of event",
					 number, PERF_EVENT_TYPES_MAX);
		map_put(&file->types, type->name, 0, type);
	}
	perf_profile_add_sample(&file->profile, type, &line->origin, line->period);
	return 0;
}

static int take_line(struct script_file *file, struct text text, u64 number)
{
	struct script_line line;

	if (text_take_prefix(&text, "# ")) {
		take_header_line(&file->profile, text);
		return 0;
	}
	if (!text_find(text, ":") || !script_line_parse(text, &line))
		return 0;
	if (line.kind == SCRIPT_RECORD) {
		file->profile.has_thread_switches |= text_is(line.name, "SWITCH");
		return 0;
	}
	file->names_events |= line.name.len > 0;
	return line.kind == SCRIPT_SAMPLE ? take_sample(file, &line, number) : 0;
}

int script_survey(struct script_file *file)
{
	struct source *source = file->profile.source;
	struct lines lines = { .input = source->input, .cr_only = file->cr_only };
	struct text text;
	int ret;

	do
		ret = lines_next(&lines, &text, source->err);
	while (ret > 0 && !(ret = take_line(file, text, lines.number)));
	lines_release(&lines);
	return ret;
}

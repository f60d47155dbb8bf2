// SPDX-License-Identifier: MIT
/*
 * Callgrind and cachegrind profiles: costs by function and by call, with no
 * timeline. The parts of a file add up.
 */
#include "read/callgrind/reader.h"

#include "base/alloc.h"
#include "read/callgrind/profile.h"
#include "read/io/bad_lines.h"
#include "read/io/lines.h"

struct callgrind_file {
	bool cr_only;
	struct namesakes namesakes;
};

struct callgrind_pass {
	struct profile profile;
	struct lines lines;
	struct bad_lines bad;
};

static int read_line(struct profile *profile, struct text line)
{
	int ret = line.len ? profile_read_body_line(profile, line) : LINE_READ;

	return ret == LINE_OTHER ? profile_read_header_line(profile, line) : ret;
}

static void warn_of_negative_counts(const struct profile *profile)
{
	struct trace *trace = profile->trace;

	for (u32 i = 0; i < trace->cost_column_count; i++)
		if (profile->negative_columns & BIT(i))
			trace_warn(
				trace,
				"%s: negative counts of %s are left out, so its sums are too high",
				profile->source->input->name,
				trace_string(trace, trace->cost_columns[i].name));
}

static int finish(struct callgrind_pass *pass)
{
	struct profile *profile = &pass->profile;
	int ret;

	bad_lines_report(&pass->bad, profile->source);
	warn_of_negative_counts(profile);
	ret = profile_flush_function(profile);
	if (ret < 0)
		return ret;
	if (!profile->column_count)
		return error_set(
			profile->source->err, -EINVAL,
			"this callgrind profile has no \"events:\" line to name its costs");
	if (profile->in_call || (profile->ends_in_totals && profile->totals_due))
		source_damaged(profile->source, "it ends before its totals");
	return profile_apply_definitions(profile);
}

/* It lists a function once for each file that its code was inlined from. */
static bool is_cachegrinds(struct text head)
{
	return text_find(head, "desc: I1 cache:") && !text_find(head, "creator:");
}

/* A call may name a function before its namesake turns up, so this takes a pass of its own. */
static int find_namesakes(struct source *source, struct callgrind_file *file)
{
	struct profile profile = { source, source->trace, .namesakes = &file->namesakes };
	struct lines lines = { .input = source->input, .cr_only = file->cr_only };
	struct text line;
	int ret;

	while ((ret = lines_next(&lines, &line, source->err)) > 0) {
		text_skip_all(&line, ' ');
		if (line.len)
			profile_survey_line(&profile, line);
	}
	lines_release(&lines);
	map_release(&profile.aliases, free);
	return ret;
}

static int callgrind_open(struct source *source)
{
	struct callgrind_file *file = source->state = xnew(struct callgrind_file);

	file->cr_only = input_is_cr_only(source->input);
	if (source->input->live || is_cachegrinds(source->input->head))
		return 0;
	return find_namesakes(source, file);
}

static void callgrind_start(struct source *source)
{
	struct callgrind_file *file = source->state;
	struct callgrind_pass *pass = source->pass;

	pass->profile = (struct profile){ .source = source,
					  .trace = source->trace,
					  .sink = source->sink,
					  .namesakes = &file->namesakes,
					  .position_count = 1 };
	pass->lines = (struct lines){ .input = source->input, .cr_only = file->cr_only };
}

static int callgrind_step(struct source *source)
{
	struct callgrind_pass *pass = source->pass;

	for (int i = 0; i < STEP_RECORDS; i++) {
		struct text line;
		int ret = lines_next(&pass->lines, &line, source->err);

		if (ret <= 0)
			return ret ?: finish(pass);
		ret = read_line(&pass->profile, text_trim(line));
		if (ret < 0)
			return ret;
		if (ret == LINE_BAD)
			bad_lines_add(&pass->bad, pass->lines.number, line);
	}
	return 1;
}

static void callgrind_stop(struct source *source)
{
	struct callgrind_pass *pass = source->pass;

	lines_release(&pass->lines);
	map_release(&pass->profile.aliases, free);
	vec_release(&pass->profile.definitions);
	vec_release(&pass->profile.sources);
}

static void callgrind_close(struct source *source)
{
	struct callgrind_file *file = source->state;

	namesakes_release(&file->namesakes);
	free(file);
}

/* The format's own first line, or the one line that it cannot do without and one more. */
static enum reader_match callgrind_match(struct text head)
{
	bool has_events = false, has_more = false;

	head = without_byte_order_mark(head);
	if (text_take_prefix(&head, "# callgrind format"))
		return MATCH_CERTAIN;
	while (head.len && !(has_events && has_more)) {
		struct text line = text_trim(text_take_line(&head));

		has_events |= text_take_prefix(&line, "events:");
		has_more |= text_take_prefix(&line, "fn=") || text_take_prefix(&line, "cmd:") ||
			    text_take_prefix(&line, "creator:");
	}
	return has_events && has_more ? MATCH_LIKELY : MATCH_NONE;
}

static const struct reader callgrind_reader = {
	.name = "callgrind",
	.match = callgrind_match,
	.open = callgrind_open,
	.pass_size = sizeof(struct callgrind_pass),
	.start = callgrind_start,
	.step = callgrind_step,
	.stop = callgrind_stop,
	.close = callgrind_close,
};
REGISTER(readers, callgrind_reader);

int callgrind_read(struct input *input, struct trace *trace, struct sink *sink, struct error *err)
{
	struct source source = { input, trace, err };
	int ret = callgrind_open(&source);

	if (ret >= 0) {
		reader_start(&callgrind_reader, &source, sink);
		do
			ret = callgrind_step(&source);
		while (ret > 0);
		reader_stop(&callgrind_reader, &source);
	}
	callgrind_close(&source);
	return ret;
}

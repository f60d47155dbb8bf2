// SPDX-License-Identifier: MIT
/*
 * Callgrind and cachegrind profiles: costs by function and by call, with no
 * timeline. The parts of a file add up, and so do functions of one name.
 */
#include "read/callgrind/profile.h"
#include "read/io/bad_lines.h"
#include "read/io/lines.h"

static int read_line(struct profile *profile, struct text line)
{
	int ret = line.len ? profile_read_body_line(profile, line) : LINE_READ;

	return ret == LINE_OTHER ? profile_read_header_line(profile, line) : ret;
}

static int finish(struct profile *profile)
{
	int ret = profile_flush_function(profile);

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

static int callgrind_read(struct source *source, struct sink *sink)
{
	struct profile profile = { .source = source,
				   .trace = source->trace,
				   .sink = sink,
				   .default_source = COST_SIMULATED,
				   .position_count = 1 };
	struct lines lines = { .input = source->input, .cr_only = input_is_cr_only(source->input) };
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
	.read = callgrind_read,
};
REGISTER(readers, callgrind_reader);

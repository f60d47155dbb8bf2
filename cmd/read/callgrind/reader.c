// SPDX-License-Identifier: MIT
/*
 * Callgrind and cachegrind profiles: costs by function and by call, with no
 * timeline. The parts of a file add up, and so do functions of one name.
 */
#include "base/alloc.h"
#include "read/callgrind/profile.h"
#include "read/io/bad_lines.h"
#include "read/io/lines.h"

struct callgrind_file {
	bool cr_only;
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

static int finish(struct callgrind_pass *pass)
{
	struct profile *profile = &pass->profile;
	int ret;

	bad_lines_report(&pass->bad, profile->source);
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

static int callgrind_open(struct source *source)
{
	struct callgrind_file *file = source->state = xnew(struct callgrind_file);

	file->cr_only = input_is_cr_only(source->input);
	return 0;
}

static void callgrind_start(struct source *source)
{
	const struct callgrind_file *file = source->state;
	struct callgrind_pass *pass = source->pass;

	pass->profile = (struct profile){ .source = source,
					  .trace = source->trace,
					  .sink = source->sink,
					  .default_source = COST_SIMULATED,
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
	free(source->state);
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

// SPDX-License-Identifier: MIT
/* The lines that --show-switch-events, --show-task-events and --show-lost-events add. */
#include "read/perf/script/script.h"

/* "OUT preempt", or for a whole CPU "IN   prev pid/tid:    49/50". */
static int send_switch(struct perf_sender *sender, const struct script_line *line)
{
	struct text rest = line->rest, ids = rest;
	struct perf_switch change = { .is_out = text_take_prefix(&rest, "OUT"),
				      .other_tid = NO_TID };

	change.is_preempted = text_find(rest, "preempt");
	change.is_cpu_wide = !text_is(line->name, "SWITCH");
	text_take_until(&ids, ':');
	text_take_until(&ids, '/');
	text_take_id(&ids, &change.other_tid);
	return perf_send_switch(sender, &line->origin, &change);
}

/* "(49:50)" */
static bool take_ids(struct text *text, struct perf_origin *origin)
{
	return text_take_prefix(text, "(") && text_take_id(text, &origin->pid) &&
	       text_take_prefix(text, ":") && text_take_id(text, &origin->tid) &&
	       text_take_prefix(text, ")");
}

/* The thread, a colon, and its parent. */
static int send_birth_or_exit(struct perf_sender *sender, const struct script_line *line)
{
	struct perf_origin thread = line->origin, parent;
	struct text rest = line->rest;

	if (!take_ids(&rest, &thread) || !text_take_prefix(&rest, ":") || !take_ids(&rest, &parent))
		return 0;
	if (text_is(line->name, "EXIT"))
		return perf_switches_saw_exit(&sender->switches, &thread);
	return perf_send_birth(sender, &thread, parent.tid);
}

int script_send_record(struct perf_sender *sender, const struct script_line *line)
{
	struct text rest = line->rest;
	u64 count;

	if (text_is_one_of(line->name, "SWITCH|SWITCH_CPU_WIDE"))
		return send_switch(sender, line);
	if (text_is_one_of(line->name, "FORK|EXIT"))
		return send_birth_or_exit(sender, line);
	if (text_is(line->name, "COMM") && text_take_prefix(&rest, "exec:"))
		return perf_switches_saw_running(&sender->switches, &line->origin);
	if (text_is(line->name, "LOST") && text_take_prefix(&rest, "lost ") &&
	    text_take_u64(&rest, &count))
		return perf_send_loss(sender, &line->origin, count);
	return 0;
}

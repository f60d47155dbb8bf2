// SPDX-License-Identifier: MIT
#include "base/alloc.h"
#include "order/clocks.h"
#include "order/learn_tasks.h"
#include "order/merge.h"
#include "order/pass.h"
#include "order/reorder_window.h"
#include "read/foreign.h"

static int learn_tasks_in_order(struct capture *capture)
{
	struct sink *learner = learn_tasks_open(capture->trace, capture->err);
	int ret = pass_run(capture, PASS_REPLAY, true, learner);

	learn_tasks_close(learner);
	return ret;
}

int capture_scan(struct capture *capture)
{
	int ret = capture->trace->summary.complete ? 0 : pass_run(capture, PASS_SCAN, false, NULL);

	return ret || !capture->trace->tasks.misordered ? ret : learn_tasks_in_order(capture);
}

void capture_narrow(struct capture *capture, s64 since_ns, s64 until_ns)
{
	bool is_all = since_ns == S64_MIN && until_ns == S64_MAX;

	/* An outline holds only for the events of its own file. */
	if (capture->count > 1 || capture->members->offset_ns)
		return;
	capture->range = (struct time_range){ since_ns, until_ns };
	capture->members->source.range = is_all ? NULL : &capture->range;
}

int capture_skim(struct capture *capture)
{
	int ret;

	capture_narrow(capture, S64_MAX, S64_MIN);
	ret = capture_scan(capture);
	capture_narrow(capture, S64_MIN, S64_MAX);
	return ret;
}

void capture_trim(struct capture *capture, const struct trim_options *options)
{
	capture->trim = options;
	capture_narrow(capture, options->since_ns, options->until_ns);
}

int capture_replay(struct capture *capture, unsigned int flags, struct sink *sink)
{
	bool wants_raw = flags & REPLAY_RAW;
	struct sink *trim;
	int ret;

	if ((flags & REPLAY_SINGLE_PASS) && !capture->trace->summary.complete && !capture->trim) {
		ret = pass_run(capture, PASS_SCAN, wants_raw, sink);
		return !ret && capture->trace->tasks.misordered ? REPLAY_AGAIN : ret;
	}
	ret = capture_scan(capture);
	if (ret < 0)
		return ret;
	if (!capture->trim)
		return pass_run(capture, PASS_REPLAY, wants_raw, sink);
	trim = trim_open(capture->trace, capture->trim, sink);
	ret = pass_run(capture, PASS_REPLAY, wants_raw, trim);
	if (!ret)
		ret = trim_finish(trim);
	trim_close(trim);
	return ret;
}

struct follower {
	struct input_waiter waiter;
	struct sink *window, *sink;
	int (*idle)(struct sink *sink);
};

/* Nothing more is coming for now, so there is nothing to hold events back for. */
static int follower_wait(struct input_waiter *waiter)
{
	struct follower *follower = container_of(waiter, struct follower, waiter);
	int ret = window_flush(follower->window);

	return ret < 0 ? ret : follower->idle(follower->sink);
}

int capture_follow(struct capture *capture, struct sink *sink, int (*idle)(struct sink *sink))
{
	struct follower follower = { { follower_wait }, window_open(sink), sink, idle };
	int ret;

	capture->members[0].input.waiter = &follower.waiter;
	ret = pass_run(capture, PASS_LIVE, false, follower.window);
	capture->members[0].input.waiter = NULL;
	if (!ret)
		ret = window_flush(follower.window);
	window_close(follower.window);
	return ret;
}

static int open_member(struct capture *capture, const char *path, bool live)
{
	struct member *member = &capture->members[capture->count];
	int ret = input_open(&member->input, path, live, capture->err);

	if (ret == -EISDIR) {
		foreign_refuse_folder(path, capture->err);
		return error_prefix(capture->err, "cannot read %s", path);
	}
	if (ret < 0)
		return ret;
	capture->count++;
	member->source = (struct source){ &member->input, capture->trace, capture->err, NULL };
	member->reader = reader_find(&member->input, capture->err);
	if (!member->reader || (member->reader->open && member->reader->open(&member->source) < 0))
		return error_prefix(capture->err, "cannot read %s", member->input.name);
	input_drop_head(&member->input);
	if (member->input.truncated)
		source_damaged(&member->source, "the compressed file is cut short or damaged");
	return 0;
}

/* A sync marker may be anywhere, so this reads the whole input. Returns whether it has any time. */
static int learn_clock(struct capture *capture, struct member *member, struct input_clock *clock)
{
	struct trace *trace = capture->trace;
	int ret = pass_scan_input(member);

	*clock = clock_of_input(trace, member->input.name, member->reader->name);
	member->earliest_ns = trace->summary.first_ns;
	member->latest_ns = trace->summary.last_ns;
	if (!ret)
		ret = member->earliest_ns != TIME_UNKNOWN;
	summary_reset(&trace->summary);
	return ret;
}

static void set_clock_meta(struct trace *trace, const char *name)
{
	clock_meta_restore(trace, &(struct clock_meta){ { name } });
}

/* Inputs share their threads' ids. owners holds, by tid, the last process seen for each. */
static void warn_of_shared_tid(struct trace *trace, struct map *owners, const char *input)
{
	s32 shared = NO_TID;

	map_for_each(slot, &trace->tasks.latest) {
		const struct task *task = slot->value;
		s32 *owner = map_get_or_new(owners, slot->a, 0, sizeof(*owner));

		if (!task->pid)
			continue;
		if (*owner && *owner != task->pid)
			shared = task->tid;
		*owner = task->pid;
	}
	if (shared != NO_TID)
		trace_warn(
			trace,
			"thread id %d in %s belongs to another process in an earlier input; threads that share an id are merged into one, unless the end or start of a thread lies between them",
			shared, input);
}

/* A reader has stored it by the time that it is open. */
static struct trace_trigger trigger_of(const struct member *member)
{
	struct trace_trigger trigger = trace_trigger(member->source.trace);

	if (trigger.ns != TIME_UNKNOWN)
		trigger.ns = add_saturating(trigger.ns, member->offset_ns);
	return trigger;
}

/* Opens the inputs, each with the offset that was given for it or that its clock implies. */
static int open_merged(struct capture *capture, const struct capture_options *options,
		       struct map *tid_owners)
{
	struct input_clock base = { 0 }, clock;
	struct trace_trigger first_trigger = NO_TRIGGER;
	s64 base_offset_ns = 0;

	for (size_t i = 0; i < options->count; i++) {
		s64 offset_ns = options->offsets_ns ? options->offsets_ns[i] : TIME_UNKNOWN;
		struct member *member = &capture->members[i];
		int timed;

		set_clock_meta(capture->trace, NULL);
		if (open_member(capture, options->paths[i], false) < 0)
			return error_code(capture->err);
		member->input.progress = options->progress;
		timed = learn_clock(capture, member, &clock);
		if (timed < 0)
			return timed;
		warn_of_shared_tid(capture->trace, tid_owners, member->input.name);
		trace_reset_tasks(capture->trace); /* their times lack the offset */
		if (offset_ns != TIME_UNKNOWN)
			member->offset_ns = offset_ns;
		else if (timed && base.input && !base_offset_ns &&
			 clock_offset(capture->trace, &base, &clock, &member->offset_ns,
				      capture->err))
			return error_code(capture->err);
		if (!first_trigger.reason)
			first_trigger = trigger_of(member);
		if (timed && !base.input) {
			base = clock;
			base_offset_ns = member->offset_ns;
		}
	}
	set_clock_meta(capture->trace, base_offset_ns ? NULL : base.name);
	trace_set_trigger(capture->trace, first_trigger);
	merge_limit_width(capture->members, capture->count);
	return 0;
}

static int open_single(struct capture *capture, const struct capture_options *options)
{
	struct member *member = &capture->members[0];
	int ret = open_member(capture, options->paths[0], options->live);

	member->input.progress = options->progress;
	if (options->offsets_ns && options->offsets_ns[0] != TIME_UNKNOWN)
		member->offset_ns = options->offsets_ns[0];
	if (!ret)
		trace_set_trigger(capture->trace, trigger_of(member));
	return ret;
}

int capture_open(const struct capture_options *options, struct capture **out, struct error *err)
{
	struct capture *capture = xnew(struct capture);
	struct map tid_owners = { 0 };
	int ret;

	capture->trace = trace_new();
	capture->err = err;
	capture->one_thread = options->one_thread;
	capture->late = sorter_new(err);
	capture->members = xcalloc(options->count, sizeof(*capture->members));
	ret = options->count > 1 ? open_merged(capture, options, &tid_owners) :
				   open_single(capture, options);
	map_release(&tid_owners, free);
	if (ret < 0) {
		capture_close(capture);
		return ret;
	}
	for (size_t i = 0; i < capture->count; i++)
		if (capture->members[i].offset_ns)
			trace_set_meta(capture->trace, META_SHIFTED, text_of("yes"));
	capture->trace->name = capture->members[0].input.name;
	capture->trace->format = capture->members[0].reader->name;
	*out = capture;
	return 0;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	for (size_t i = 0; i < capture->count; i++) {
		struct member *member = &capture->members[i];

		if (member->reader && member->reader->close)
			member->reader->close(&member->source);
		input_close(&member->input);
	}
	sorter_free(capture->late);
	trace_free(capture->trace);
	free(capture->members);
	free(capture);
}

struct trace *capture_trace(struct capture *capture)
{
	return capture->trace;
}

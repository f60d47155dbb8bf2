// SPDX-License-Identifier: MIT
#include "read/perf/sender.h"

#include "trace/stack.h"

/* What has been said of a thread. */
struct perf_thread {
	str_id name;
	s32 pid;
};

void perf_sender_start(struct perf_sender *sender, const struct perf_profile *profile)
{
	sender->profile = sender->switches.profile = profile;
	sender->trace = profile->source->trace;
	sender->sink = profile->source->sink;
}

static s64 *last_time_on(struct perf_sender *sender, s32 cpu)
{
	return vec_at(&sender->last_ns, cpu < 0 ? 0 : (size_t)min(cpu, LIMIT_CPUS) + 1);
}

static struct event event_at(struct perf_sender *sender, const struct perf_origin *origin,
			     enum event_kind kind)
{
	*last_time_on(sender, NO_CPU) = origin->ts;
	*last_time_on(sender, origin->cpu) = origin->ts;
	return (struct event){ .ts = origin->ts,
			       .kind = (u8)kind,
			       .buffer = sender->profile->buffer,
			       .cpu = max(origin->cpu, NO_CPU),
			       .tid = max(origin->tid, NO_TID) };
}

void perf_sender_count(struct perf_sender *sender, str_id name)
{
	++*(u64 *)map_get_or_new(&sender->counts, name, 0, sizeof(u64));
}

static struct perf_thread *thread_of(struct perf_sender *sender, s32 tid)
{
	return map_get_or_new(&sender->threads, (u32)tid, 0, sizeof(struct perf_thread));
}

static int send_task(struct perf_sender *sender, const struct perf_origin *origin,
		     const struct perf_thread *thread, enum task_evidence evidence)
{
	struct event event = event_of_task(origin->tid, thread->name, thread->pid, RANK_KERNEL);

	event.ts = origin->ts;
	event.task.evidence = (u8)(origin->ts ? evidence : TASK_UNTIMED);
	return sink_put(sender->sink, &event);
}

int perf_send_thread(struct perf_sender *sender, const struct perf_origin *origin, struct text name)
{
	struct perf_thread *thread, news = { 0 };

	if (origin->tid <= 0)
		return 0;
	thread = thread_of(sender, origin->tid);
	if (name.len && !text_equal(name, trace_text(sender->trace, thread->name)))
		news.name = thread->name = trace_intern(sender->trace, name);
	if (origin->pid > 0 && origin->pid != thread->pid)
		news.pid = thread->pid = origin->pid;
	return news.name || news.pid ? send_task(sender, origin, &news, TASK_SEEN) : 0;
}

/*
 * An exit is not sent: the kernel's tracepoint for it comes much earlier, and the two would be
 * taken for those of two threads.
 */
int perf_send_birth(struct perf_sender *sender, const struct perf_origin *child, s32 parent_tid)
{
	const struct perf_thread *parent = map_get(&sender->threads, (u32)parent_tid, 0);
	struct perf_thread *thread;

	if (child->tid <= 0 || !child->ts)
		return perf_send_thread(sender, child, TEXT_NONE);
	thread = thread_of(sender, child->tid);
	*thread = (struct perf_thread){ parent ? parent->name : 0, max(child->pid, 0) };
	perf_switches_forget_thread(&sender->switches, child->tid);
	return send_task(sender, child, thread, TASK_DECLARED);
}

static int send_wait_stack(struct perf_sender *sender, const struct perf_origin *origin, u32 stack)
{
	struct event event = event_at(sender, origin, EVENT_STACK);

	event.flags = EVENT_PRECOUNTED;
	event.stack = stack;
	event.wait.is_wait = true;
	return stack && event.tid > 0 ? sink_put(sender->sink, &event) : 0;
}

int perf_send_tracepoint(struct perf_sender *sender, const struct perf_origin *origin,
			 const struct record *record, u32 stack)
{
	struct event event = event_at(sender, origin, EVENT_RECORD);
	int ret;

	event.record = *record;
	if (field_int(record, record->type->kernel->common_flags) & RECORD_IN_INTERRUPT)
		event.flags = EVENT_IN_INTERRUPT;
	perf_switches_take_tracepoint(&sender->switches, origin, record);
	ret = sink_put(sender->sink, &event);
	if (ret || !stack || !perf_switches_begins_wait(&sender->switches, record))
		return ret;
	return send_wait_stack(sender, origin, stack);
}

static void add_cost(struct perf_sender *sender, int column, u64 count, u32 stack)
{
	struct stack frames = stack_of(sender->trace, stack);
	str_id function = frames.depth ? trace_site(sender->trace, frames.sites[0]).function :
					 trace_intern(sender->trace, text_of(UNKNOWN_FUNCTION));
	struct costs *costs = map_get_or_new(&sender->costs, function, 0, sizeof(*costs));

	costs->known |= BIT(column);
	costs->value[column] += count;
}

static s64 running_time(const struct sampled_event *type, u64 period)
{
	double ns = (double)period * type->ns_per_count + 0.5;

	return (s64)max(min(ns, (double)LIMIT_TIME_NS), 1);
}

int perf_send_sample(struct perf_sender *sender, const struct perf_origin *origin,
		     const struct sampled_event *type, u64 period, u32 stack)
{
	struct event event = event_at(sender, origin, EVENT_SAMPLE);
	int ret = perf_switches_saw_running(&sender->switches, origin);

	if (ret)
		return ret;
	period = max(period, 1);
	if (type->ns_per_count > 0) {
		event.stack = stack;
		event.sample.period_ns = running_time(type, period);
		return sink_put(sender->sink, &event);
	}
	perf_sender_count(sender, type->name);
	if (type->cost_column >= 0)
		add_cost(sender, type->cost_column, period, stack);
	return type->quantity == PERF_COUNTS_SWITCHES ? send_wait_stack(sender, origin, stack) : 0;
}

int perf_send_switch(struct perf_sender *sender, const struct perf_origin *origin,
		     const struct perf_switch *record)
{
	struct event event = event_at(sender, origin, EVENT_SWITCH);

	perf_sender_count(sender,
			  trace_intern(sender->trace, text_of(event_kind_name(event.kind))));
	return perf_switches_take(&sender->switches, origin, record);
}

/* The kernel tells of a loss when there is room again. It began after the CPU's last record. */
int perf_send_loss(struct perf_sender *sender, const struct perf_origin *origin, u64 count)
{
	s64 since_ns = *last_time_on(sender, origin->cpu);
	struct event event = event_at(sender, origin, EVENT_LOST);
	int ret;

	if (!count)
		return 0;
	event.ts = since_ns ? min(since_ns, origin->ts) : origin->ts;
	event.tid = NO_TID;
	event.lost.count = (s64)min(count, (u64)S64_MAX);
	event.lost.until_ns = origin->ts;
	perf_switches_forget_all(&sender->switches);
	ret = sink_put(sender->sink, &event);
	if (ret || event.cpu != NO_CPU || !sender->profile->has_thread_switches)
		return ret;
	/* With a count and no CPU, it would stand for markers alone. */
	event.lost.count = 0;
	return sink_put(sender->sink, &event);
}

int perf_sender_finish(struct perf_sender *sender)
{
	int ret = 0;

	perf_switches_finish(&sender->switches);
	map_for_each(slot, &sender->counts) {
		struct event count = event_of_record_count((str_id)slot->a, *(u64 *)slot->value);

		ret = ret ?: sink_put(sender->sink, &count);
	}
	map_for_each(slot, &sender->costs) {
		struct event function = { .kind = EVENT_PROFILE_SELF,
					  .cpu = NO_CPU,
					  .tid = NO_TID,
					  .name = (str_id)slot->a,
					  .costs = slot->value };

		ret = ret ?: sink_put(sender->sink, &function);
	}
	return ret;
}

void perf_sender_release(struct perf_sender *sender)
{
	perf_switches_release(&sender->switches);
	map_release(&sender->threads, free);
	map_release(&sender->counts, free);
	map_release(&sender->costs, free);
	vec_release(&sender->last_ns);
}

// SPDX-License-Identifier: MIT
/*
 * The threads that had an id divide all time between them. The id passes to a new one at
 *
 *   - a birth, if the thread before was seen earlier
 *   - any sign of life after a death
 *   - after an exit, a sign that a dying thread cannot give, such as a marker
 *
 * so either end of a life may be missing from the capture.
 */
#include "trace/task.h"

#include "base/alloc.h"
#include "trace/trace.h"

/* How far apart two reports of one moment may be: from two buffers, or by two clocks. */
#define SAME_MOMENT_NS (100 * NSEC_PER_USEC)

static struct task *earlier_task(const struct task_table *table, s32 tid, u32 generation)
{
	return map_get(&table->earlier, (u32)tid, generation);
}

static struct task *task_at(const struct task_table *table, struct task *latest, s64 ts)
{
	struct task *found = latest;
	u32 low = 0;

	while (unlikely(low < found->generation) && !table->latest_only) {
		u32 middle = low + (found->generation - low) / 2;
		struct task *task = earlier_task(table, latest->tid, middle);

		if (ts < task->end_ns)
			found = task;
		else
			low = middle + 1;
	}
	return found;
}

const struct task *trace_find_task(const struct trace *trace, s32 tid, s64 ts)
{
	struct task *latest = map_get(&trace->tasks.latest, (u32)tid, 0);

	return latest ? task_at(&trace->tasks, latest, ts) : NULL;
}

static struct task unseen_task(s32 tid, u32 generation)
{
	return (struct task){ .tid = tid,
			      .generation = generation,
			      .end_ns = S64_MAX,
			      .first_ns = TIME_UNKNOWN,
			      .last_ns = TIME_UNKNOWN };
}

static struct task *add_task(struct task_table *table, s32 tid, u32 generation)
{
	struct task *task = xnew(struct task);

	*task = unseen_task(tid, generation);
	map_put(&table->latest, (u32)tid, 0, task);
	return task;
}

static struct task *find_or_add(struct task_table *table, s32 tid, s64 ts)
{
	struct task *latest = map_get(&table->latest, (u32)tid, 0);

	return latest ? task_at(table, latest, ts) : add_task(table, tid, 0);
}

const struct task *trace_task(struct trace *trace, s32 tid, s64 ts)
{
	const struct task *task = trace_find_task(trace, tid, ts);

	if (task)
		return task;
	trace_will_change(trace);
	return find_or_add(&trace->tasks, tid, ts);
}

/* The id of a process is not used again while any of its threads lives. */
static const struct task *find_leader(const struct trace *trace, const struct task *thread)
{
	s32 pid = task_process_id(thread);

	return pid == thread->tid ? thread : trace_find_task(trace, pid, thread->last_ns);
}

const struct task *trace_process(struct trace *trace, const struct task *thread)
{
	const struct task *leader = find_leader(trace, thread);

	if (!leader)
		return trace_task(trace, thread->pid, thread->last_ns);
	while (leader->took_over)
		leader = earlier_task(&trace->tasks, leader->tid, leader->generation - 1);
	return leader;
}

str_id trace_process_name(const struct trace *trace, const struct task *thread)
{
	const struct task *leader = task_process_id(thread) ? find_leader(trace, thread) : NULL;

	if (!leader)
		return 0;
	while (leader->end_ns != S64_MAX) {
		const struct task *next = trace_find_task(trace, leader->tid, leader->end_ns);

		if (!next->took_over)
			break;
		leader = next;
	}
	return leader->process_name ? leader->process_name : leader->name;
}

bool trace_reuses_id(const struct trace *trace, s32 tid)
{
	const struct task *latest = map_get(&trace->tasks.latest, (u32)tid, 0);

	return latest && latest->generation;
}

static bool is_birth(enum task_evidence evidence)
{
	return evidence >= TASK_DECLARED && evidence <= TASK_FIRST_WOKEN;
}

static bool has_ended(const struct task *task)
{
	return task->stage == TASK_EXITING || task->stage == TASK_DEAD;
}

/* The kernel reports one birth in several steps, and any time may pass between them. */
static bool is_own_birth(const struct task *task, const struct event *birth)
{
	if (has_ended(task) && birth->ts >= task->stage_ns)
		return false;
	if (task->first_ns == TIME_UNKNOWN || task->first_ns >= birth->ts - SAME_MOMENT_NS)
		return true;
	if (!is_birth(task->stage))
		return false;
	if (task->stage_ns >= birth->ts - SAME_MOMENT_NS)
		return true;
	return task->stage < birth->task.evidence && birth->task.evidence != TASK_CREATED;
}

/* A thread still runs after its exit, but in the kernel alone, and under the same name. */
static bool outlives_exit(const struct task *task, const struct event *event)
{
	if (event->task.evidence == TASK_EXITING)
		return event->ts > task->stage_ns + SAME_MOMENT_NS;
	if (event->task.evidence != TASK_SEEN || event->ts <= task->stage_ns)
		return false;
	if (event->name && event->task.rank == RANK_KERNEL)
		return task->exit_name && event->name != task->exit_name;
	return true;
}

/* The thread has the leader's id a while before the kernel reports its exec. */
static bool has_taken_over(const struct task_table *table, const struct task *task,
			   const struct event *exec)
{
	struct task *caller = map_get(&table->latest, (u32)exec->task.old_tid, 0);

	if (!task->generation || task->stage > TASK_DECLARED)
		return false;
	return task->stage || !caller ||
	       task->first_ns >= task_at(table, caller, exec->ts)->first_ns;
}

static bool is_about_next_thread(const struct task_table *table, const struct task *task,
				 const struct event *event)
{
	enum task_evidence evidence = event->task.evidence;

	if (is_birth(evidence))
		return !is_own_birth(task, event);
	if (evidence == TASK_TAKES_OVER)
		return !has_taken_over(table, task, event);
	if (task->stage == TASK_DEAD)
		return evidence != TASK_DEAD && event->ts > task->stage_ns + SAME_MOMENT_NS;
	return task->stage == TASK_EXITING && outlives_exit(task, event);
}

static struct task *pass_id_on(struct task_table *table, struct task *task, s64 ts)
{
	if (table->latest_only) {
		*task = unseen_task(task->tid, task->generation + 1);
		return task;
	}
	task->end_ns = task->stage == TASK_DEAD ? min(ts, task->stage_ns + SAME_MOMENT_NS) : ts;
	map_put(&table->earlier, (u32)task->tid, task->generation, task);
	return add_task(table, task->tid, task->generation + 1);
}

static void note_stage(struct task *task, const struct event *event)
{
	enum task_evidence evidence = event->task.evidence;

	if (evidence < TASK_DECLARED || evidence <= task->stage)
		return;
	task->stage = (u8)evidence;
	task->stage_ns = event->ts;
	if (evidence == TASK_EXITING)
		task->exit_name = event->name;
}

/* Whether what has been put down to the task may be another thread's, given this event. */
static bool comes_too_late(const struct task *task, const struct event *event, bool passes_id_on)
{
	enum task_evidence evidence = event->task.evidence;

	if (task->end_ns != S64_MAX)
		return true;
	if (passes_id_on)
		return task->last_ns > event->ts;
	if (evidence == TASK_EXITING || evidence == TASK_DEAD)
		return task->last_ns > event->ts + SAME_MOMENT_NS;
	if (is_birth(evidence))
		return is_birth(task->stage) && task->stage <= evidence &&
		       task->stage_ns > event->ts + SAME_MOMENT_NS;
	return is_birth(task->stage) && event->ts < task->first_ns - SAME_MOMENT_NS;
}

/* The thread that an event with a time is about. */
static struct task *follow_life(struct task_table *table, const struct event *event)
{
	struct task *task = find_or_add(table, event->tid, event->ts);
	bool passes_id_on = task->end_ns == S64_MAX && is_about_next_thread(table, task, event);

	table->misordered |= comes_too_late(task, event, passes_id_on);
	if (passes_id_on)
		task = pass_id_on(table, task, event->ts);
	if (task->first_ns == TIME_UNKNOWN || event->ts < task->first_ns)
		task->first_ns = event->ts;
	task->last_ns = max(task->last_ns, event->ts);
	if (event->task.evidence == TASK_TAKES_OVER && task->generation && !table->latest_only)
		task->took_over = true;
	note_stage(task, event);
	return task;
}

static struct task_facts facts_of(const struct task *task)
{
	return (struct task_facts){ task->name, task->pid, task->name_rank, task->pid_rank };
}

static void set_facts(struct task *task, struct task_facts facts)
{
	task->name = facts.name;
	task->pid = facts.pid;
	task->name_rank = facts.name_rank;
	task->pid_rank = facts.pid_rank;
}

static struct task_facts add_facts(struct task_facts facts, str_id name, s32 pid, u8 rank)
{
	if (name && rank >= facts.name_rank) {
		facts.name = name;
		facts.name_rank = rank;
	}
	if (pid && rank >= facts.pid_rank) {
		facts.pid = pid;
		facts.pid_rank = rank;
	}
	return facts;
}

/* A decoder names a thread only when its id's name changes, so the steps of a life fill in. */
static str_id name_given(const struct task *task, const struct event *event)
{
	if (event->task.evidence <= TASK_DECLARED)
		return event->name;
	return task->generation && task->name_rank < RANK_KERNEL ? event->name : 0;
}

static void apply_task(struct task_table *table, const struct event *event)
{
	enum task_evidence evidence = event->task.evidence;
	struct task *task = task_evidence_has_time(evidence) ?
				    follow_life(table, event) :
				    find_or_add(table, event->tid, S64_MAX);
	str_id name = name_given(task, event);
	s32 pid = event->task.pid;

	set_facts(task, add_facts(facts_of(task), name, pid, event->task.rank));
	if (evidence == TASK_SAVED || evidence == TASK_SAVED_SEEN) {
		task->saved_name = name ?: task->saved_name;
		task->saved_pid = pid ?: task->saved_pid;
	} else {
		task->own = add_facts(task->own, name, pid, event->task.rank);
	}
	if (event->task.process_name)
		find_or_add(table, task_process_id(task), task->last_ns)->process_name =
			event->task.process_name;
}

void trace_apply_task(struct trace *trace, const struct event *event)
{
	trace_will_change(trace);
	apply_task(&trace->tasks, event);
}

static void use_saved_facts(struct task *task)
{
	struct task_facts facts = task->own;

	if (!facts.name)
		facts = add_facts(facts, task->saved_name, 0, RANK_CLAIMED);
	if (!facts.pid || facts.pid_rank < RANK_KERNEL)
		facts = add_facts(facts, 0, task->saved_pid, RANK_KERNEL);
	set_facts(task, facts);
}

static void move_saved_facts(struct task *from, struct task *to)
{
	if (!to->saved_name) {
		to->saved_name = from->saved_name;
		from->saved_name = 0;
	}
	if (!to->saved_pid) {
		to->saved_pid = from->saved_pid;
		from->saved_pid = 0;
	}
}

/*
 * The kernel's saved tables have one entry for an id, that of the last thread before they were
 * read. So an entry is sure to be an earlier thread's only if the next has a different one.
 */
void trace_finish_tasks(struct trace *trace)
{
	struct task_table *table = &trace->tasks;

	if (!table->earlier.count)
		return;
	map_for_each(slot, &table->latest) {
		struct task *latest = slot->value;

		for (u32 i = 0; i < latest->generation; i++) {
			struct task *task = earlier_task(table, latest->tid, i);

			move_saved_facts(task, earlier_task(table, latest->tid, i + 1) ?: latest);
			use_saved_facts(task);
		}
		if (latest->generation)
			use_saved_facts(latest);
	}
}

bool task_ended_before(const struct task *task, s64 ts)
{
	return has_ended(task) && task->stage_ns < ts;
}

void trace_forget_ended_tasks(struct trace *trace, s64 before_ns)
{
	struct map *latest = &trace->tasks.latest, leaders = { 0 };
	VEC(s32) ended = { 0 };

	map_for_each(slot, latest) {
		struct task *task = slot->value;

		if (task_ended_before(task, before_ns))
			vec_push(&ended, task->tid);
		else if (task_process_id(task) != task->tid)
			map_put(&leaders, (u32)task->pid, 0, task);
	}
	vec_for_each(tid, &ended)
		if (!map_get(&leaders, (u32)*tid, 0))
			free(map_remove(latest, (u32)*tid, 0));
	map_release(&leaders, NULL);
	vec_release(&ended);
}

void trace_mark_tasks(struct trace *trace)
{
	map_for_each(slot, &trace->tasks.latest) {
		const struct task *task = slot->value;

		trace_mark_string(trace, task->name);
		trace_mark_string(trace, task->process_name);
		trace_mark_string(trace, task->own.name);
		trace_mark_string(trace, task->saved_name);
		trace_mark_string(trace, task->exit_name);
	}
}

void trace_reset_tasks(struct trace *trace)
{
	map_release(&trace->tasks.latest, free);
	map_release(&trace->tasks.earlier, free);
	trace->tasks.misordered = false;
}

static int send_at(struct sink *sink, struct event event, enum task_evidence evidence, s64 ts)
{
	if (ts != TIME_UNKNOWN) {
		event.ts = ts;
		event.task.evidence = (u8)evidence;
	}
	return sink_put(sink, &event);
}

int task_send(const struct task *task, struct sink *sink)
{
	struct event name = event_of_task(task->tid, task->name, 0, task->name_rank);
	struct event process = event_of_task(task->tid, 0, task->pid, task->pid_rank);
	struct event death = event_of_task(task->tid, 0, 0, RANK_KERNEL);
	int ret = send_at(sink, name, TASK_DECLARED, task->first_ns);

	process.task.process_name = task->process_name;
	ret = ret < 0 ? ret : send_at(sink, process, TASK_DECLARED, task->first_ns);
	if (ret < 0 || task->stage != TASK_DEAD)
		return ret;
	return send_at(sink, death, TASK_DEAD, task->stage_ns);
}

bool tasks_share_process(struct trace *trace, const struct task *a, const struct task *b)
{
	return a == b || (a->pid && b->pid && trace_process(trace, a) == trace_process(trace, b));
}

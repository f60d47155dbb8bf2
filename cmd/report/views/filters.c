// SPDX-License-Identifier: MIT
/*
 * Running time inside filters. Each thread's running time is charged to the
 * filters as they stand, just before anything that changes them.
 *
 * A wait's begin or end changes them for every thread. Those that have done nothing since the
 * last such edge are charged together, and each takes its share when it is next heard of.
 */
#include "analyze/totals.h"
#include "base/alloc.h"
#include "report/filter/dmtracedump.h"
#include "report/view.h"

/* One thread and one filter. */
struct filter_times {
	u32 keys_on, waiting_keys_on;
	s64 inside_ns, waiting_ns, running_while_waiting_ns;
	s64 waits_since_ns; /* the filter's waited_ns when this thread began to wait */
	s64 joined_at_ns; /* the filter's steady_ns when this thread became steady */
};

enum activity_level {
	THREAD_OFF, /* not running */
	THREAD_ACTIVE, /* its state may have changed since the last edge */
	THREAD_STEADY, /* running ever since */
};

struct thread_accounts {
	s64 charged_until_ns;
	s64 running_ns;
	s64 joined_at_ns; /* the view's steady_ns when it became steady */
	enum activity_level level;
	bool has_blocks;
	u32 *depths; /* by key */
	struct filter_times *accounts; /* by filter */
};

struct filter_state {
	u32 waiters;
	s64 waited_ns; /* what all threads ran while any waited */
	s64 steady_ns; /* what each steady thread ran of that */
};

/* The keys that blocks of one name turn on and off. */
typedef VEC(size_t) key_indexes;

struct key_switches {
	bool known;
	key_indexes starts, ends;
	key_indexes inside; /* those in both, which are on for just as long as the block */
};

struct filters {
	struct view_run run;
	struct filter_file file;
	struct filter_state *states; /* by filter */
	VEC(struct thread_accounts) by_thread;
	VEC(struct key_switches) by_name;
	VEC(const struct thread *) active;
	s64 steady_count;
	s64 steady_ns; /* what each steady thread ran, up to edge_ns */
	s64 edge_ns;
};

static const struct column columns[] = {
	{ "filter", "filter", COLUMN_TEXT },
	{ "tid", "tid", COLUMN_ID, 2 },
	{ "thread", "thread", COLUMN_TEXT },
	{ "running_ns", "running", COLUMN_DURATION, 3 },
	{ "inside_ns", "inside", COLUMN_DURATION },
	{ "inside_percent", "share", COLUMN_PERCENT },
	{ "waiting_ns", "waiting", COLUMN_DURATION },
	{ "waiting_percent", "waiting share", COLUMN_PERCENT, 4 },
	{ "running_while_waiting_ns", "ran meanwhile", COLUMN_DURATION },
	{ "running_while_waiting_percent", "share", COLUMN_PERCENT, 1 },
	{ "total_waiting_ns", NULL, COLUMN_DURATION },
	{ 0 },
};

static struct thread_accounts *accounts_of(struct filters *filters, const struct thread *thread)
{
	struct thread_accounts *own = vec_at(&filters->by_thread, thread->index);

	if (!own->accounts) {
		own->charged_until_ns = S64_MIN;
		own->depths = xcalloc(filters->file.keys.count + 1, sizeof(*own->depths));
		own->accounts = xcalloc(filters->file.filters.count, sizeof(*own->accounts));
	}
	return own;
}

static void add_ns(s64 *sum, s64 ns)
{
	*sum = add_saturating(*sum, ns);
}

static bool counts_as_running(const struct filters *filters, enum thread_state state)
{
	return state == STATE_RUNNING || !trace_has(filters->run.trace, EVENT_SWITCH);
}

static void charge(struct filters *filters, const struct thread *thread, enum thread_state state,
		   s64 start_ns, s64 end_ns)
{
	struct thread_accounts *own;
	s64 ns;

	if (!counts_as_running(filters, state))
		return;
	own = accounts_of(filters, thread);
	ns = selection_overlap(filters->run.selection, max(start_ns, own->charged_until_ns),
			       end_ns);
	own->charged_until_ns = max(own->charged_until_ns, end_ns);
	add_ns(&own->running_ns, ns);
	for (size_t i = 0; ns && i < filters->file.filters.count; i++) {
		if (own->accounts[i].keys_on)
			add_ns(&own->accounts[i].inside_ns, ns);
		if (filters->states[i].waiters) {
			add_ns(&own->accounts[i].running_while_waiting_ns, ns);
			add_ns(&filters->states[i].waited_ns, ns);
		}
	}
}

static void become_steady(struct filters *filters, struct thread_accounts *own)
{
	own->level = THREAD_STEADY;
	own->joined_at_ns = filters->steady_ns;
	for (size_t i = 0; i < filters->file.filters.count; i++)
		own->accounts[i].joined_at_ns = filters->states[i].steady_ns;
	filters->steady_count++;
}

static void take_steady_share(struct filters *filters, struct thread_accounts *own)
{
	s64 ns = filters->steady_ns - own->joined_at_ns;

	add_ns(&own->running_ns, ns);
	for (size_t i = 0; i < filters->file.filters.count; i++) {
		struct filter_times *account = &own->accounts[i];

		if (account->keys_on)
			add_ns(&account->inside_ns, ns);
		add_ns(&account->running_while_waiting_ns,
		       filters->states[i].steady_ns - account->joined_at_ns);
	}
	own->charged_until_ns = filters->edge_ns;
	filters->steady_count--;
}

static struct thread_accounts *activate(struct filters *filters, const struct thread *thread)
{
	struct thread_accounts *own = accounts_of(filters, thread);

	if (own->level == THREAD_STEADY)
		take_steady_share(filters, own);
	if (own->level != THREAD_ACTIVE)
		vec_push(&filters->active, thread);
	own->level = THREAD_ACTIVE;
	return own;
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct filters *filters = view_state(self, struct filters);

	activate(filters, interval->thread);
	charge(filters, interval->thread, interval->state, interval->start_ns, interval->end_ns);
}

static void on_state_reset(struct observer *self, const struct thread *thread)
{
	activate(view_state(self, struct filters), thread);
}

static void charge_steady_threads(struct filters *filters, s64 now)
{
	s64 ns = selection_overlap(filters->run.selection, filters->edge_ns, now), all_ns;

	if (__builtin_mul_overflow(ns, filters->steady_count, &all_ns))
		all_ns = S64_MAX;
	filters->steady_ns += ns;
	for (size_t i = 0; i < filters->file.filters.count; i++) {
		if (!filters->states[i].waiters)
			continue;
		filters->states[i].steady_ns += ns;
		add_ns(&filters->states[i].waited_ns, all_ns);
	}
	filters->edge_ns = max(filters->edge_ns, now);
}

/* Returns whether it stays active: at the very end of an interval, its state may change unseen. */
static bool charge_active_thread(struct filters *filters, const struct thread *thread, s64 now)
{
	struct thread_accounts *own = accounts_of(filters, thread);

	charge(filters, thread, thread->state, thread->accounted_ns, now);
	if (thread->accounted_ns >= now)
		return true;
	if (!counts_as_running(filters, thread->state))
		own->level = THREAD_OFF;
	else if (own->charged_until_ns == filters->edge_ns)
		become_steady(filters, own);
	return own->level == THREAD_ACTIVE;
}

/* A thread's interval ends at its own edges, but those of the others are still open. */
static void charge_all_threads(struct filters *filters)
{
	const struct model *model = filters->run.observer.model;
	size_t kept = 0;

	charge_steady_threads(filters, model_now(model));
	vec_for_each(thread, &filters->active)
		if (charge_active_thread(filters, *thread, model_now(model)))
			filters->active.items[kept++] = *thread;
	filters->active.count = kept;
}

static void begin_waiting(struct filters *filters, size_t filter, struct filter_times *account)
{
	charge_all_threads(filters);
	filters->states[filter].waiters++;
	account->waits_since_ns = filters->states[filter].waited_ns;
}

static void end_waiting(struct filters *filters, size_t filter, struct filter_times *account)
{
	charge_all_threads(filters);
	filters->states[filter].waiters--;
	add_ns(&account->waiting_ns, filters->states[filter].waited_ns - account->waits_since_ns);
}

static const struct key_switches *triggers_of(struct filters *filters, str_id name)
{
	struct key_switches *triggers = vec_at(&filters->by_name, name);
	struct text text = trace_text(filters->run.trace, name);

	for (size_t i = 0; !triggers->known && i < filters->file.keys.count; i++) {
		bool starts = filter_pattern_matches(&filters->file.keys.items[i].start, text);
		bool ends = filter_pattern_matches(&filters->file.keys.items[i].end, text);

		if (starts)
			vec_push(&triggers->starts, i);
		if (ends)
			vec_push(&triggers->ends, i);
		if (starts && ends)
			vec_push(&triggers->inside, i);
	}
	triggers->known = true;
	return triggers;
}

static void turn_on(struct filters *filters, const struct thread *thread, const key_indexes *keys)
{
	accounts_of(filters, thread)->has_blocks = true;
	vec_for_each(index, keys) {
		const struct filter_key *key = &filters->file.keys.items[*index];
		struct thread_accounts *own = activate(filters, thread);
		struct filter_times *account = &own->accounts[key->filter];

		if (own->depths[*index]++)
			continue;
		account->keys_on++;
		if (key->waits && !account->waiting_keys_on++)
			begin_waiting(filters, key->filter, account);
	}
}

static void turn_off(struct filters *filters, const struct thread *thread, const key_indexes *keys)
{
	vec_for_each(index, keys) {
		const struct filter_key *key = &filters->file.keys.items[*index];
		struct thread_accounts *own = activate(filters, thread);
		struct filter_times *account = &own->accounts[key->filter];

		if (!own->depths[*index] || --own->depths[*index])
			continue;
		account->keys_on--;
		if (key->waits && !--account->waiting_keys_on)
			end_waiting(filters, key->filter, account);
	}
}

static void on_span_begin(struct observer *self, const struct span *span)
{
	struct filters *filters = view_state(self, struct filters);

	if (!(span->flags & SPAN_OVERLAPS))
		turn_on(filters, span->thread, &triggers_of(filters, span->name)->starts);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct filters *filters = view_state(self, struct filters);
	bool is_suspended = span->fiber && span->fiber != span->end_thread->fiber;

	if (!(span->flags & SPAN_OVERLAPS) && !is_suspended)
		turn_off(filters, span->end_thread, &triggers_of(filters, span->name)->ends);
}

static void on_fiber_switch(struct observer *self, const struct fiber_switch *change)
{
	struct filters *filters = view_state(self, struct filters);
	const struct span *span;

	for (span = change->former; span && span->fiber; span = span->parent)
		turn_off(filters, change->thread, &triggers_of(filters, span->name)->inside);
	for (span = change->thread->top; span && span->fiber; span = span->parent)
		turn_on(filters, change->thread, &triggers_of(filters, span->name)->inside);
}

static int filters_start(struct view_run *run)
{
	struct filters *filters = container_of(run, struct filters, run);
	int ret;

	if (!run->options->filters_path)
		return error_set(run->err, ERROR_MISUSE, "the filters view needs --filters FILE");
	filters->edge_ns = -LIMIT_TIME_NS;
	ret = filter_file_read(&filters->file, run->options->filters_path, run->err);
	if (ret == 0)
		filters->states = xcalloc(filters->file.filters.count, sizeof(*filters->states));
	return ret;
}

static void add_row(struct filters *filters, size_t index, const struct thread *thread)
{
	const struct filter *filter = &filters->file.filters.items[index];
	const struct thread_accounts *own = activate(filters, thread);
	const struct filter_times *account = &own->accounts[index];
	s64 waited_ns = filters->states[index].waited_ns;
	s64 waiting_ns =
		add_saturating(account->waiting_ns,
			       account->waiting_keys_on ? waited_ns - account->waits_since_ns : 0);
	struct cell cells[] = {
		cell_text(filter->name),
		cell_int(thread->tid),
		cell_name(filters->run.trace, thread->task->name),
		cell_int(own->running_ns),
		cell_int(account->inside_ns),
		cell_percent(account->inside_ns, own->running_ns),
		cell_int_if(filter->waits, waiting_ns),
		cell_percent(waiting_ns, waited_ns),
		cell_int_if(filter->waits, account->running_while_waiting_ns),
		cell_percent(account->running_while_waiting_ns, waited_ns),
		cell_int_if(filter->waits, waited_ns),
	};

	if (own->has_blocks || account->running_while_waiting_ns)
		table_row(filters->run.table, cells);
}

static int filters_finish(struct view_run *run)
{
	struct filters *filters = container_of(run, struct filters, run);
	const struct model *model = run->observer.model;

	for (size_t index = 0; index < filters->file.filters.count; index++) {
		if (!selection_has_name(run->selection, filters->file.filters.items[index].name))
			continue;
		for (size_t i = 0; i < model_thread_count(model); i++) {
			const struct thread *thread = model_thread_at(model, i);

			if (selection_has_thread(run->selection, thread))
				add_row(filters, index, thread);
		}
	}
	if (!trace_has(run->trace, EVENT_SWITCH))
		table_note(
			run->table,
			"the capture has no scheduler events, so every thread is taken to be running all the time");
	return 0;
}

static void filters_release(struct view_run *run)
{
	struct filters *filters = container_of(run, struct filters, run);

	vec_for_each(own, &filters->by_thread) {
		free(own->depths);
		free(own->accounts);
	}
	vec_for_each(triggers, &filters->by_name) {
		vec_release(&triggers->starts);
		vec_release(&triggers->ends);
		vec_release(&triggers->inside);
	}
	vec_release(&filters->by_thread);
	vec_release(&filters->by_name);
	vec_release(&filters->active);
	free(filters->states);
	filter_file_release(&filters->file);
}

static const struct view filters_view = {
	.name = "filters",
	.summary = "running time inside each filter of --filters, and who ran during waits",
	.columns = columns,
	.order = "filter,inside_ns,running_while_waiting_ns,tid",
	.state_size = sizeof(struct filters),
	.observer = { .span_begin = on_span_begin,
		      .span_end = on_span_end,
		      .fiber_switch = on_fiber_switch,
		      .interval = on_interval,
		      .state_reset = on_state_reset },
	.empty = "the capture has no blocks",
	.start = filters_start,
	.finish = filters_finish,
	.release = filters_release,
};
REGISTER(views, filters_view);

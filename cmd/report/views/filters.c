// SPDX-License-Identifier: MIT
/*
 * Running time inside filters. Each thread's running time is charged to the
 * filters as they stand, just before anything that changes them.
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
};

struct thread_accounts {
	s64 charged_until_ns;
	s64 running_ns;
	bool has_blocks;
	u32 *depths; /* by key */
	struct filter_times *accounts; /* by filter */
};

struct filter_state {
	u32 waiters;
	s64 waited_ns; /* what all threads ran while any waited */
};

/* The keys that blocks of one name turn on and off. */
struct key_switches {
	bool known;
	VEC(size_t) starts, ends;
};

struct filters {
	struct view_run run;
	struct filter_file file;
	struct filter_state *states; /* by filter */
	VEC(struct thread_accounts) by_thread;
	VEC(struct key_switches) by_name;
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

static void charge(struct filters *filters, const struct thread *thread, enum thread_state state,
		   s64 start_ns, s64 end_ns)
{
	struct thread_accounts *own;
	s64 ns;

	if (state != STATE_RUNNING && trace_has(filters->run.trace, EVENT_SWITCH))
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

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	charge(view_state(self, struct filters), interval->thread, interval->state,
	       interval->start_ns, interval->end_ns);
}

/* A thread's interval ends at its own edges, but those of the others are still open. */
static void charge_all_threads(struct filters *filters)
{
	const struct model *model = filters->run.observer.model;

	for (size_t i = 0; i < model_thread_count(model); i++) {
		const struct thread *thread = model_thread_at(model, i);

		charge(filters, thread, thread->state, thread->accounted_ns, model_now(model));
	}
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
		if (filter_pattern_matches(&filters->file.keys.items[i].start, text))
			vec_push(&triggers->starts, i);
		if (filter_pattern_matches(&filters->file.keys.items[i].end, text))
			vec_push(&triggers->ends, i);
	}
	triggers->known = true;
	return triggers;
}

static void on_span_begin(struct observer *self, const struct span *span)
{
	struct filters *filters = view_state(self, struct filters);
	const struct key_switches *triggers = triggers_of(filters, span->name);

	if (span->flags & SPAN_OVERLAPS)
		return;
	accounts_of(filters, span->thread)->has_blocks = true;
	vec_for_each(index, &triggers->starts) {
		const struct filter_key *key = &filters->file.keys.items[*index];
		struct thread_accounts *own = accounts_of(filters, span->thread);
		struct filter_times *account = &own->accounts[key->filter];

		if (own->depths[*index]++)
			continue;
		account->keys_on++;
		if (key->waits && !account->waiting_keys_on++)
			begin_waiting(filters, key->filter, account);
	}
}

static void on_span_end(struct observer *self, const struct span *span)
{
	struct filters *filters = view_state(self, struct filters);
	const struct key_switches *triggers = triggers_of(filters, span->name);

	if (span->flags & SPAN_OVERLAPS)
		return;
	vec_for_each(index, &triggers->ends) {
		const struct filter_key *key = &filters->file.keys.items[*index];
		struct thread_accounts *own = accounts_of(filters, span->thread);
		struct filter_times *account = &own->accounts[key->filter];

		if (!own->depths[*index] || --own->depths[*index])
			continue;
		account->keys_on--;
		if (key->waits && !--account->waiting_keys_on)
			end_waiting(filters, key->filter, account);
	}
}

static int filters_start(struct view_run *run)
{
	struct filters *filters = container_of(run, struct filters, run);
	int ret;

	if (!run->options->filters_path)
		return error_set(run->err, ERROR_MISUSE, "the filters view needs --filters FILE");
	ret = filter_file_read(&filters->file, run->options->filters_path, run->err);
	if (ret == 0)
		filters->states = xcalloc(filters->file.filters.count, sizeof(*filters->states));
	return ret;
}

static void add_row(struct filters *filters, size_t index, const struct thread *thread)
{
	const struct filter *filter = &filters->file.filters.items[index];
	const struct thread_accounts *own = accounts_of(filters, thread);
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
	}
	vec_release(&filters->by_thread);
	vec_release(&filters->by_name);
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
		      .interval = on_interval },
	.empty = "the capture has no blocks",
	.start = filters_start,
	.finish = filters_finish,
	.release = filters_release,
};
REGISTER(views, filters_view);

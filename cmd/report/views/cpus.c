// SPDX-License-Identifier: MIT
#include "analyze/stats/distribution.h"
#include "report/table/cells.h"
#include "report/view.h"

struct cpu_use {
	s64 seen_ns; /* between two switches, whoever ran */
	s64 busy_ns, idle_ns;
	bool is_partial; /* then its idle time is unknown */
	u64 switches;
	struct distribution latencies;
	const struct thread *busiest;
	s64 busiest_ns;
};

struct cpus {
	struct view_run run;
	VEC(struct cpu_use) by_cpu;
	struct map thread_ns; /* s64 by CPU and thread index */
	size_t latencies_kept;
};

static const struct column columns[] = {
	{ "cpu", "CPU", COLUMN_ID },
	{ "busy_ns", "busy", COLUMN_DURATION },
	{ "busy_percent", "use", COLUMN_PERCENT },
	{ "idle_ns", "idle", COLUMN_DURATION, 5 },
	{ "unknown_ns", "unknown", COLUMN_DURATION, 6 },
	{ "switches", "switches", COLUMN_COUNT, 4 },
	{ "wakeups", "wake-ups", COLUMN_COUNT, 2 },
	{ "latency_p50_ns", "latency p50", COLUMN_DURATION },
	{ "latency_p99_ns", "p99", COLUMN_DURATION, 1 },
	P999_COLUMNS("latency_p999_ns", 5),
	{ "latency_max_ns", "max", COLUMN_DURATION },
	{ "busiest_thread", "busiest thread", COLUMN_TEXT, 3 },
	{ 0 },
};

static bool is_selected(const struct view_run *run, const struct thread *thread)
{
	return selection_has_thread(run->selection, thread) &&
	       selection_has_name(run->selection, trace_text(run->trace, thread->task->name));
}

static void add_busy_time(struct cpus *cpus, struct cpu_use *use, const struct cpu_slice *slice,
			  s64 ns)
{
	s64 *thread_ns = map_get_or_new(&cpus->thread_ns, (u64)slice->cpu, slice->thread->index,
					sizeof(s64));

	use->busy_ns += ns;
	use->switches++;
	*thread_ns += ns;
	if (*thread_ns > use->busiest_ns) {
		use->busiest = slice->thread;
		use->busiest_ns = *thread_ns;
	}
	use->latencies.kept_by_all = &cpus->latencies_kept;
	if (slice->wake_latency_ns != TIME_UNKNOWN &&
	    selection_has_time(cpus->run.selection, slice->start_ns))
		distribution_add(&use->latencies, slice->wake_latency_ns);
}

static void on_cpu_slice(struct observer *self, const struct cpu_slice *slice)
{
	struct cpus *cpus = view_state(self, struct cpus);
	const struct selection *selection = cpus->run.selection;
	s64 ns = selection_overlap(selection, slice->start_ns, slice->end_ns);
	struct cpu_use *use = vec_at(&cpus->by_cpu, (size_t)slice->cpu);

	if (!selection_touches(selection, slice->start_ns, slice->end_ns))
		return;
	use->is_partial |= slice->is_partial;
	if (slice->is_partial && !slice->thread)
		return;
	use->seen_ns += ns;
	if (!slice->thread)
		use->idle_ns += ns;
	else if (is_selected(&cpus->run, slice->thread))
		add_busy_time(cpus, use, slice, ns);
}

static void add_row(struct view_run *run, size_t cpu, struct cpu_use *use)
{
	struct cell cells[] = {
		cell_int((s64)cpu),
		cell_int(use->busy_ns),
		use->is_partial ? CELL_UNKNOWN : cell_percent(use->busy_ns, use->seen_ns),
		cell_int_if(!use->is_partial, use->idle_ns),
		cell_int(max(selection_length(run->selection) - use->seen_ns, 0)),
		cell_int((s64)use->switches),
		cell_int_if(trace_has(run->trace, EVENT_WAKE), (s64)use->latencies.count),
		cell_int(distribution_percentile(&use->latencies, 50)),
		cell_int(distribution_percentile(&use->latencies, 99)),
		P999_CELLS(&use->latencies),
		cell_int(distribution_percentile(&use->latencies, 100)),
		cell_name(run->trace, use->busiest ? use->busiest->task->name : 0),
	};

	table_row(run->table, cells);
}

static int cpus_finish(struct view_run *run)
{
	struct cpus *cpus = container_of(run, struct cpus, run);

	for (size_t cpu = 0; cpu < cpus->by_cpu.count; cpu++) {
		if (cpus->by_cpu.items[cpu].seen_ns)
			add_row(run, cpu, &cpus->by_cpu.items[cpu]);
	}
	return 0;
}

static void cpus_release(struct view_run *run)
{
	struct cpus *cpus = container_of(run, struct cpus, run);

	vec_for_each(use, &cpus->by_cpu)
		distribution_release(&use->latencies);
	vec_release(&cpus->by_cpu);
	map_release(&cpus->thread_ns, free);
}

static bool has_switches(const struct trace *trace)
{
	return trace_has(trace, EVENT_SWITCH);
}

static const struct view cpus_view = {
	.name = "cpus",
	.summary = "each CPU's use, and how long woken threads waited for it",
	.columns = columns,
	.state_size = sizeof(struct cpus),
	.observer = { .cpu_slice = on_cpu_slice },
	.has_data = has_switches,
	.empty = "the capture has no scheduler events",
	.finish = cpus_finish,
	.release = cpus_release,
};
REGISTER(views, cpus_view);

// SPDX-License-Identifier: MIT
/*
 * Perfetto takes the CPUs' events one CPU after another. So where its buffer overflows, or the
 * file is cut, some CPUs have events for a time that others lack.
 */
#include "read/perfetto/losses.h"

#include "base/alloc.h"
#include "read/perfetto/packets.h"

#define UNCOUNTED (-1)
#define LEFT_OUT 0 /* recorded, but not in this file */

struct cpu_coverage {
	bool has_bundles, has_events, has_gap;
	bool starts_late;
	s64 start_ns,
		end_ns; /* it has every event between these, but for the gaps that were sent */
	u64 damaged; /* packets of the file, up to its last bundle */
};

struct losses {
	VEC(struct cpu_coverage) cpus;
	s64 first_kernel_ns, last_kernel_ns;
	s64 last_track_ns; /* or TIME_UNKNOWN */
};

struct losses *losses_new(void)
{
	struct losses *losses = xnew(struct losses);

	losses->first_kernel_ns = S64_MAX;
	losses->last_kernel_ns = losses->last_track_ns = TIME_UNKNOWN;
	return losses;
}

void losses_free(struct losses *losses)
{
	if (losses)
		vec_release(&losses->cpus);
	free(losses);
}

static int send_gap(struct pftrace_pass *pass, s32 cpu, s32 tid, s64 from_ns, s64 until_ns,
		    s64 count)
{
	struct event lost = { .ts = min(from_ns, until_ns),
			      .kind = EVENT_LOST,
			      .cpu = cpu,
			      .tid = tid,
			      .lost = { count, until_ns } };

	return time_within_limit(from_ns) && time_within_limit(until_ns) ?
		       pftrace_send(pass, &lost) :
		       0;
}

/* Perfetto says this of a sequence's first packet too. Nothing says which CPUs lack bundles. */
void losses_note_dropped(struct pftrace_pass *pass)
{
	struct packet_sequence *sequence = pass->sequence;

	sequence->has_gap |= sequence->has_track_events;
	vec_for_each(cpu, &pass->losses->cpus)
		cpu->has_gap |= sequence->has_ftrace && cpu->has_events;
}

void losses_note_skipped(struct pftrace_pass *pass)
{
	pass->sequence->has_gap |= pass->packet->track_event != NULL;
}

/* Only since version 47 does a bundle say whether it had one before it. */
static void start_cpu(struct pftrace_pass *pass, struct cpu_coverage *cpu, s64 previous_end_ns)
{
	const Pb__FtraceBundle *bundle = pass->packet->ftrace_events;

	cpu->has_bundles = true;
	cpu->start_ns = bundle->previous_bundle_end && !cpu->has_gap ? previous_end_ns : S64_MAX;
	cpu->starts_late = bundle->has_previous_bundle_end ? bundle->previous_bundle_end :
							     pass->file->lacks_start;
}

bool losses_start_bundle(struct pftrace_pass *pass, bool has_gap, s64 previous_end_ns)
{
	struct cpu_coverage *cpu = vec_at(&pass->losses->cpus, pass->packet->ftrace_events->cpu);
	u64 damaged = packets_damaged(pass->packets);

	/* A damaged packet may have been a bundle of this CPU. */
	cpu->has_gap |= has_gap || (cpu->has_events && cpu->damaged != damaged);
	cpu->damaged = damaged;
	if (!cpu->has_bundles)
		start_cpu(pass, cpu, previous_end_ns);
	return cpu->has_gap;
}

int losses_before_kernel_event(struct pftrace_pass *pass, s32 number, s64 ts)
{
	struct losses *losses = pass->losses;
	struct cpu_coverage *cpu = &losses->cpus.items[number];
	int ret = 0;

	if (!cpu->has_events) {
		cpu->starts_late |= cpu->has_gap;
		cpu->start_ns = min(cpu->start_ns, ts);
		losses->first_kernel_ns = min(losses->first_kernel_ns, ts);
	} else if (cpu->has_gap) {
		ret = send_gap(pass, number, NO_TID, cpu->end_ns, ts, UNCOUNTED);
	}
	cpu->has_events = true;
	cpu->has_gap = false;
	cpu->end_ns = ts;
	losses->last_kernel_ns = max(losses->last_kernel_ns, ts);
	return ret;
}

int losses_before_track_event(struct pftrace_pass *pass, s32 tid)
{
	struct packet_sequence *sequence = pass->sequence;
	s64 from_ns = sequence->has_track_events ? sequence->last_ns : pass->ts;
	bool has_gap = sequence->has_gap;

	sequence->has_gap = false;
	sequence->has_track_events = true;
	sequence->last_ns = pass->ts;
	pass->losses->last_track_ns = max(pass->losses->last_track_ns, pass->ts);
	return has_gap ? send_gap(pass, NO_CPU, tid, from_ns, pass->ts, UNCOUNTED) : 0;
}

static int finish_cpu(struct pftrace_pass *pass, s32 number)
{
	const struct losses *losses = pass->losses;
	const struct cpu_coverage *cpu = &losses->cpus.items[number];
	bool lost_end = cpu->has_gap || pass->file->lacks_end;
	bool is_cut =
		packets_end_early(pass->packets) || cpu->damaged != packets_damaged(pass->packets);
	int ret = 0;

	/* It starts before the first event, which it would otherwise follow and undo. */
	if (cpu->starts_late)
		ret = send_gap(pass, number, NO_TID, add_saturating(losses->first_kernel_ns, -1),
			       max(cpu->start_ns, losses->first_kernel_ns), UNCOUNTED);
	if (!ret && (lost_end || (is_cut && cpu->end_ns < losses->last_kernel_ns)))
		ret = send_gap(pass, number, NO_TID, cpu->end_ns, losses->last_kernel_ns,
			       lost_end ? UNCOUNTED : LEFT_OUT);
	return ret;
}

static bool lacks_track_events(const struct pftrace_pass *pass)
{
	map_for_each(slot, &pass->sequences) {
		const struct packet_sequence *sequence = slot->value;

		if (sequence->has_gap)
			return true;
	}
	return !pass->file->has_ftrace && (pass->file->lacks_start || pass->file->lacks_end);
}

static void warn_of_overflow(struct pftrace_pass *pass, const char *effect)
{
	trace_warn(pass->trace, "%s: Perfetto's buffer was full, so the %s; raise its size_kb",
		   pass->source->input->name, effect);
}

int losses_finish(struct pftrace_pass *pass)
{
	const struct losses *losses = pass->losses;
	s64 last_ns = max(losses->last_track_ns, losses->last_kernel_ns);
	int ret = 0;

	if (pass->file->lacks_start)
		warn_of_overflow(pass, "oldest events were overwritten");
	if (pass->file->lacks_end)
		warn_of_overflow(pass, "newest events were discarded");
	for (size_t cpu = 0; cpu < losses->cpus.count && !ret; cpu++)
		ret = losses->cpus.items[cpu].has_events ? finish_cpu(pass, (s32)cpu) : 0;
	if (!ret && lacks_track_events(pass))
		ret = send_gap(pass, NO_CPU, NO_TID, last_ns, last_ns, UNCOUNTED);
	return ret;
}

// SPDX-License-Identifier: MIT
/*
 * A bundle is a run of one CPU's kernel events. Its switches and wake-ups may be apart from the
 * rest, in a compact form that leaves out the thread that was running.
 */
#include "base/alloc.h"
#include "format/ftrace_text.h"
#include "read/perfetto/losses.h"
#include "read/perfetto/tracepoints.h"

typedef Pb__FtraceBundle__CompactSched pb_compact;

enum { SWITCH_NEXT_COMM_FIELD = 5, SWITCH_NEXT_PID_FIELD, SWITCH_NEXT_PRIO_FIELD };
enum { RENAME_PID_FIELD = 1, RENAME_NEW_COMM_FIELD = 3 };
enum { FREQUENCY_GPU_FIELD = 1, FREQUENCY_KHZ_FIELD };

/* What a CPU's last switch said. */
struct bundle_cpu {
	bool knows_thread;
	s32 tid, prio;
	char comm[FTRACE_COMM_BYTES];
};

struct ftrace_bundles {
	VEC(struct bundle_cpu) cpus;
	bool has_flags, has_wakes;
};

/* The state of reading one. */
struct bundle {
	struct pftrace_pass *pass;
	const Pb__FtraceBundle *fields;
	const pb_compact *compact;
	struct bundle_cpu *cpu;
	u32 clock_id;
	u64 clock_offset;
	struct kernel_context context;
};

void bundles_free(struct ftrace_bundles *bundles)
{
	if (bundles)
		vec_release(&bundles->cpus);
	free(bundles);
}

void bundles_finish(struct pftrace_pass *pass)
{
	const struct ftrace_bundles *bundles = pass->bundles;

	/* Our own export gives the flags only where they are set. */
	if (bundles && bundles->has_wakes && !bundles->has_flags && !pass->file->is_own_export)
		trace_set_meta(pass->trace, META_NO_IRQ_FLAGS, text_of("yes"));
}

/* A bundle whose clock no snapshot relates to the trace's keeps its times. */
static s64 time_of(const struct bundle *bundle, u64 time)
{
	s64 ts = (s64)(time + bundle->clock_offset);

	shared_clocks_convert(&bundle->pass->file->clocks, bundle->clock_id, (u64)ts, &ts);
	return ts;
}

/* Moves on to the next event, after the gap before it if there is one. */
static int advance(struct bundle *bundle, u64 time, s32 tid, u32 flags)
{
	struct kernel_context *context = &bundle->context;

	context->tid = tid;
	context->common_flags = (u8)flags;
	context->ts = time_of(bundle, time);
	return losses_before_kernel_event(bundle->pass, context->cpu, context->ts);
}

static void set_comm(struct bundle_cpu *cpu, struct text comm)
{
	size_t len = min(comm.len, sizeof(cpu->comm) - 1);

	if (len)
		memcpy(cpu->comm, comm.ptr, len);
	cpu->comm[len] = '\0';
}

static struct text compact_comm(const pb_compact *compact, u32 index)
{
	return index < compact->n_comms ? wire_text(compact->comms[index]) : TEXT_NONE;
}

/* Before a CPU's first switch nothing says who ran there, so like Perfetto we only count an event. */
static int send_compact(struct bundle *bundle, enum tracepoint_number number,
			const struct named_value *values, size_t count)
{
	if (bundle->cpu->knows_thread)
		return tracepoint_send(bundle->pass, &bundle->context, number, values, count);
	pftrace_count(bundle->pass, known_tracepoint(number)->name, 0);
	return 0;
}

static int put_compact_switch(struct bundle *bundle, u64 time, size_t i)
{
	const pb_compact *compact = bundle->compact;
	struct bundle_cpu *cpu = bundle->cpu;
	struct text next_comm = compact_comm(compact, compact->switch_next_comm[i]);
	const struct named_value values[] = {
		{ "prev_comm", .text = text_of(cpu->comm) },
		{ "prev_pid", cpu->tid },
		{ "prev_prio", cpu->prio },
		{ "prev_state", compact->switch_prev_state[i] },
		{ "next_comm", .text = next_comm },
		{ "next_pid", compact->switch_next_pid[i] },
		{ "next_prio", compact->switch_next_prio[i] },
	};
	int ret = advance(bundle, time, cpu->tid, 0) ?:
			  send_compact(bundle, TP_SCHED_SWITCH, values, ARRAY_SIZE(values));

	cpu->knows_thread = true;
	cpu->tid = compact->switch_next_pid[i];
	cpu->prio = compact->switch_next_prio[i];
	set_comm(cpu, next_comm);
	return ret;
}

static int put_compact_waking(struct bundle *bundle, u64 time, size_t i)
{
	const pb_compact *compact = bundle->compact;
	bool has_flags = i < compact->n_waking_common_flags;
	const struct named_value values[] = {
		{ "comm", .text = compact_comm(compact, compact->waking_comm[i]) },
		{ "pid", compact->waking_pid[i] },
		{ "prio", compact->waking_prio[i] },
		{ "target_cpu", compact->waking_target_cpu[i] },
	};

	bundle->pass->bundles->has_wakes = true;
	bundle->pass->bundles->has_flags |= has_flags;
	return advance(bundle, time, bundle->cpu->tid, has_flags ? compact->waking_common_flags[i] : 0) ?:
		       send_compact(bundle, TP_SCHED_WAKING, values, ARRAY_SIZE(values));
}

static struct wire_field find_field(struct text message, u64 number)
{
	struct cursor cursor = cursor_of(message.ptr, message.len);
	struct wire_field field;

	while (wire_next(&cursor, &field)) {
		if (field.number == number)
			return field;
	}
	return (struct wire_field){ 0 };
}

static void follow_switch(struct bundle_cpu *cpu, struct text message)
{
	cpu->knows_thread = true;
	cpu->tid = (s32)find_field(message, SWITCH_NEXT_PID_FIELD).value;
	cpu->prio = (s32)find_field(message, SWITCH_NEXT_PRIO_FIELD).value;
	set_comm(cpu, find_field(message, SWITCH_NEXT_COMM_FIELD).bytes);
}

/* The next compact switch gives a thread the name that it had when it came, unless we follow this. */
static void follow_rename(struct bundle *bundle, struct text message)
{
	struct wire_field pid = find_field(message, RENAME_PID_FIELD);

	if ((pid.number ? (s32)pid.value : bundle->context.tid) == bundle->cpu->tid)
		set_comm(bundle->cpu, find_field(message, RENAME_NEW_COMM_FIELD).bytes);
}

static int put_gpu_frequency(struct bundle *bundle, struct text message)
{
	struct pftrace_pass *pass = bundle->pass;
	struct event counter = pftrace_event(pass, EVENT_COUNTER, NO_TID);

	pass->text.len = 0;
	buf_printf(&pass->text, "GPU %u frequency (kHz)",
		   (u32)find_field(message, FREQUENCY_GPU_FIELD).value);
	counter.ts = bundle->context.ts;
	counter.name = trace_intern(pass->trace, buf_text(&pass->text));
	counter.counter.value = (u32)find_field(message, FREQUENCY_KHZ_FIELD).value;
	return pftrace_send(pass, &counter);
}

static int put_message(struct bundle *bundle, u32 number, struct text message)
{
	int ret = tracepoint_send_message(bundle->pass, &bundle->context, number, message);

	if (number == TP_SCHED_SWITCH)
		follow_switch(bundle->cpu, message);
	else if (number == TP_TASK_RENAME)
		follow_rename(bundle, message);
	else if (number == TP_SCHED_WAKING)
		bundle->pass->bundles->has_wakes = true;
	else if (number == TP_GPU_FREQUENCY && !ret)
		ret = put_gpu_frequency(bundle, message);
	return ret;
}

static int put_event(struct bundle *bundle, const Pb__FtraceBundle__Event *event)
{
	if (!event->has_timestamp)
		return pftrace_skip(bundle->pass, PROBLEM_NO_TIME);
	bundle->pass->bundles->has_flags |= event->has_common_flags;
	for (unsigned int i = 0; i < event->base.n_unknown_fields; i++) {
		const ProtobufCMessageUnknownField *field = &event->base.unknown_fields[i];
		struct cursor bytes = cursor_of(field->data, field->len);
		u64 length = cursor_varint(&bytes);

		if (field->wire_type == WIRE_BYTES)
			return advance(bundle, event->timestamp, max((s32)event->pid, NO_TID), event->common_flags) ?:
				       put_message(bundle, field->tag, cursor_text(&bytes, length));
	}
	return 0;
}

static bool compact_is_whole(const pb_compact *compact)
{
	size_t switches = compact->n_switch_timestamp, wakings = compact->n_waking_timestamp;

	return compact->n_switch_prev_state == switches && compact->n_switch_next_pid == switches &&
	       compact->n_switch_next_prio == switches && compact->n_switch_next_comm == switches &&
	       compact->n_waking_pid == wakings && compact->n_waking_target_cpu == wakings &&
	       compact->n_waking_prio == wakings && compact->n_waking_comm == wakings;
}

/* One of the three lists of a bundle, and where we are in it. */
struct bundle_list {
	size_t count, next;
	u64 time; /* of the next */
};

static bool comes_first(const struct bundle_list *list, const struct bundle_list *other)
{
	return list->next < list->count &&
	       (other->next == other->count || list->time <= other->time);
}

static struct bundle_list list_of_deltas(const uint64_t *deltas, size_t count)
{
	return (struct bundle_list){ count, 0, count ? deltas[0] : 0 };
}

static void step_by_delta(struct bundle_list *list, const uint64_t *deltas)
{
	if (++list->next < list->count)
		list->time += deltas[list->next];
}

/* In time order, since a compact event is the doing of the thread of the switch before it. */
static int merge_lists(struct bundle *bundle)
{
	const pb_compact *compact = bundle->compact;
	struct bundle_list switches =
		list_of_deltas(compact->switch_timestamp, compact->n_switch_timestamp);
	struct bundle_list wakings =
		list_of_deltas(compact->waking_timestamp, compact->n_waking_timestamp);
	struct bundle_list events = { bundle->fields->n_events };
	int ret = 0;

	while (!ret) {
		if (events.next < events.count)
			events.time = bundle->fields->events[events.next]->timestamp;
		if (comes_first(&switches, &wakings) && comes_first(&switches, &events)) {
			ret = put_compact_switch(bundle, switches.time, switches.next);
			step_by_delta(&switches, compact->switch_timestamp);
		} else if (comes_first(&wakings, &events)) {
			ret = put_compact_waking(bundle, wakings.time, wakings.next);
			step_by_delta(&wakings, compact->waking_timestamp);
		} else if (events.next < events.count) {
			ret = put_event(bundle, bundle->fields->events[events.next++]);
		} else {
			break;
		}
	}
	return ret;
}

/* A bundle on a clock that only ftrace has comes with one reading of both. */
static void choose_clock(struct bundle *bundle)
{
	const Pb__FtraceBundle *fields = bundle->fields;

	bundle->clock_id = BUILTIN_BOOTTIME;
	if (fields->clock == PB__FTRACE_BUNDLE__CLOCK__CLOCK_MONO_RAW)
		bundle->clock_id = BUILTIN_MONOTONIC_RAW;
	else if (fields->has_ftrace_timestamp && fields->has_boot_timestamp)
		bundle->clock_offset = (u64)fields->boot_timestamp - (u64)fields->ftrace_timestamp;
}

int pftrace_ftrace_events(struct pftrace_pass *pass)
{
	static const pb_compact no_compact;
	const Pb__FtraceBundle *fields = pass->packet->ftrace_events;
	struct bundle bundle = { pass, fields, fields->compact_sched ?: &no_compact,
				 .context.cpu = (s32)fields->cpu };
	bool has_gap = fields->lost_events;

	if (fields->cpu >= LIMIT_CPUS)
		return error_set(pass->source->err, -E2BIG, "CPU %u is past the limit of %d CPUs",
				 fields->cpu, LIMIT_CPUS);
	pass->bundles = pass->bundles ?: xnew(struct ftrace_bundles);
	pass->sequence->has_ftrace = true;
	bundle.cpu = vec_at(&pass->bundles->cpus, fields->cpu);
	choose_clock(&bundle);
	if (!compact_is_whole(bundle.compact)) {
		pftrace_skip(pass, PROBLEM_MALFORMED);
		bundle.compact = &no_compact;
		has_gap = true;
	}
	if (losses_start_bundle(pass, has_gap, time_of(&bundle, fields->previous_bundle_end)))
		bundle.cpu->knows_thread = false;
	for (size_t i = 0; i < fields->n_descriptors; i++)
		tracepoint_describe(pass->file, fields->descriptors[i]);
	return merge_lists(&bundle);
}

// SPDX-License-Identifier: MIT
/* Perfetto's protobuf trace: each packet gets its sequence's state and its time, and goes to its reader. */
#include "base/alloc.h"
#include "read/perfetto/losses.h"
#include "read/perfetto/packets.h"
#include "read/perfetto/tracepoints.h"

enum sequence_state_flag { STATE_CLEARED = 1, NEEDS_STATE = 2 };

static const struct packet_reader {
	const char *name; /* NULL if the reader counts what it finds */
	size_t offset; /* of its pointer in a packet */
	int (*read)(struct pftrace_pass *pass);
	bool needs_time;
} packet_readers[] = {
#define PACKET(member) #member, offsetof(Pb__TracePacket, member)
	{ PACKET(clock_snapshot) },
	{ PACKET(system_info) },
	{ PACKET(trace_stats) },
	{ PACKET(module_symbols) },
	{ PACKET(process_tree), pftrace_process_tree },
	{ PACKET(process_descriptor), pftrace_process_descriptor },
	{ PACKET(thread_descriptor), pftrace_thread_descriptor },
	{ PACKET(track_descriptor), pftrace_track_descriptor },
	{ PACKET(track_event), pftrace_track_event },
	{ PACKET(perf_sample), pftrace_perf_sample, true },
	{ PACKET(frame_timeline_event), pftrace_frame_timeline_event, true },
	{ PACKET(gpu_render_stage_event), pftrace_gpu_render_stage_event },
	{ PACKET(gpu_counter_event), pftrace_gpu_counter_event },
	{ NULL, offsetof(Pb__TracePacket, ftrace_events), pftrace_ftrace_events },
};

static const char *const problem_texts[PROBLEM_COUNT] = {
	[PROBLEM_NO_STATE] =
		"packets were left out, since they refer to earlier ones that Perfetto's buffer lost",
	[PROBLEM_NO_CLOCK] =
		"packets were left out, since no snapshot relates their clock to the trace's",
	[PROBLEM_NO_TIME] = "events without a time were left out",
	[PROBLEM_OTHER_MACHINE] = "packets from other machines than the first were left out",
	[PROBLEM_MALFORMED] = "malformed events were left out",
	[PROBLEM_UNTIMED_SAMPLE] =
		"samples were left out, since they were taken by a count of events and not by time",
	[PROBLEM_NO_SAMPLE_RATE] = "samples whose rate is not given were taken for 1 ms each",
	[PROBLEM_NO_CALLSTACK] = "samples without a call stack were left out",
	[PROBLEM_LOST_SAMPLE] = "samples were lost while recording",
	[PROBLEM_TRACK_FORGOTTEN] =
		"tracks were described too long before any event, and so their blocks, if any, lack a process",
};

static int pftrace_open(struct source *source)
{
	struct pftrace *file = xnew(struct pftrace);

	file->trace = file->tasks.trace = source->trace;
	source->state = file;
	if (source->input->live)
		return error_set(source->err, -ENOTSUP, "a Perfetto trace cannot be followed live");
	return pftrace_survey(file, source);
}

static void pftrace_close(struct source *source)
{
	struct pftrace *file = source->state;

	shared_clocks_release(&file->clocks);
	tracepoints_free(file->tracepoints);
	map_release(&file->tracks, NULL);
	map_release(&file->descriptions, free);
	map_release(&file->symbols, free);
	chrome_tasks_release(&file->tasks);
	arena_release(&file->arena);
	free(file);
}

static void update_sequence(struct pftrace_pass *pass)
{
	const Pb__TracePacket *packet = pass->packet;
	struct packet_sequence *sequence = pass->sequence;

	if (packet->state_cleared || packet->sequence_flags & STATE_CLEARED) {
		sequence_clear(sequence);
		sequence->is_intact = true;
	} else if (packet->previous_packet_dropped) {
		sequence->is_intact = sequence->has_time_us = false;
	}
	if (packet->defaults)
		sequence_set_defaults(sequence, packet->defaults);
	if (packet->interned_data) {
		sequence_define_texts(sequence, packet->interned_data);
		pftrace_define_stacks(pass, packet->interned_data);
		pftrace_define_gpu_contexts(pass, packet->interned_data);
	}
	if (packet->clock_snapshot)
		private_clocks_define(&sequence->clocks, &pass->file->clocks,
				      packet->clock_snapshot);
}

/* False if the packet has a time that cannot be placed. */
static bool find_time(struct pftrace_pass *pass)
{
	const Pb__TracePacket *packet = pass->packet;
	const struct shared_clocks *clocks = &pass->file->clocks;
	u32 clock_id = packet->timestamp_clock_id ?: pass->sequence->defaults.clock_id;

	pass->ts = TIME_UNKNOWN;
	return !packet->has_timestamp ||
	       clocks_convert(&pass->sequence->clocks, clocks, clock_id ?: clocks->primary,
			      packet->timestamp, &pass->ts);
}

static bool packet_has(const Pb__TracePacket *packet, const struct packet_reader *reader)
{
	return *(void *const *)((const char *)packet + reader->offset);
}

void pftrace_count(struct pftrace_pass *pass, const char *name, u64 number)
{
	size_t *place =
		map_get_or_new(&pass->count_places, (uintptr_t)name, number, sizeof(*place));

	if (!*place) {
		vec_push(&pass->counts, (struct pftrace_count){ name, number });
		*place = pass->counts.count;
	}
	pass->counts.items[*place - 1].count++;
}

static void count_packet(struct pftrace_pass *pass)
{
	const Pb__TracePacket *packet = pass->packet;
	const ProtobufCMessage *message = &packet->base;

	for (size_t i = 0; i < ARRAY_SIZE(packet_readers); i++) {
		if (packet_readers[i].name && packet_has(packet, &packet_readers[i]))
			pftrace_count(pass, packet_readers[i].name, 0);
	}
	if (packet->unread_case)
		pftrace_count(pass,
			      protobuf_c_message_descriptor_get_field(message->descriptor,
								      packet->unread_case)
				      ->name,
			      0);
	for (unsigned int i = 0; i < message->n_unknown_fields; i++) {
		if (message->unknown_fields[i].wire_type == WIRE_BYTES)
			pftrace_count(pass, "unknown_packet_", message->unknown_fields[i].tag);
	}
}

static int read_contents(struct pftrace_pass *pass)
{
	int ret = 0;

	for (size_t i = 0; i < ARRAY_SIZE(packet_readers) && !ret; i++) {
		const struct packet_reader *reader = &packet_readers[i];

		if (!reader->read || !packet_has(pass->packet, reader))
			continue;
		if (reader->needs_time && pass->ts == TIME_UNKNOWN)
			pftrace_skip(pass, PROBLEM_NO_TIME);
		else
			ret = reader->read(pass);
	}
	return ret;
}

static int read_packet(struct pftrace_pass *pass)
{
	const Pb__TracePacket *packet = pass->packet;
	bool is_placed;

	count_packet(pass);
	if (packet->machine_id)
		return pftrace_skip(pass, PROBLEM_OTHER_MACHINE);
	pass->sequence =
		map_get_or_new(&pass->sequences, packet->sequence_id, 0, sizeof(*pass->sequence));
	update_sequence(pass);
	is_placed = find_time(pass);
	if (packet->previous_packet_dropped)
		losses_note_dropped(pass);
	if (packet->sequence_flags & NEEDS_STATE && !pass->sequence->is_intact) {
		losses_note_skipped(pass);
		return pftrace_skip(pass, PROBLEM_NO_STATE);
	}
	/* A description holds at any time. */
	if (!is_placed && !packet->track_descriptor && !packet->clock_snapshot)
		return pftrace_skip(pass, PROBLEM_NO_CLOCK);
	return read_contents(pass);
}

static int send_counts(struct pftrace_pass *pass)
{
	int ret = 0;

	vec_for_each(each, &pass->counts) {
		struct event count = event_of_record_count(0, each->count);

		pass->text.len = 0;
		buf_printf(&pass->text, "%s%.0llu", each->name, each->number);
		count.name = trace_intern(pass->trace, buf_text(&pass->text));
		ret = ret ?: pftrace_send(pass, &count);
	}
	return ret;
}

static int finish(struct pftrace_pass *pass)
{
	int ret;

	for (int problem = 0; problem < PROBLEM_COUNT; problem++) {
		if (pass->problems[problem])
			trace_warn(pass->trace, "%s: %s: %llu", pass->source->input->name,
				   problem_texts[problem], pass->problems[problem]);
	}
	bundles_finish(pass);
	ret = packets_report(pass->packets) ?: frame_timeline_finish(pass);
	return ret ?: losses_finish(pass) ?: send_counts(pass);
}

static void pftrace_start(struct source *source)
{
	struct pftrace_pass *pass = source->pass;

	pass->file = source->state;
	pass->source = source;
	pass->trace = source->trace;
	pass->packets = packets_open(source);
	pass->losses = losses_new();
}

static int pftrace_step(struct source *source)
{
	struct pftrace_pass *pass = source->pass;
	struct text bytes;
	int ret = packets_next(pass->packets, &bytes);

	if (ret <= 0)
		return ret ?: finish(pass);
	pass->packet = packets_unpack(pass->packets, bytes);
	return (pass->packet ? read_packet(pass) : 0) ?: 1;
}

static void pftrace_stop(struct source *source)
{
	struct pftrace_pass *pass = source->pass;

	packets_close(pass->packets);
	losses_free(pass->losses);
	map_release(&pass->sequences, sequence_free);
	map_release(&pass->count_places, free);
	vec_release(&pass->counts);
	map_release(&pass->tracks, free);
	map_release(&pass->placed_threads, NULL);
	map_release(&pass->sample_counts, free);
	map_release(&pass->gpu_names, free);
	buf_release(&pass->text);
	bundles_free(pass->bundles);
	frame_timeline_free(pass->timeline);
	free(pass->own_export);
}

static const struct reader perfetto_reader = {
	.name = "perfetto",
	.match = pftrace_match,
	.open = pftrace_open,
	.pass_size = sizeof(struct pftrace_pass),
	.start = pftrace_start,
	.step = pftrace_step,
	.stop = pftrace_stop,
	.close = pftrace_close,
};
REGISTER(readers, perfetto_reader);

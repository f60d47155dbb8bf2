// SPDX-License-Identifier: MIT
/* The first reading of a file, which gathers its clocks, tracks and symbols. */
#include "format/sched_record.h"
#include "read/perfetto/packets.h"
#include "read/perfetto/tracks.h"

static bool is_since_linux_4_14(struct text release)
{
	u64 major, minor;

	if (!text_take_u64(&release, &major) || !text_take_prefix(&release, ".") ||
	    !text_take_u64(&release, &minor))
		return false;
	return major > 4 || (major == 4 && minor >= 14);
}

static void survey_system(struct pftrace *file, const Pb__SystemInfo__Utsname *names)
{
	struct text release = wire_text(names->release);
	struct buf uname = { 0 };

	file->has_new_states = is_since_linux_4_14(release);
	file->is_own_export = text_is(release, SCHED_STATE_RELEASE);
	if (file->is_own_export)
		buf_put_text(&uname, wire_text(names->version));
	else
		buf_printf(&uname, "%.*s %.*s %.*s", TEXT_ARGS(wire_text(names->sysname)),
			   TEXT_ARGS(release), TEXT_ARGS(wire_text(names->machine)));
	if (text_trim(buf_text(&uname)).len)
		trace_set_meta(file->trace, META_UNAME, text_trim(buf_text(&uname)));
	buf_release(&uname);
}

static void survey_buffers(struct pftrace *file, const Pb__TraceStats *stats)
{
	for (size_t i = 0; i < stats->n_buffers; i++) {
		file->lacks_start |= stats->buffers[i]->chunks_overwritten > 0;
		file->lacks_end |= stats->buffers[i]->chunks_discarded > 0;
	}
}

static void survey_packet(struct pftrace *file, const Pb__TracePacket *packet)
{
	if (packet->machine_id)
		return;
	if (packet->clock_snapshot)
		shared_clocks_add(&file->clocks, packet->clock_snapshot);
	if (packet->system_info && packet->system_info->utsname)
		survey_system(file, packet->system_info->utsname);
	if (packet->trace_stats)
		survey_buffers(file, packet->trace_stats);
	if (packet->track_descriptor)
		pftrace_survey_track(file, packet->track_descriptor);
	if (packet->module_symbols)
		pftrace_survey_symbols(file, packet->module_symbols);
	pftrace_survey_tasks(file, packet);
}

/* Nearly all packets hold events, which the survey need not unpack. */
static bool holds_events(struct pftrace *file, struct text bytes)
{
	struct cursor cursor = cursor_of(bytes.ptr, bytes.len);
	struct wire_field field;
	bool has_events = false;

	while (wire_next(&cursor, &field)) {
		const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(
			&pb__trace_packet__descriptor, (unsigned int)field.number);
		const void *type = known ? known->descriptor : NULL;

		if (type == &pb__clock_snapshot__descriptor ||
		    type == &pb__track_descriptor__descriptor)
			return false;
		file->has_ftrace |= type == &pb__ftrace_bundle__descriptor;
		has_events |= type == &pb__ftrace_bundle__descriptor ||
			      type == &pb__track_event__descriptor;
	}
	return has_events;
}

int pftrace_survey(struct pftrace *file, struct source *source)
{
	struct packets *packets = packets_open(source);
	struct text bytes;
	int ret;

	while ((ret = packets_next(packets, &bytes)) > 0) {
		const Pb__TracePacket *packet =
			holds_events(file, bytes) ? NULL : packets_unpack(packets, bytes);

		if (packet)
			survey_packet(file, packet);
	}
	packets_close(packets);
	shared_clocks_finish(&file->clocks, file->trace);
	if (!file->is_own_export)
		pftrace_name_counters(file);
	return ret;
}

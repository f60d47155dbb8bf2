// SPDX-License-Identifier: MIT
/* The options of a trace.dat. Unknown ones are skipped. */
#include "read/dat/dat.h"

#define INSTANCES_MAX 1024

static void set_clock_name(struct dat *dat, struct text name)
{
	struct trace *trace = dat->source->trace;
	str_id id = name.len ? trace_intern(trace, name) : 0;

	if (!dat->clock.name)
		dat->clock.name = id;
	else if (id && id != dat->clock.name)
		trace_warn(
			trace,
			"%s: its buffers use different clocks, %s and %s, so their times do not line up",
			dat->source->input->name, trace_string(trace, dat->clock.name),
			trace_string(trace, id));
}

/* "local global [mono] boot" */
void dat_set_clock(struct dat *dat, struct text trace_clock)
{
	text_take_until(&trace_clock, '[');
	if (!dat->clock.name)
		set_clock_name(dat, text_take_until(&trace_clock, ']'));
}

static void read_v7_buffer(struct dat_stream *stream, struct cursor *data, u16 buffer)
{
	struct dat *dat = stream->dat;
	struct dat_cpu cpu = { .buffer = buffer, .packed = dat->unpacker.packing != PACKING_NONE };
	u32 count;

	set_clock_name(dat, cursor_string(data));
	cpu.page_size = cursor_u32(data);
	count = cursor_u32(data);
	if (!dat_page_size_valid(cpu.page_size))
		dat_stream_fail(stream, "there is an impossible page size");
	for (; count && !data->overrun && !stream->error; count--) {
		cpu.cpu = (s32)cursor_u32(data);
		cpu.offset = cursor_u64(data);
		cpu.size = cursor_u64(data);
		dat_add_cpu(stream, cpu);
	}
	dat->has_buffer |= !stream->error;
}

static void read_buffer(struct dat_stream *stream, struct cursor *data)
{
	struct dat *dat = stream->dat;
	struct trace *trace = dat->source->trace;
	struct dat_instance instance = { .offset = cursor_u64(data) };

	if (dat->instances.count >= INSTANCES_MAX) {
		dat_stream_fail(stream, "there are instances beyond the limit of 1,024");
		return;
	}
	instance.buffer = trace_buffer(trace, cursor_string(data));
	vec_push(&dat->instances, instance);
	if (dat->version == 7)
		read_v7_buffer(stream, data, instance.buffer);
}

static bool is_count(struct text line, const char *label, s64 *count)
{
	return text_take_prefix(&line, label) && text_take_s64(&line, count) && *count >= 0;
}

/* A copy of a per_cpu/cpuN/stats file, or a heading for those of an instance. */
static void read_cpu_stats(struct dat *dat, struct text text)
{
	struct dat_stats *stats = NULL;

	while (text.len) {
		struct text line = text_take_until(&text, '\n');
		s64 count;

		if (text_take_prefix(&line, "Buffer: "))
			dat->stats_buffer = trace_buffer(dat->source->trace, line);
		else if (is_count(line, "CPU: ", &count) && count < LIMIT_CPUS)
			stats = map_get_or_new(&dat->stats, dat->stats_buffer, (u64)count,
					       sizeof(*stats));
		else if (stats && is_count(line, "overrun: ", &count))
			stats->overwritten = count;
		else if (stats && (is_count(line, "dropped events: ", &count) ||
				   is_count(line, "commit overrun: ", &count)))
			stats->refused = add_saturating(stats->refused, count);
	}
}

static struct text take_all(struct cursor *data)
{
	return cursor_text(data, strnlen((const char *)data->at, cursor_left(data)));
}

static void read_warning(struct dat *dat, struct text sentence)
{
	trace_warn(dat->source->trace, "%.*s", TEXT_ARGS(sentence));
}

static void read_own_options(struct dat *dat, struct cursor *data)
{
	if (!text_is(take_all(data), DAT_OWN_VERSION))
		return;
	cursor_take(data, 1);
	while (cursor_left(data)) {
		u16 id = cursor_u16(data);
		struct text text = cursor_string(data);

		if (id == DAT_OPTION_WARNING)
			read_warning(dat, text);
		else if (id == DAT_OPTION_TGIDS)
			buf_put_text(&dat->tgids, text);
	}
}

static void read_option(struct dat_stream *stream, u32 id, struct cursor *data)
{
	struct dat *dat = stream->dat;

	switch (id) {
	case DAT_OPTION_DONE:
		dat->next_options = cursor_u64(data);
		break;
	case DAT_OPTION_DATE:
		dat_clock_add_offset(&dat->clock, take_all(data), NSEC_PER_USEC);
		dat->clock.is_date = true;
		break;
	case DAT_OPTION_OFFSET:
		dat_clock_add_offset(&dat->clock, take_all(data), 1);
		break;
	case DAT_OPTION_TSC_TO_NS:
		dat_clock_read_scale(&dat->clock, data);
		break;
	case DAT_OPTION_TIME_SHIFT:
		dat_clock_read_guest(&dat->clock, data);
		break;
	case DAT_OPTION_CLOCK:
		dat->has_clock_option = true;
		dat_set_clock(dat, take_all(data));
		break;
	case DAT_OPTION_CPU_STATS:
		read_cpu_stats(dat, take_all(data));
		break;
	case DAT_OPTION_BUFFER:
		read_buffer(stream, data);
		break;
	case DAT_OPTION_BUFFER_TEXT:
		dat->has_text = true;
		dat->text_offset = cursor_u64(data);
		break;
	case DAT_OPTION_UNAME:
		trace_set_meta(dat->source->trace, META_UNAME, text_trim(take_all(data)));
		break;
	case DAT_OPTION_VERSION:
		read_own_options(dat, data);
		break;
	case DAT_OPTION_WARNING:
		read_warning(dat, take_all(data));
		break;
	case DAT_OPTION_CPU_COUNT: /* gpuvis used this number before trace-cmd did */
	case DAT_OPTION_TGIDS:
		if (id == DAT_OPTION_TGIDS || cursor_left(data) != sizeof(u32))
			buf_put_text(&dat->tgids, take_all(data));
		break;
	case DAT_OPTION_HEADERS ... DAT_OPTION_CMDLINES:
		if (dat->version == 7)
			dat->part_offsets[id - DAT_OPTION_HEADERS] = cursor_u64(data);
		break;
	default:
		break;
	}
}

void dat_read_options(struct dat_stream *stream)
{
	u32 id;

	do {
		struct cursor data;

		id = (u32)dat_take_uint(stream, sizeof(u16));
		if (id == DAT_OPTION_DONE && stream->dat->version == 6)
			return;
		data = dat_take(stream, dat_take_uint(stream, sizeof(u32)));
		if (!stream->error)
			read_option(stream, id, &data);
		if (data.overrun)
			dat_stream_fail(stream, "the file is damaged");
	} while (id != DAT_OPTION_DONE && !stream->error);
}

// SPDX-License-Identifier: MIT
/* The pass that opens a perf.data: it unpacks the records, and finds their runs in time order. */
#include <zstd.h>

#include "base/alloc.h"
#include "base/units.h"
#include "read/perf/data/file.h"

#define READ_BYTES (256 << 10)

/* 16 MiB. perf writes about one run for each CPU whenever a buffer is half full. */
#define RUNS_MAX (1 << 19)

#define EVENT_UPDATE_NAME 2
#define MISC_LOST_SAMPLES_FILTERED BIT(15)
#define RECORD_KSYMBOL 17

struct survey {
	struct perf_file *file;
	struct perf_window window;
	ZSTD_DStream *zstd;
	struct buf plain; /* what has been unpacked of a record that is not whole yet */
	s64 last_ns; /* in the last run */
	struct map last_counts;
	struct map thinned; /* the tracepoints that were sampled like counters, by id */
	u64 events, malformed, without_format;
	u64 lost, lost_in_all;
	bool has_kernel_frames, lacks_times;
};

static void add_to_run(struct survey *survey, struct perf_run record)
{
	struct perf_file *file = survey->file;
	struct perf_run *run = file->runs.count ? &vec_last(&file->runs) : NULL;
	bool follows = run && run->is_unpacked == record.is_unpacked && run->end == record.start;

	if (follows && (record.first_ns >= survey->last_ns || file->runs.count >= RUNS_MAX)) {
		run->end = record.end;
	} else {
		record.number = (u32)file->runs.count;
		vec_push(&file->runs, record);
	}
	survey->last_ns = record.first_ns;
}

/* A tracepoint has the id that the kernel knows its thread by. */
static void take_tracepoint(struct survey *survey, const struct perf_record *record)
{
	struct perf_file *file = survey->file;
	struct record raw = { perf_tracepoint_of(file, record), (const u8 *)record->sample.raw.ptr,
			      (u32)record->sample.raw.len };
	s32 tid = (s32)field_int(&raw, file->kernel->common_pid);

	if (raw.type && record->attr->period != 1 && record->sample.period > 1 &&
	    !map_put(&survey->thinned, raw.type->id, 0, survey))
		trace_warn(file->source->trace,
			   "%s: perf kept only some events of %s, because of its -F or -c",
			   file->source->input->name,
			   trace_string(file->source->trace, raw.type->name));
	if (!raw.type)
		survey->without_format++;
	else if (record->origin.tid > 0 && tid > 0 && tid != record->origin.tid)
		*(s32 *)map_get_or_new(&file->kernel_tids, (u32)record->origin.tid, 0,
				       sizeof(tid)) = tid;
}

static int add_sample(void *profile, const struct perf_record *record, struct sampled_event *type,
		      u64 period)
{
	perf_profile_add_sample(profile, type, &record->origin, period);
	return 0;
}

static void take_sample(struct survey *survey, const struct perf_record *record)
{
	bool is_in_kernel =
		(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	survey->events++;
	survey->lacks_times |= !(record->attr->layout.sample_type & PERF_SAMPLE_TIME);
	if (record->attr->is_tracepoint && record->sample.raw.len) {
		survey->has_kernel_frames |= is_in_kernel && record->sample.chain.len;
		take_tracepoint(survey, record);
	} else {
		survey->has_kernel_frames |= is_in_kernel;
		perf_for_each_count(survey->file, record, &survey->last_counts, add_sample,
				    &survey->file->profile);
	}
}

/* Its name ends in that of a symbol, and its offset is that symbol's address. */
static void take_kernel_mapping(struct perf_file *file, struct perf_mmap mmap)
{
	struct perf_kernel *kernel = &file->recorded_kernel;

	if (!mmap.is_kernel || !text_take_prefix(&mmap.file.path, PERF_KERNEL_PATH) ||
	    !text_is_one_of(mmap.file.path, "_text|_stext"))
		return;
	kernel->symbol = trace_intern(file->source->trace, mmap.file.path);
	kernel->address = mmap.offset;
	kernel->end = mmap.start + mmap.size;
	if (mmap.file.identity.build_id.size)
		kernel->build_id = mmap.file.identity.build_id;
}

static void take_kernel_symbol(struct perf_file *file, struct cursor body)
{
	u64 address = cursor_u64(&body);
	struct text name;

	cursor_u64(&body); /* its size, type and flags */
	name = cursor_string(&body);
	name = text_take_word(&name);
	buf_printf(&file->recorded_kernel.more_symbols, "%llx t %.*s\n", address, TEXT_ARGS(name));
}

static void take_kernel_record(struct survey *survey, struct perf_record *record)
{
	struct perf_file *file = survey->file;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(survey, record);
		break;
	case PERF_RECORD_SWITCH:
		file->profile.has_thread_switches = true;
		/* fall through */
	case PERF_RECORD_SWITCH_CPU_WIDE:
		survey->events++;
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_kernel_mapping(file, perf_mmap_of(record));
		break;
	case RECORD_KSYMBOL:
		take_kernel_symbol(file, record->body);
		break;
	case PERF_RECORD_LOST:
		cursor_u64(&record->body); /* the event */
		survey->lost += cursor_u64(&record->body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		if (!(record->misc & MISC_LOST_SAMPLES_FILTERED))
			survey->lost_in_all += cursor_u64(&record->body);
		break;
	case PERF_RECORD_THROTTLE:
		trace_warn(
			file->source->trace,
			"the kernel took fewer samples than were asked for: see kernel.perf_event_max_sample_rate");
		break;
	}
}

/* place says where it lies. What is not sent later just lengthens the run that it is in. */
static void take_record(struct survey *survey, struct perf_record *record, struct perf_run place)
{
	const struct perf_file *file = survey->file;
	bool is_kernels = record->type < PERF_TOOL_ATTR;

	if (is_kernels && perf_record_parse(file, record)) {
		place.first_ns = record->origin.ts;
		add_to_run(survey, place);
		take_kernel_record(survey, record);
		return;
	}
	survey->malformed += is_kernels;
	if (file->runs.count && vec_last(&file->runs).end == place.start &&
	    vec_last(&file->runs).is_unpacked == place.is_unpacked)
		vec_last(&file->runs).end = place.end;
}

/* Moves the whole records from the front of survey->plain to the scratch file. */
static int take_unpacked(struct survey *survey)
{
	struct perf_file *file = survey->file;
	struct buf *plain = &survey->plain;
	struct cursor rest = perf_cursor(file, buf_text(plain));
	struct perf_run place = { .end = file->unpacked.size, .is_unpacked = true };
	struct perf_record record;
	size_t whole;
	int ret;

	while ((ret = perf_record_take(&rest, &record)) > 0) {
		place.start = place.end;
		place.end = file->unpacked.size + plain->len - cursor_left(&rest);
		take_record(survey, &record, place);
	}
	whole = plain->len - cursor_left(&rest);
	if (whole && input_append(&file->unpacked, plain->data, whole, file->source->err) < 0)
		return error_code(file->source->err);
	plain->len -= whole;
	memmove(plain->data, plain->data + whole, plain->len);
	return ret;
}

/* All compressed records are parts of one stream, and a record may lie across two. */
static int take_compressed(struct survey *survey, struct text packed)
{
	ZSTD_inBuffer in = { packed.ptr, packed.len, 0 };
	ZSTD_outBuffer out;
	int ret;

	survey->zstd = survey->zstd ?: ZSTD_createDStream();
	if (!survey->zstd)
		alloc_failed();
	do {
		out = (ZSTD_outBuffer){ buf_reserve(&survey->plain, READ_BYTES), READ_BYTES, 0 };
		if (ZSTD_isError(ZSTD_decompressStream(survey->zstd, &out, &in)))
			return -EBADMSG;
		survey->plain.len += out.pos;
		ret = take_unpacked(survey);
	} while (!ret && (in.pos < in.size || out.pos == out.size));
	return ret;
}

static int take_attr(struct perf_file *file, struct cursor body)
{
	struct cursor start = body;
	struct text attr;

	cursor_take(&start, sizeof(u32)); /* its type comes before its size */
	attr = cursor_text(&body, cursor_u32(&start));
	if (attr.len < PERF_ATTR_SIZE_VER0)
		return -EBADMSG;
	return perf_add_attr(file, perf_cursor(file, attr), body);
}

static void take_id_index(struct perf_file *file, struct cursor body)
{
	for (u64 count = cursor_u64(&body); count && !body.overrun; count--) {
		struct perf_id *id = map_get(&file->ids, cursor_u64(&body), 0);
		u64 cpu;

		cursor_u64(&body); /* its buffer */
		cpu = cursor_u64(&body);
		cursor_u64(&body); /* its thread */
		if (id && cpu < LIMIT_CPUS && !body.overrun)
			id->cpu = (s32)cpu;
	}
}

static void take_event_update(struct perf_file *file, struct cursor body)
{
	u64 what = cursor_u64(&body), id = cursor_u64(&body);

	if (what == EVENT_UPDATE_NAME)
		perf_name_event(file, id, cursor_string(&body));
}

/* Two kinds are followed by bytes that their size leaves out. */
static int take_tool_record(struct survey *survey, struct perf_record *record)
{
	struct perf_file *file = survey->file;
	struct cursor *body = &record->body;
	u64 offset = survey->window.offset, feature;

	switch (record->type) {
	case PERF_TOOL_ATTR:
		return take_attr(file, *body);
	case PERF_TOOL_TRACING_DATA:
		perf_window_skip(&survey->window, cursor_u32(body));
		return perf_read_tracing_data(file, offset);
	case PERF_TOOL_AUXTRACE:
		perf_window_skip(&survey->window, cursor_u64(body));
		trace_warn(
			file->source->trace,
			"%s: its hardware trace is not read; \"perf inject --itrace\" makes samples of that",
			file->source->input->name);
		break;
	case PERF_TOOL_BUILD_ID:
		perf_take_build_id(file, record);
		break;
	case PERF_TOOL_ID_INDEX:
		take_id_index(file, *body);
		break;
	case PERF_TOOL_EVENT_UPDATE:
		take_event_update(file, *body);
		break;
	case PERF_TOOL_FEATURE:
		feature = cursor_u64(body);
		perf_take_feature(file, feature, *body);
		break;
	case PERF_TOOL_COMPRESSED:
		return take_compressed(survey, cursor_text(body, cursor_left(body)));
	case PERF_TOOL_COMPRESSED2:
		return take_compressed(survey, cursor_text(body, cursor_u64(body)));
	}
	return 0;
}

static int take_records(struct survey *survey)
{
	struct perf_window *window = &survey->window;
	struct source *source = survey->file->source;
	struct perf_run place = { 0 };
	struct perf_record record;
	int ret;

	do {
		place.start = window->offset;
		ret = perf_window_next(survey->file, window, &record);
		if (ret <= 0)
			break;
		place.end = window->offset;
		take_record(survey, &record, place);
		ret = take_tool_record(survey, &record);
	} while (!ret);
	if (ret == -EBADMSG)
		source_damaged(source,
			       "it is cut short or damaged at byte %s, and read up to there",
			       format_count((s64)place.start).text);
	else if (!ret && (window->offset != window->end || survey->plain.len))
		source_damaged(source, "it is cut short in the middle of a record");
	return ret == -EBADMSG ? 0 : ret;
}

static int check_events(struct survey *survey)
{
	struct source *source = survey->file->source;

	if (survey->malformed)
		source_damaged(source, "%s of its records are damaged",
			       format_count((s64)survey->malformed).text);
	if (survey->events > survey->without_format) {
		if (survey->without_format)
			source_damaged(source, "%s records of tracepoints lack their formats",
				       format_count((s64)survey->without_format).text);
		return 0;
	}
	if (survey->events) {
		error_describe(
			source->err, -EBADMSG,
			"the file is cut short or damaged, and lacks the formats of its tracepoints");
		return error_hint(
			source->err,
			"perf writes those last; let \"perf record\" finish, and copy the whole file");
	}
	if (source->trace->truncated)
		return error_set(source->err, -EBADMSG,
				 "the file is cut short or damaged before its first sample");
	error_describe(source->err, -ENODATA, "it is a perf.data with no samples");
	return error_hint(source->err, "record for longer, or with a higher rate (-F)");
}

static bool prints_symbols(const struct kernel *kernel)
{
	vec_for_each(type, &kernel->types)
		if (*type &&
		    (text_find((*type)->format, "%ps") || text_find((*type)->format, "%pS")))
			return true;
	return false;
}

static void find_kernel_symbols(const struct survey *survey)
{
	struct perf_file *file = survey->file;

	if (!survey->has_kernel_frames && !prints_symbols(file->kernel))
		return;
	if (!perf_load_kernel_symbols(file) && survey->has_kernel_frames)
		trace_warn(
			file->source->trace,
			"%s: the kernel's functions have no names: ~/.debug lacks its symbols, and /proc/kallsyms is hidden or another kernel's",
			file->source->input->name);
	kernel_share_tables(file->kernel);
}

static int compare_runs(const void *left, const void *right)
{
	const struct perf_run *a = left, *b = right;

	return compare(a->first_ns, b->first_ns) ?: compare(a->number, b->number);
}

int perf_survey(struct perf_file *file)
{
	struct survey survey = {
		file, { file->source->input, file->records_start, file->records_end, READ_BYTES }
	};
	int ret = take_records(&survey) ?: check_events(&survey);

	ZSTD_freeDStream(survey.zstd);
	buf_release(&survey.window.bytes);
	buf_release(&survey.plain);
	map_release(&survey.last_counts, free);
	map_release(&survey.thinned, NULL);
	if (ret < 0)
		return ret;
	if (file->runs.count >= RUNS_MAX)
		trace_warn(file->source->trace,
			   "%s: its later records are too far out of order to trust their stacks",
			   file->source->input->name);
	if (survey.lacks_times)
		trace_note(file->source->trace,
			   "%s: its samples have no times, so all are put at 0; record with -T",
			   file->source->input->name);
	vec_sort(&file->runs, compare_runs);
	/* Since Linux 6.1 perf ends with each event's total, which repeats the other records. */
	file->unreported_losses = survey.lost_in_all - min(survey.lost, survey.lost_in_all);
	find_kernel_symbols(&survey);
	return 0;
}

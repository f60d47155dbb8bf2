// SPDX-License-Identifier: MIT
/* What a perf.data says besides its records: the machine, build ids, names and formats. */

#include "read/dat/dat.h"
#include "read/perf/data/file.h"

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_RELEASE = 4,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_STAT = 19,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_SIMPLEPERF_INFO = 129,
};

#define WANTED_FEATURES                                                                \
	(BIT(FEATURE_BUILD_IDS) | BIT(FEATURE_HOSTNAME) | BIT(FEATURE_RELEASE) |       \
	 BIT(FEATURE_ARCHITECTURE) | BIT(FEATURE_COMMAND) | BIT(FEATURE_EVENT_NAMES) | \
	 BIT(FEATURE_CLOCK_DATA))

#define MISC_BUILD_ID_SIZE BIT(15)
#define BUILD_ID_FIELD_BYTES 24

static bool has_feature(const u64 *bits, u32 feature)
{
	return bits[feature / 64] >> feature % 64 & 1;
}

int perf_check_features(struct perf_file *file, const u64 *bits)
{
	struct error *err = file->source->err;

	if (has_feature(bits, FEATURE_SIMPLEPERF_INFO)) {
		error_describe(err, -ENOTSUP,
			       "not a trace that tracemark reads: it is a recording of simpleperf");
		return error_hint(
			err,
			"simpleperf's report_sample.py prints it in the form of \"perf script\"");
	}
	if (has_feature(bits, FEATURE_STAT)) {
		error_describe(err, -ENOTSUP, "it holds only the totals of \"perf stat record\"");
		return error_hint(
			err, "\"perf stat report\" prints those; use \"perf record\" for samples");
	}
	if (has_feature(bits, FEATURE_DIRECTORY)) {
		error_describe(err, -ENOTSUP,
			       "it is one part of a folder that \"perf record --threads\" wrote");
		return error_hint(err,
				  "join the parts: perf inject -b -i FOLDER -o - >joined.data");
	}
	return 0;
}

static struct text take_string(struct cursor *body)
{
	struct text text = cursor_text(body, cursor_u32(body));

	text.len = strnlen(text.ptr, text.len);
	return text;
}

static void take_command(struct perf_file *file, struct cursor body)
{
	struct buf command = { 0 };

	for (u32 count = cursor_u32(&body); count && !body.overrun; count--) {
		buf_put_text(&command, take_string(&body));
		buf_put_byte(&command, ' ');
	}
	perf_profile_set_command(&file->profile, buf_text(&command));
	buf_release(&command);
}

void perf_name_event(struct perf_file *file, u64 id, struct text name)
{
	const struct perf_id *known = map_get(&file->ids, id, 0);

	if (known && name.len)
		known->attr->type->name = trace_intern(file->source->trace, name);
}

static void take_event_names(struct perf_file *file, struct cursor body)
{
	u32 count = cursor_u32(&body), attr_size = cursor_u32(&body);

	for (; count && cursor_take(&body, attr_size) && !body.overrun; count--) {
		u64 id_count = cursor_u32(&body);
		struct text name = take_string(&body);
		struct cursor ids = perf_cursor(file, cursor_text(&body, id_count * sizeof(u64)));

		perf_name_event(file, cursor_u64(&ids), name);
	}
}

/* The time of day, and the same moment on the recording's clock. */
static void take_clock_data(struct perf_file *file, struct cursor body)
{
	u64 day_ns, clock_ns;

	cursor_u64(&body); /* a version, and the clock */
	day_ns = cursor_u64(&body);
	clock_ns = cursor_u64(&body);
	if (!body.overrun)
		trace_set_meta_number(file->source->trace, META_SYNC_REALTIME,
				      (s64)(day_ns - clock_ns));
}

void perf_take_build_id(struct perf_file *file, struct perf_record *record)
{
	u16 mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct build_id id = { BUILD_ID_BYTES_MAX };
	const u8 *bytes;
	struct text path;

	cursor_take(&record->body, sizeof(u32)); /* the machine, for a guest */
	bytes = cursor_take(&record->body, BUILD_ID_FIELD_BYTES);
	path = cursor_string(&record->body);
	if (!bytes)
		return;
	memcpy(id.bytes, bytes, sizeof(id.bytes));
	if (record->misc & MISC_BUILD_ID_SIZE)
		id.size = bytes[sizeof(id.bytes)];
	if (mode == PERF_RECORD_MISC_USER)
		*(struct build_id *)map_get_or_new(&file->build_ids,
						   trace_intern(file->source->trace, path), 0,
						   sizeof(id)) = id;
	else if (mode == PERF_RECORD_MISC_KERNEL &&
		 (text_is(path, PERF_KERNEL_PATH) || text_find(path, "vmlinux")))
		file->recorded_kernel.build_id = id;
}

/* These are records, but for their type, which is 0. */
static void take_build_ids(struct perf_file *file, struct cursor body)
{
	while (cursor_take(&body, sizeof(u32))) {
		struct perf_record record = { .misc = cursor_u16(&body) };
		u64 size = cursor_u16(&body) - sizeof(struct perf_event_header);

		record.body = perf_cursor(file, cursor_text(&body, size));
		perf_take_build_id(file, &record);
	}
}

void perf_take_feature(struct perf_file *file, u64 feature, struct cursor body)
{
	struct trace *trace = file->source->trace;

	switch (feature) {
	case FEATURE_BUILD_IDS:
		take_build_ids(file, body);
		break;
	case FEATURE_HOSTNAME:
		file->profile.hostname = trace_intern(trace, take_string(&body));
		break;
	case FEATURE_RELEASE:
		file->profile.release = trace_intern(trace, take_string(&body));
		break;
	case FEATURE_ARCHITECTURE:
		file->profile.architecture = trace_intern(trace, take_string(&body));
		break;
	case FEATURE_COMMAND:
		take_command(file, body);
		break;
	case FEATURE_EVENT_NAMES:
		take_event_names(file, body);
		break;
	case FEATURE_CLOCK_DATA:
		take_clock_data(file, body);
		break;
	}
}

/* It starts as a trace.dat does. Its kernel symbols are empty, and its thread names not needed. */
int perf_read_tracing_data(struct perf_file *file, u64 offset)
{
	struct dat dat = { file->source, file->kernel };
	struct dat_stream stream = { &dat, "formats of tracepoints", offset };

	dat_take_string(&stream); /* the magic number and the version */
	dat_read_machine(&stream);
	for (enum dat_option part = DAT_OPTION_HEADERS; part < DAT_OPTION_CMDLINES; part++)
		dat_read_part(&stream, part);
	vec_for_each(attr, &file->attrs)
		if ((*attr)->is_tracepoint)
			dat_add_type(&dat, (*attr)->tracepoint_id);
	vec_release(&dat.formats);
	buf_release(&stream.window);
	if (stream.error != -EBADMSG)
		return stream.error;
	source_damaged(file->source, "%s", file->source->err->message);
	return 0;
}

/* The places of the sections follow the records, in the order of the bits. */
int perf_read_features(struct perf_file *file, const u64 *bits)
{
	u64 next = file->records_end, end = file->source->input->size;
	struct buf bytes = { 0 };
	int ret = 0;

	for (u32 feature = 0; feature < PERF_FEATURE_WORDS * 64 && !ret; feature++) {
		struct cursor place;
		u64 offset, size;

		if (!has_feature(bits, feature))
			continue;
		place = perf_read_bytes(file, next, 2 * sizeof(u64), &bytes);
		next += bytes.len;
		offset = cursor_u64(&place);
		size = cursor_u64(&place);
		if (place.overrun || offset > end || size > end - offset)
			source_damaged(
				file->source,
				"it is cut short or damaged in the sections after its records");
		else if (feature == FEATURE_TRACING_DATA)
			ret = perf_read_tracing_data(file, offset);
		else if (feature < 32 && (WANTED_FEATURES & BIT(feature)))
			perf_take_feature(file, feature,
					  perf_read_bytes(file, offset, size, &bytes));
	}
	buf_release(&bytes);
	return ret;
}

// SPDX-License-Identifier: MIT
/* The start of a perf.data, and the attributes of its events. */
#include <stdio.h>

#include "base/alloc.h"
#include "read/perf/data/file.h"

#define PIPE_HEADER_BYTES 16
#define HEADER_BYTES 104
#define SECTION_BYTES 16

/* Counted from the first of perf_event_attr's bit fields. */
enum attr_flag {
	ATTR_INHERIT = 1,
	ATTR_FREQ = 10,
	ATTR_SAMPLE_ID_ALL = 18,
	ATTR_USE_CLOCKID = 25,
};

/* A hybrid CPU's events have the number of their PMU above these bits. */
#define HARDWARE_PMU_SHIFT 32

/* For a file that has lost the names of its events, or renamed them. */
static const struct {
	u32 type, config;
	const char *name;
	enum perf_quantity quantity;
} known_events[] = {
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, "cpu-clock", PERF_COUNTS_CPU_CLOCK },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, "task-clock", PERF_COUNTS_TASK_CLOCK },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, "cs", PERF_COUNTS_SWITCHES },
	{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "page-faults", PERF_COUNTS_OTHER },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cycles", PERF_COUNTS_CYCLES },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, "ref-cycles", PERF_COUNTS_REF_CYCLES },
};

struct cursor perf_read_bytes(struct perf_file *file, u64 offset, u64 size, struct buf *to)
{
	struct input *input = file->source->input;
	bool is_there =
		offset <= input->size && size <= min(input->size - offset, LIMIT_CHUNK_BYTES);
	struct cursor bytes;

	to->len = 0;
	if (is_there && input_read(input, offset, buf_reserve(to, size), size, file->source->err) ==
				(ssize_t)size)
		to->len = size;
	bytes = perf_cursor(file, buf_text(to));
	bytes.overrun = to->len != size;
	return bytes;
}

/* 0 if the attribute is from before it had that member. */
#define attr_member(attr, member)                                   \
	load_member(attr, offsetof(struct perf_event_attr, member), \
		    sizeof(((struct perf_event_attr *)0)->member))

static u64 load_member(struct cursor attr, size_t offset, size_t size)
{
	cursor_take(&attr, offset);
	return cursor_uint(&attr, size);
}

/* A big-endian machine fills bit fields from the top. */
static bool attr_flag(struct cursor attr, enum attr_flag flag)
{
	u64 flags = load_member(attr, offsetof(struct perf_event_attr, read_format) + sizeof(u64),
				sizeof(u64));

	return flags >> (attr.big_endian ? 63 - flag : flag) & 1;
}

static struct sampled_event *add_type(struct perf_file *file, u32 type, u64 config)
{
	enum perf_quantity quantity = PERF_COUNTS_OTHER;
	struct sampled_event *added;
	char name[64];
	u32 pmu = type == PERF_TYPE_HARDWARE ? (u32)(config >> HARDWARE_PMU_SHIFT) : 0;

	snprintf(name, sizeof(name), "event-%u-%llu", type, config);
	config -= (u64)pmu << HARDWARE_PMU_SHIFT;
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		if (known_events[i].type != type || known_events[i].config != config)
			continue;
		snprintf(name, sizeof(name), "%s", known_events[i].name);
		quantity = known_events[i].quantity;
	}
	added = perf_profile_add_type(&file->profile, text_of(name));
	if (added) {
		added->quantity = quantity;
		added->pmu = pmu;
	}
	return added;
}

int perf_add_attr(struct perf_file *file, struct cursor bytes, struct cursor ids)
{
	u32 kind = (u32)attr_member(bytes, type);
	u64 config = attr_member(bytes, config);
	struct sampled_event *type = add_type(file, kind, config);
	struct perf_attr *attr;

	if (!type)
		return error_set(file->source->err, -E2BIG,
				 "it is beyond the limit of %d types of event",
				 PERF_EVENT_TYPES_MAX);
	attr = xnew(struct perf_attr);
	*attr = (struct perf_attr){
		.layout = { attr_member(bytes, sample_type), attr_member(bytes, read_format),
			    attr_member(bytes, branch_sample_type),
			    attr_member(bytes, sample_regs_user) },
		.period = attr_flag(bytes, ATTR_FREQ) ? 0 : attr_member(bytes, sample_period),
		.has_sample_ids = attr_flag(bytes, ATTR_SAMPLE_ID_ALL),
		.is_inherited = attr_flag(bytes, ATTR_INHERIT),
		.is_tracepoint = kind == PERF_TYPE_TRACEPOINT,
		.tracepoint_id = (u16)config,
		.type = type,
	};
	if (!file->attrs.count)
		perf_profile_set_clock(&file->profile, attr_flag(bytes, ATTR_USE_CLOCKID) ?
							       (s64)attr_member(bytes, clockid) :
							       -1);
	vec_push(&file->attrs, attr);
	while (cursor_left(&ids) >= sizeof(u64)) {
		struct perf_id *id = map_get_or_new(&file->ids, cursor_u64(&ids), 0, sizeof(*id));

		*id = (struct perf_id){ attr, NO_CPU };
	}
	return 0;
}

static int fail_in(struct perf_file *file, const char *part)
{
	error_describe(file->source->err, -EBADMSG, "the file is cut short or damaged in its %s",
		       part);
	return error_hint(file->source->err,
			  "no event can be read without that; copy or record it again");
}

/* Each entry is an attribute, and then where its ids are. */
static int read_attrs(struct perf_file *file, u64 offset, u64 size, u64 entry_size)
{
	struct buf table = { 0 }, id_bytes = { 0 };
	struct cursor entries = perf_read_bytes(file, offset, size, &table);
	bool is_whole =
		size && entry_size >= PERF_ATTR_SIZE_VER0 + SECTION_BYTES && !entries.overrun;
	u64 all_id_bytes = 0;
	int ret = 0;

	while (!ret && is_whole && cursor_left(&entries)) {
		struct text attr = cursor_text(&entries, entry_size - SECTION_BYTES);
		u64 ids_offset = cursor_u64(&entries), ids_size = cursor_u64(&entries);
		struct cursor ids = perf_read_bytes(file, ids_offset, ids_size, &id_bytes);

		all_id_bytes += id_bytes.len;
		is_whole = !entries.overrun && !ids.overrun &&
			   all_id_bytes <= file->source->input->size;
		if (is_whole)
			ret = perf_add_attr(file, perf_cursor(file, attr), ids);
	}
	buf_release(&table);
	buf_release(&id_bytes);
	return is_whole ? ret : fail_in(file, "list of events");
}

static int read_sections(struct perf_file *file, struct cursor header)
{
	u64 size = file->source->input->size, entry_size = cursor_u64(&header);
	u64 attrs_offset = cursor_u64(&header), attrs_size = cursor_u64(&header);
	u64 records_size, features[PERF_FEATURE_WORDS];
	int ret;

	file->records_start = cursor_u64(&header);
	records_size = cursor_u64(&header);
	cursor_take(&header, SECTION_BYTES); /* one that is no longer used */
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		features[i] = cursor_u64(&header);
	if (header.overrun)
		return fail_in(file, "header");
	ret = perf_check_features(file, features) ?:
		      read_attrs(file, attrs_offset, attrs_size, entry_size);
	if (ret < 0)
		return ret;
	file->records_start = min(file->records_start, size);
	file->records_end = size;
	if (records_size && records_size <= size - file->records_start) {
		file->records_end = file->records_start + records_size;
		return perf_read_features(file, features);
	}
	source_damaged(file->source, "%s, so it lacks the build ids and the formats of tracepoints",
		       records_size ? "it is cut short" :
				      "it was cut off before \"perf record\" had finished");
	return 0;
}

int perf_read_header(struct perf_file *file)
{
	struct text head = file->source->input->head;
	struct cursor header;
	u64 size;

	file->kernel->big_endian = file->big_endian = head.ptr[0] != 'P';
	header = perf_cursor(file, head);
	cursor_u64(&header); /* the magic number */
	size = cursor_u64(&header);
	if (size == HEADER_BYTES)
		return read_sections(file, header);
	if (size != PIPE_HEADER_BYTES)
		return fail_in(file, "header");
	file->records_start = size;
	file->records_end = file->source->input->size;
	return 0;
}

// SPDX-License-Identifier: MIT
/* Finds the records in a stretch of the file, and the parts of each. */
#include "read/perf/data/file.h"

#define MISC_MMAP_BUILD_ID BIT(14)

#define FIELDS_BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define FIELDS_AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

struct cursor perf_cursor(const struct perf_file *file, struct text bytes)
{
	struct cursor cursor = cursor_of(bytes.ptr, bytes.len);

	cursor.big_endian = file->big_endian;
	return cursor;
}

int perf_record_take(struct cursor *bytes, struct perf_record *record)
{
	struct cursor rest = *bytes;
	u16 size;

	record->type = cursor_u32(&rest);
	record->misc = cursor_u16(&rest);
	size = cursor_u16(&rest);
	if (rest.overrun)
		return 0;
	if (size < sizeof(struct perf_event_header) || !record->type ||
	    record->type > PERF_TOOL_LAST)
		return -EBADMSG;
	record->body = rest;
	if (!cursor_take(&rest, size - sizeof(struct perf_event_header)))
		return 0;
	record->body.end = rest.at;
	*bytes = rest;
	return 1;
}

/* Drops the records that were returned and reads more. Returns how much, or -errno. */
static ssize_t refill(struct perf_window *window, struct error *err)
{
	struct buf *bytes = &window->bytes;
	u64 next = window->offset + bytes->len - window->used;
	size_t size = min(window->read_bytes, window->end - min(next, window->end));
	ssize_t got;

	if (window->used) {
		bytes->len -= window->used;
		memmove(bytes->data, bytes->data + window->used, bytes->len);
		window->used = 0;
	}
	got = size ? input_read(window->input, next, buf_reserve(bytes, size), size, err) : 0;
	bytes->len += (size_t)max(got, 0);
	return got;
}

int perf_window_next(const struct perf_file *file, struct perf_window *window,
		     struct perf_record *record)
{
	for (;;) {
		struct cursor rest = perf_cursor(file, buf_text(&window->bytes));
		const u8 *start = rest.at += window->used;
		ssize_t ret = perf_record_take(&rest, record);

		if (ret) {
			perf_window_skip(window, (u64)(rest.at - start));
			return (int)ret;
		}
		ret = refill(window, file->source->err);
		if (ret <= 0)
			return (int)ret;
	}
}

void perf_window_skip(struct perf_window *window, u64 size)
{
	window->offset += min(size, (u64)S64_MAX - window->offset);
	window->used += min(size, window->bytes.len - window->used);
}

/* perf sees to it that all events have the id in one place. 0 is that of what it makes up. */
static u64 id_of(const struct perf_attr *any, const struct perf_record *record)
{
	u64 type = any->layout.sample_type, words = cursor_left(&record->body) / sizeof(u64);
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	u64 index = 0;

	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
	    (!is_sample && !any->has_sample_ids))
		return 0;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		index = (u64)__builtin_popcountll(type &
						  (is_sample ? FIELDS_BEFORE_ID : FIELDS_AFTER_ID));
	if (index >= words)
		return 0;
	return load_uint(record->body.at + (is_sample ? index : words - 1 - index) * sizeof(u64),
			 sizeof(u64), record->body.big_endian);
}

static bool parse_sample(struct perf_record *record)
{
	const struct perf_attr *attr = record->attr;

	if (record->type == PERF_RECORD_SAMPLE)
		return perf_sample_parse(&attr->layout, record->body, &record->sample);
	return perf_sample_take_id(attr->has_sample_ids ? &attr->layout :
							  &(struct perf_layout){ 0 },
				   &record->body, &record->sample);
}

bool perf_record_parse(const struct perf_file *file, struct perf_record *record)
{
	const struct perf_sample *sample = &record->sample;
	const struct perf_id *known;
	u64 id;

	if (!file->attrs.count)
		return false;
	id = id_of(file->attrs.items[0], record);
	known = map_get(&file->ids, id, 0);
	if (id && !known && file->attrs.count > 1 && record->type == PERF_RECORD_SAMPLE)
		return false;
	record->attr = known ? known->attr : file->attrs.items[0];
	if (!parse_sample(record))
		return false;
	/* The samples of --off-cpu have times that no clock gives. */
	record->origin =
		(struct perf_origin){ sample->time <= LIMIT_TIME_NS ? (s64)sample->time : 0,
				      sample->pid, sample->tid,
				      sample->cpu < 0 && known ? known->cpu : sample->cpu };
	return record->origin.cpu < LIMIT_CPUS;
}

const struct record_type *perf_tracepoint_of(const struct perf_file *file,
					     const struct perf_record *record)
{
	if (!record->attr->is_tracepoint || !record->sample.raw.len)
		return NULL;
	return kernel_type(file->kernel, record->attr->tracepoint_id);
}

static struct dso_identity take_identity(struct cursor *body, u16 misc)
{
	struct dso_identity identity = { 0 };

	if (misc & MISC_MMAP_BUILD_ID) {
		struct text bytes;

		identity.build_id.size = cursor_u8(body);
		cursor_take(body, 3);
		bytes = cursor_text(body, BUILD_ID_BYTES_MAX);
		memcpy(identity.build_id.bytes, bytes.ptr, bytes.len);
	} else {
		cursor_u64(body); /* the device, whose number stat() may give otherwise */
		identity.inode = cursor_u64(body);
		identity.generation = cursor_u64(body);
	}
	cursor_u64(body); /* the protection and the flags */
	return identity;
}

struct perf_mmap perf_mmap_of(const struct perf_record *record)
{
	struct cursor body = record->body;
	struct perf_mmap mmap = { (s32)cursor_u32(&body) };

	cursor_take(&body, sizeof(u32)); /* the thread */
	mmap.start = cursor_u64(&body);
	mmap.size = cursor_u64(&body);
	mmap.offset = cursor_u64(&body);
	if (record->type == PERF_RECORD_MMAP2)
		mmap.file.identity = take_identity(&body, record->misc);
	mmap.file.path = cursor_string(&body);
	mmap.is_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	return mmap;
}

int perf_for_each_count(const struct perf_file *file, const struct perf_record *record,
			struct map *last_counts,
			int (*call)(void *context, const struct perf_record *record,
				    struct sampled_event *type, u64 period),
			void *context)
{
	const struct perf_attr *attr = record->attr;
	struct cursor counts = perf_cursor(file, record->sample.counts);
	u64 id, count;
	int ret = 0;

	if (!cursor_left(&counts) || !(attr->layout.read_format & PERF_FORMAT_ID))
		return call(context, record, attr->type, record->sample.period ?: attr->period);
	while (!ret && perf_sample_next_count(&attr->layout, &counts, &id, &count)) {
		const struct perf_id *member = map_get(&file->ids, id, 0);
		u64 *last;

		if (!member)
			continue;
		last = map_get_or_new(last_counts, id,
				      attr->is_inherited ? (u32)record->sample.tid : 0,
				      sizeof(*last));
		if (count > *last)
			ret = call(context, record, member->attr->type, count - *last);
		*last = count;
	}
	return ret;
}

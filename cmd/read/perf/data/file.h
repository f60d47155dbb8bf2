/* SPDX-License-Identifier: MIT */
/*
 * What the parts of the perf.data reader share.
 *
 * A file is a header, the attributes of its events, records, and then sections called features.
 * What perf writes to a pipe has only records, the first of which stand for the other parts.
 */
#ifndef READ_PERF_DATA_FILE_H
#define READ_PERF_DATA_FILE_H

#include "format/perf_sample.h"
#include "read/perf/profile.h"
#include "symbols/dso.h"

#define PERF_KERNEL_PATH "[kernel.kallsyms]"

/* The records that perf itself adds to the kernel's. */
enum perf_tool_record {
	PERF_TOOL_ATTR = 64,
	PERF_TOOL_TRACING_DATA = 66,
	PERF_TOOL_BUILD_ID = 67,
	PERF_TOOL_ID_INDEX = 69,
	PERF_TOOL_AUXTRACE = 71,
	PERF_TOOL_EVENT_UPDATE = 78,
	PERF_TOOL_FEATURE = 80,
	PERF_TOOL_COMPRESSED = 81,
	PERF_TOOL_COMPRESSED2 = 83,
	PERF_TOOL_LAST = 255, /* beyond any that there is */
};

struct perf_attr {
	struct perf_layout layout;
	u64 period; /* if it is fixed; else 0 */
	bool has_sample_ids, is_inherited;
	bool is_tracepoint;
	u16 tracepoint_id;
	struct sampled_event *type;
};

/* An event is opened once for each CPU or thread, and each of those has an id. */
struct perf_id {
	const struct perf_attr *attr;
	s32 cpu;
};

/* Records that lie side by side, in time order. */
struct perf_run {
	s64 first_ns;
	u64 start, end;
	u32 number; /* in the order of the file */
	bool is_unpacked;
};

/* What identifies the kernel, and where it was loaded. */
struct perf_kernel {
	struct build_id build_id;
	str_id symbol; /* such as _text */
	u64 address; /* of that symbol */
	u64 end; /* of its code or of its data, by the version of perf */
	struct buf more_symbols; /* of BPF programs and the like, as lines of kallsyms */
};

struct perf_file {
	struct source *source;
	struct perf_profile profile;
	struct kernel *kernel;
	bool big_endian;
	u64 records_start, records_end;
	VEC(struct perf_attr *) attrs;
	struct map ids; /* struct perf_id */
	struct map build_ids; /* struct build_id by the str_id of a path */
	struct perf_kernel recorded_kernel;

	/* From perf_survey(). */
	struct input unpacked; /* the records that were compressed */
	VEC(struct perf_run) runs; /* by their first times */
	struct map kernel_tids; /* an s32 by the id in perf's PID namespace, where they differ */
	u64 unreported_losses; /* that only the totals at the end show */
};

struct perf_record {
	u32 type;
	u16 misc;
	struct cursor body;

	/* From perf_record_parse(). */
	const struct perf_attr *attr;
	struct perf_sample sample;
	struct perf_origin origin;
};

/* Reads records from offset up to end. Set the first four in a zeroed one; release bytes. */
struct perf_window {
	struct input *input;
	u64 offset, end;
	size_t read_bytes; /* at a time */
	struct buf bytes;
	size_t used; /* of bytes, by the records before offset */
};

/* records.c */

struct cursor perf_cursor(const struct perf_file *file, struct text bytes);

/* Takes a record from the front. Returns 1, 0 if it is not all there, or -EBADMSG. */
int perf_record_take(struct cursor *bytes, struct perf_record *record);

/* Returns 1 with a record that lasts until the next call, 0 if no whole one is left, or -errno. */
int perf_window_next(const struct perf_file *file, struct perf_window *window,
		     struct perf_record *record);
void perf_window_skip(struct perf_window *window, u64 size);

/* For one of the kernel's. False if it is malformed, or of no event that the file describes. */
bool perf_record_parse(const struct perf_file *file, struct perf_record *record);

/* NULL if the record is no tracepoint's, or the file lacks its format. */
const struct record_type *perf_tracepoint_of(const struct perf_file *file,
					     const struct perf_record *record);

/* PERF_RECORD_MMAP and PERF_RECORD_MMAP2. */
struct perf_mmap {
	s32 pid;
	u64 start, size, offset;
	struct dso_file file;
	bool is_kernel;
};

struct perf_mmap perf_mmap_of(const struct perf_record *record);

/*
 * A sample stands for one event, or for each of a group whose count has grown. last_counts is a map
 * that the caller keeps for a pass. Stops at the first call that does not return 0.
 */
int perf_for_each_count(const struct perf_file *file, const struct perf_record *record,
			struct map *last_counts,
			int (*call)(void *context, const struct perf_record *record,
				    struct sampled_event *type, u64 period),
			void *context);

/* header.c */

int perf_read_header(struct perf_file *file);

/* bytes are a perf_event_attr, of any version. ids are u64. */
int perf_add_attr(struct perf_file *file, struct cursor bytes, struct cursor ids);

/* The cursor has overrun if the bytes are not all there. */
struct cursor perf_read_bytes(struct perf_file *file, u64 offset, u64 size, struct buf *to);

/* features.c */

#define PERF_FEATURE_WORDS 4

/* Reads the sections that the bits say follow the records. */
int perf_read_features(struct perf_file *file, const u64 *bits);
int perf_check_features(struct perf_file *file, const u64 *bits);
void perf_take_feature(struct perf_file *file, u64 feature, struct cursor body);
void perf_take_build_id(struct perf_file *file, struct perf_record *record);
void perf_name_event(struct perf_file *file, u64 id, struct text name);
int perf_read_tracing_data(struct perf_file *file, u64 offset);

/* survey.c */

/* Goes through all records once. Fails if there is nothing to read. */
int perf_survey(struct perf_file *file);

/* kernel_symbols.c */

/* Fills in file->kernel->kallsyms, if this machine has the recorded kernel's. */
bool perf_load_kernel_symbols(struct perf_file *file);
bool perf_is_from_running_kernel(const struct perf_file *file);

#endif

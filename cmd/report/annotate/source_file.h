/* SPDX-License-Identifier: MIT */
/*
 * The lines of a source file that a capture names. A capture may come from a stranger and name
 * any path, so think twice before putting them where others than the user will read them.
 */
#ifndef REPORT_ANNOTATE_SOURCE_FILE_H
#define REPORT_ANNOTATE_SOURCE_FILE_H

#include "base/buf.h"
#include "trace/trace.h"

#define SOURCE_TAB_WIDTH 8

/* A zeroed one is empty. */
struct source_file {
	char *path; /* where it was found, or NULL */
	const char *problem; /* why it has no lines, such as "is missing"; or NULL */
	bool is_newer; /* than the capture, so its lines may have moved */
	struct buf bytes;
	VEC(u32) starts; /* of the lines */
};

/* Looks in the folders first, which may be NULL: for all of name's path, then for less and less. */
void source_file_read(struct source_file *file, const struct trace *trace, str_id name,
		      const string_list *folders);
void source_file_release(struct source_file *file);

static inline bool source_file_has_line(const struct source_file *file, u64 number)
{
	return number && number <= file->starts.count;
}

/* Appends a line that the file has, as UTF-8 without tabs. The caller escapes it. */
void source_file_put_line(const struct source_file *file, u32 number, struct buf *out);

/*
 * What a reader must be told who is shown lines up to this one, to follow the file's name:
 * "is missing", "is newer than the recording, ...". Returns false, with nothing, if all is well.
 */
bool source_file_put_warning(const struct source_file *file, u32 last_line, struct buf *out);

#endif

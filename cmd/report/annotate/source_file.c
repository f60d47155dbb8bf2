// SPDX-License-Identifier: MIT
#include "report/annotate/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "trace/origin.h"

/* SQLite in one file has 9 MB. */
#define SOURCE_BYTES_MAX (32 << 20)
#define LINE_BYTES_MAX 1000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *find_in_folders(const char *name, const string_list *folders, struct stat *status)
{
	for (const char *tail = name; folders && tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		vec_for_each(folder, folders) {
			char *path = xasprintf("%s/%s", *folder, tail);

			if (stat(path, status) == 0 && S_ISREG(status->st_mode))
				return path;
			free(path);
		}
	}
	return NULL;
}

/*
 * Merely opening a device, or a file of /proc or tracefs, can block or have effects. Those files
 * pass for regular, but have no size. Returns a problem, or NULL.
 */
static const char *read_bytes(const char *path, const struct stat *status, struct buf *out)
{
	size_t size = (size_t)status->st_size;
	ssize_t count;
	int fd;

	if (!S_ISREG(status->st_mode))
		return "is not a regular file";
	if (status->st_size > SOURCE_BYTES_MAX)
		return "is too large for a source file";
	if (!size)
		return "is empty";
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return "cannot be read";
	count = read(fd, buf_reserve(out, size), size);
	close(fd);
	if (count < 0)
		return "cannot be read";
	out->len = (size_t)count;
	return memchr(out->data, 0, out->len) ? "is not text" : NULL;
}

/* As for a compiler, a line ends in LF, CRLF or CR. */
static void find_lines(struct source_file *file)
{
	const char *bytes = buf_string(&file->bytes);
	struct text rest = buf_text(&file->bytes);

	text_take_prefix(&rest, BYTE_ORDER_MARK);
	while (rest.len) {
		vec_push(&file->starts, (u32)(rest.ptr - bytes));
		text_skip(&rest, strcspn(rest.ptr, "\r\n"));
		text_take_prefix(&rest, "\r");
		text_take_prefix(&rest, "\n");
	}
}

/* A profile does not say when it was made, but its file does. */
static bool is_after_recording(const struct trace *trace, time_t when)
{
	const char *recorded_at = trace_meta(trace, META_RECORDED_AT);
	struct tm utc = { 0 };
	struct stat input;

	if (recorded_at && strptime(recorded_at, "%Y-%m-%dT%H:%M:%SZ", &utc))
		return when > timegm(&utc);
	return stat(trace->name, &input) == 0 && when > input.st_mtime;
}

void source_file_read(struct source_file *file, const struct trace *trace, str_id name,
		      const string_list *folders)
{
	const char *recorded = trace_string(trace, name);
	struct stat status = { 0 };

	*file = (struct source_file){ .path = find_in_folders(recorded, folders, &status) };
	if (!file->path && stat(recorded, &status) < 0) {
		file->problem = errno == EACCES ? "cannot be read" : "is missing";
		return;
	}
	file->path = file->path ?: xstrdup(recorded);
	file->problem = read_bytes(file->path, &status, &file->bytes);
	if (file->problem)
		return;
	file->is_newer = is_after_recording(trace, status.st_mtime);
	find_lines(file);
}

void source_file_release(struct source_file *file)
{
	free(file->path);
	buf_release(&file->bytes);
	vec_release(&file->starts);
}

/* Moves a character from text to out. A byte that is not UTF-8 is taken for Latin-1. */
static void move_character(struct text *text, struct buf *out)
{
	u32 code_point;
	size_t size = utf8_decode(*text, &code_point);
	u8 byte = (u8)*text->ptr;

	if (size) {
		buf_put(out, text->ptr, size);
	} else {
		buf_put_byte(out, 0xc0 | byte >> 6);
		buf_put_byte(out, 0x80 | (byte & 0x3f));
	}
	text_skip(text, max(size, 1));
}

void source_file_put_line(const struct source_file *file, u32 number, struct buf *out)
{
	const char *start = file->bytes.data + file->starts.items[number - 1];
	struct text rest = { start, strcspn(start, "\r\n") };
	size_t limit = out->len + LINE_BYTES_MAX;

	while (rest.len && char_is_blank(rest.ptr[rest.len - 1]))
		rest.len--;
	for (size_t column = 1; rest.len && out->len < limit; column++) {
		if (*rest.ptr != '\t') {
			move_character(&rest, out);
			continue;
		}
		buf_put_byte(out, ' ');
		text_skip(&rest, column % SOURCE_TAB_WIDTH == 0);
	}
	if (rest.len)
		buf_put_string(out, "…");
}

bool source_file_put_warning(const struct source_file *file, u32 last_line, struct buf *out)
{
	if (file->problem)
		buf_put_string(out, file->problem);
	else if (last_line > file->starts.count)
		buf_printf(out, "ends at line %zu, so it is not the file that was compiled",
			   file->starts.count);
	else if (file->is_newer)
		buf_put_string(out, "is newer than the recording, so its lines may have moved");
	else
		return false;
	return true;
}

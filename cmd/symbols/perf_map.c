// SPDX-License-Identifier: MIT
#include "symbols/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/read_file.h"
#include "base/units.h"

#define LINE_BYTES_MAX 1024
#define FILE_BYTES_MAX (64 << 20)

/* The id by which a process knows itself: the last of NSpid. */
static s32 own_pid(s32 pid)
{
	struct buf status = { 0 };
	struct text ids;

	read_file(&status, "/proc/%d/status", pid);
	ids = text_of(strstr(buf_string(&status), "\nNSpid:"));
	text_take_prefix(&ids, "\nNSpid:");
	while (text_take_prefix(&ids, "\t") && text_take_id(&ids, &pid))
		;
	buf_release(&status);
	return pid;
}

/* Anybody can put a file in /tmp. */
static FILE *open_if_ours(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	FILE *file = NULL;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    (status.st_uid == geteuid() || !status.st_uid))
		file = fdopen(fd, "r");
	if (!file)
		close(fd);
	return file;
}

/* The process may be in a container, or have ended. */
static FILE *open_map(s32 pid)
{
	char path[sizeof("/proc/-2147483648/root/tmp/perf--2147483648.map")];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%d.map", pid, own_pid(pid));
	file = open_if_ours(path);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	return file ?: open_if_ours(path);
}

/* "7f3a1c000040 1a0 name". Later code replaces what it overlaps. */
static void add_line(struct perf_map *map, struct text line)
{
	u64 start, size;

	if (!text_take_hex(&line, &start) || !text_take_prefix(&line, " ") ||
	    !text_take_hex(&line, &size) || !text_trim(line).len)
		return;
	mappings_add(&map->functions,
		     (struct dso_mapping){ start, start + size,
					   start + strtab_intern(&map->names, text_trim(line)) });
}

static void read_new_lines(struct perf_map *map)
{
	FILE *file = open_map(map->pid);
	char line[LINE_BYTES_MAX];

	if (!file)
		return;
	fseeko(file, (off_t)map->offset, SEEK_SET);
	/* A line that the end of the file cuts short is still being written. */
	while (map->offset < FILE_BYTES_MAX && fgets(line, sizeof(line), file) && !feof(file)) {
		add_line(map, (struct text){ line, strcspn(line, "\n") });
		map->offset = (u64)ftello(file);
	}
	fclose(file);
}

struct text perf_map_name(struct perf_map *map, u64 address, s64 seen_ns)
{
	const struct dso_mapping *function;

	if (seen_ns >= map->checked_ns) {
		map->checked_ns = monotonic_ns();
		read_new_lines(map);
	}
	function = mappings_find(&map->functions, address);
	return strtab_text(&map->names,
			   function ? (str_id)(function->offset - function->start) : 0);
}

void perf_map_release(struct perf_map *map)
{
	mappings_release(&map->functions);
	strtab_release(&map->names);
}

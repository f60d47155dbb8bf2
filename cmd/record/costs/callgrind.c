// SPDX-License-Identifier: MIT
#include "record/costs/callgrind.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/read_file.h"
#include "lib/protocol/ext_costs.h"
#include "record/process/launch.h"

#define LOG_BYTES_MAX 2048

/* What valgrind accepts. */
#define LINE_BYTES_MIN 32
#define CACHE_BYTES_MAX (1 << 30)

/* The library and dumps.c rely on these for the name, the scope and the columns of a dump. */
static const char *const callgrind_options[] = { "--tool=callgrind",
						 "--cache-sim=yes",
						 "--branch-sim=yes",
						 "--cacheuse=no",
						 "--simulate-wb=no",
						 "--separate-threads=yes",
						 "--combine-dumps=yes",
						 "--dump-line=yes",
						 "--dump-instr=yes",
						 "--trace-children=yes",
						 "--fair-sched=try",
						 "--vgdb=no",
						 "--quiet",
						 NULL };

/* 0 if it is not there. */
static u64 cache_number(const char *directory, int index, const char *name)
{
	struct buf file = { 0 };
	u64 number = 0;

	if (read_file(&file, "%s/index%d/%s", directory, index, name)) {
		struct text text = buf_text(&file);

		if (text_take_u64(&text, &number) && text_take_prefix(&text, "K"))
			number <<= 10;
	}
	buf_release(&file);
	return number;
}

/* Valgrind wants a power of two of sets, so it gets fewer sets with more ways. */
static bool read_geometry(const char *directory, int index, struct cache_geometry *out)
{
	u64 bytes = min(cache_number(directory, index, "size"), CACHE_BYTES_MAX);
	u64 ways = cache_number(directory, index, "ways_of_associativity");
	u64 line = cache_number(directory, index, "coherency_line_size");
	u64 sets;

	if (!ways || line < LINE_BYTES_MIN || (line & (line - 1)) || bytes / line / ways < 2)
		return false;
	sets = 1ULL << (63 - __builtin_clzll(bytes / line / ways));
	ways = (bytes / line + sets / 2) / sets;
	*out = (struct cache_geometry){ sets * ways * line, ways, line };
	return true;
}

void cache_model_read(struct cache_model *model, const char *directory)
{
	struct buf type = { 0 };
	u64 last_level = 1;

	*model = (struct cache_model){ { 32 << 10, 8, 64 },
				       { 32 << 10, 8, 64 },
				       { 8 << 20, 16, 64 } };
	for (int index = 0; read_file(&type, "%s/index%d/type", directory, index); index++) {
		bool instructions = text_is(text_trim(buf_text(&type)), "Instruction");
		u64 level = cache_number(directory, index, "level");

		if (level == 1)
			read_geometry(directory, index,
				      instructions ? &model->instructions : &model->data);
		else if (level > last_level && !instructions &&
			 read_geometry(directory, index, &model->last_level))
			last_level = level;
	}
	buf_release(&type);
}

char *simulator_find(struct error *err)
{
	char *path = program_find("valgrind");

	if (path)
		return path;
	error_describe(err, -ENOENT, "valgrind, which simulates the caches, is not installed");
	error_hint(err, "install it with: sudo apt install valgrind");
	return NULL;
}

static void add_option(struct session *session, char *option)
{
	session_wrap(session, (const char *[]){ option, NULL });
	free(option);
}

/* Valgrind misdetects some caches. A user pins one, for figures that travel, in VALGRIND_OPTS. */
static void add_cache(struct session *session, const char *name, struct cache_geometry cache,
		      struct buf *description)
{
	const char *pinned = getenv("VALGRIND_OPTS");
	char *option = xasprintf("--%s=", name);

	pinned = pinned ? strstr(pinned, option) : NULL;
	free(option);
	option = pinned ? xmemdup(pinned, strcspn(pinned, " \t\n")) :
			  xasprintf("--%s=%llu,%llu,%llu", name, cache.bytes, cache.ways,
				    cache.line_bytes);
	buf_printf(description, "%s%s", description->len ? " " : "", option);
	add_option(session, option);
}

/* Valgrind expands % in a file's name. */
static void add_file(struct session *session, const char *option, const char *prefix)
{
	struct buf word = { 0 };

	buf_put_string(&word, option);
	for (const char *c = session->directory; *c; c++)
		buf_put(&word, *c == '%' ? "%%" : c, *c == '%' ? 2 : 1);
	buf_printf(&word, "/%s%%p", prefix);
	add_option(session, xstrdup(buf_string(&word)));
	buf_release(&word);
}

int simulator_prepare(struct session *session)
{
	char *valgrind = simulator_find(session->err);
	struct buf text = { 0 };
	struct cache_model model;

	if (!valgrind)
		return error_code(session->err);
	add_option(session, valgrind);
	session_wrap(session, callgrind_options);
	add_file(session, "--callgrind-out-file=", DUMP_PREFIX);
	add_file(session, "--log-file=", LOG_PREFIX);

	cache_model_read(&model, CPU_CACHES);
	add_cache(session, "I1", model.instructions, &text);
	add_cache(session, "D1", model.data, &text);
	add_cache(session, "LL", model.last_level, &text);
	session_wrap(session, (const char *[]){ "--", NULL });
	trace_set_meta(session->trace, META_SIMULATED_CACHES, buf_text(&text));
	trace_set_meta(session->trace, META_DISTORTED,
		       text_of("the program ran under valgrind, to simulate its caches"));

	text.len = 0;
	buf_printf(&text, TRACEMARK_COSTS_SIM "%s/" DUMP_PREFIX, session->directory);
	session_setenv(session, TRACEMARK_COSTS_VARIABLE, buf_string(&text));
	buf_release(&text);
	return 0;
}

/* The program's user can put anything in the folder, and we may be root. */
int simulator_open_file(const struct session *session, int directory, const char *name, u64 *size)
{
	int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return -1;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_uid != session->uid) {
		close(fd);
		return -1;
	}
	*size = (u64)status.st_size;
	return fd;
}

static size_t read_log(struct session *session, int directory, const char *name, char *to,
		       size_t size)
{
	u64 file_size;
	int fd = simulator_open_file(session, directory, name, &file_size);
	ssize_t got;

	if (fd < 0)
		return 0;
	got = read(fd, to, size);
	close(fd);
	return got > 0 ? (size_t)got : 0;
}

/* Returns how many bytes it said. Warnings of the caches that valgrind detected do not apply. */
static size_t relay_log(struct session *session, struct text log)
{
	size_t said = 0;

	while (log.len) {
		struct text line = text_take_until(&log, '\n');

		if (!line.len || memmem(line.ptr, line.len, " cache", strlen(" cache")))
			continue;
		session_say(session, "valgrind: %.*s", TEXT_ARGS(line));
		said += line.len;
	}
	return said;
}

void simulator_relay_messages(struct session *session)
{
	DIR *directory = opendir(session->directory);
	char log[LOG_BYTES_MAX];
	struct dirent *entry;
	size_t said = 0;

	if (!directory)
		return;
	while (said < sizeof(log) && (entry = readdir(directory))) {
		struct text name = text_of(entry->d_name);
		size_t size;

		if (!text_take_prefix(&name, LOG_PREFIX))
			continue;
		size = read_log(session, dirfd(directory), entry->d_name, log, sizeof(log));
		said += relay_log(session, (struct text){ log, size });
	}
	closedir(directory);
}

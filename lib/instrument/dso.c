// SPDX-License-Identifier: MIT
/*
 * Which file an address comes from. The recorder reads the symbols, perhaps
 * after we have exited, so it is told enough to find the file and check it.
 * This runs inside malloc() and signal handlers: no heap, and no lock of ours.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/instrument/instrument.h"

#define OBJECTS_MAX 512
#define PATHS_BYTES (64 << 10)
#define MAPS_LINE_BYTES 1024
/* Enough of an ELF file to hold its program headers and its build id. */
#define FINGERPRINT_WORDS 128

#define FNV_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

/* Threads that race may add an object twice, which does no harm. */
static struct tracemark_object objects[OBJECTS_MAX];
static char paths[PATHS_BYTES];
static size_t object_count, paths_used;

/* Each thread announces for itself, so that nothing depends on the order among threads. */
static __thread struct {
	uint32_t recording;
	uint8_t bits[OBJECTS_MAX / 8];
} announced;

/* As the dynamic linker has it. */
struct mapping {
	uintptr_t start, end, bias;
	const char *name; /* empty for the executable */
};

#ifdef DLFO_EH_SEGMENT_TYPE

static bool mapping_find(uintptr_t address, struct mapping *out)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found) != 0)
		return false;
	*out = (struct mapping){ (uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end,
				 found.dlfo_link_map->l_addr, found.dlfo_link_map->l_name };
	return true;
}

#else /* Before glibc 2.35 there is only the slower way, which takes the dynamic linker's lock. */

static int mapping_match(struct dl_phdr_info *info, size_t size, void *context)
{
	struct mapping *wanted = context;
	struct mapping mapping = { UINTPTR_MAX, 0, info->dlpi_addr, info->dlpi_name };

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = mapping.bias + segment->p_vaddr;

		if (segment->p_type != PT_LOAD)
			continue;
		if (start < mapping.start)
			mapping.start = start;
		mapping.end = start + segment->p_memsz;
	}
	if (wanted->start < mapping.start || wanted->start >= mapping.end)
		return 0;
	*wanted = mapping;
	return 1;
}

static bool mapping_find(uintptr_t address, struct mapping *out)
{
	out->start = address;
	return dl_iterate_phdr(mapping_match, out) != 0;
}

#endif

/* Tells a library from another, or from a new build of itself, that was loaded in its place. */
__attribute__((no_sanitize_address)) static uint64_t fingerprint(const struct mapping *mapping)
{
	const uint64_t *header = (const uint64_t *)mapping->start;
	uint64_t sum = 0;

	if (!mapping->name[0])
		return 0;
	for (size_t i = 0; i < FINGERPRINT_WORDS; i++)
		sum = (sum << 1 | sum >> 63) + header[i];
	return sum;
}

static const char *path_keep(const char *path)
{
	size_t size = strlen(path) + 1;
	size_t at = __atomic_fetch_add(&paths_used, size, __ATOMIC_RELAXED);

	return at + size <= PATHS_BYTES ? memcpy(paths + at, path, size) : "";
}

static bool maps_line_holds(const char *line, uintptr_t address)
{
	char *dash;

	return strtoull(line, &dash, 16) <= address && *dash == '-' &&
	       address < strtoull(dash + 1, NULL, 16);
}

/* Raw system calls, because malloc() must not become a point where a thread can be cancelled. */
static const char *maps_search(int fd, uintptr_t address)
{
	char lines[MAPS_LINE_BYTES];
	size_t used = 0;
	long got;

	while ((got = syscall(SYS_read, fd, lines + used, sizeof(lines) - used)) > 0) {
		char *line = lines, *end = lines + used + got, *newline;

		for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
			*newline = '\0';
			if (maps_line_holds(line, address))
				return strchr(line, '/') ? path_keep(strchr(line, '/')) : NULL;
		}
		/* A line that is too long is dropped. */
		used = (size_t)(end - line) % sizeof(lines);
		memmove(lines, line, used);
	}
	return NULL;
}

/* The linker's name may be relative to a directory that the program has left since. */
static const char *mapping_path(const struct mapping *mapping)
{
	const char *path = NULL;
	int fd;

	if (mapping->name[0] != '/') {
		fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
		if (fd >= 0) {
			path = maps_search(fd, mapping->start);
			syscall(SYS_close, fd);
		}
	}
	return path ? path : path_keep(mapping->name);
}

static void object_identify(struct tracemark_object *object)
{
	uint64_t hash = FNV_BASIS;
	struct stat file;

	if (stat(object->path, &file) == 0) {
		object->file_size = (uint64_t)file.st_size;
		object->file_time_ns = timespec_to_ns(&file.st_mtim);
	}
	for (const char *c = object->path; *c; c++)
		hash = (hash ^ (uint8_t)*c) * FNV_PRIME;
	hash = (hash ^ object->file_size) * FNV_PRIME;
	hash = (hash ^ object->file_time_ns) * FNV_PRIME;
	object->id = (uint32_t)(hash ^ hash >> 32) | 1;
}

static const struct tracemark_object *object_of(const struct mapping *mapping)
{
	size_t count = __atomic_load_n(&object_count, __ATOMIC_RELAXED);
	uint64_t print = fingerprint(mapping);
	struct tracemark_object *object;
	int saved_errno;

	for (object = objects; object < objects + count; object++)
		if (__atomic_load_n(&object->ready, __ATOMIC_ACQUIRE) &&
		    object->start == mapping->start && object->fingerprint == print)
			return object;
	do {
		if (count == OBJECTS_MAX)
			return NULL;
	} while (!__atomic_compare_exchange_n(&object_count, &count, count + 1, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));

	saved_errno = errno;
	object = &objects[count];
	object->start = mapping->start;
	object->size = mapping->end - mapping->start;
	object->bias = mapping->bias;
	object->fingerprint = print;
	object->path = mapping_path(mapping);
	object_identify(object);
	__atomic_store_n(&object->ready, true, __ATOMIC_RELEASE);
	errno = saved_errno;
	return object;
}

static bool announce(const struct tracemark_object *object)
{
	const uint64_t words[] = { object->id, object->file_size, object->file_time_ns };
	size_t index = (size_t)(object - objects);
	uint32_t recording = tracemark_recording();

	if (announced.recording != recording) {
		memset(announced.bits, 0, sizeof(announced.bits));
		announced.recording = recording;
	}
	if (announced.bits[index / 8] & 1 << index % 8)
		return true;
	if (!tracemark_probe(TRACEMARK_EXT_OBJECT, NULL, words, TRACEMARK_COUNT_OF(words),
			     object->path, strlen(object->path)))
		return false;
	announced.bits[index / 8] |= (uint8_t)(1 << index % 8);
	return true;
}

const struct tracemark_object *tracemark_object_at(uintptr_t address)
{
	const struct tracemark_object *object;
	struct mapping mapping;

	if (!mapping_find(address, &mapping))
		return NULL;
	object = object_of(&mapping);
	return object && announce(object) ? object : NULL;
}

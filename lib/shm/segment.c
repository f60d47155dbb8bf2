/* SPDX-License-Identifier: MIT */
#include "lib/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/core/guarded_fd.h"
#include "lib/protocol/clock.h"

#define CHUNKS_READ_PER_SWEEP 64
#define OWNERS_CHECKED_PER_SWEEP 8
#define FAILED_CLAIMS_PER_SWEEP 1024
#define RECORDER_SILENCE_MAX_NS 5000000000u

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14 */
#endif

static struct shm_segment *whole_segment;
static size_t chunks_touched;

/* An idle process maps the header alone, so that mlockall() and core dumps stay small. */
static struct shm_header *idle_header;
static struct kept_descriptor offered = { .fd = -1 };

static void *map_shared(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Writing or growing a file beyond this limit would raise SIGXFSZ. */
static bool may_write_header(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= SHM_HEADER_BYTES;
}

/* Returns 0 or an errno. */
static uint32_t map_whole_segment(int fd, struct shm_segment **out)
{
	struct stat status;
	struct shm_segment *segment;

	if (fstat(fd, &status) < 0 || status.st_size != sizeof(*segment))
		return EPROTO;
	segment = map_shared(fd, sizeof(*segment));
	if (!segment)
		return ENOMEM;
	if (segment->header.magic != SHM_MAGIC || segment->header.version != SHM_VERSION) {
		munmap(segment, sizeof(*segment));
		return EPROTO;
	}
	madvise(segment, sizeof(*segment), MADV_DONTDUMP);
	*out = segment;
	return 0;
}

/* Takes a segment that the recorder made, and closes fd. */
const uint32_t *tracemark_shm_adopt(int fd)
{
	struct shm_segment *segment = NULL;
	uint32_t refusal = map_whole_segment(fd, &segment);

	if (refusal && may_write_header())
		(void)!pwrite(fd, &refusal, sizeof(refusal), offsetof(struct shm_header, refusal));
	syscall(SYS_close, fd);
	store_release(&whole_segment, segment);
	return segment ? &segment->header.gate : NULL;
}

/* Makes a header for a recorder to find in /proc/PID/fd, grow into a segment and open. */
const uint32_t *tracemark_shm_offer(void)
{
	int fd = may_write_header() ? memfd_create(SHM_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1;

	if (fd < 0)
		return NULL;
	if (ftruncate(fd, SHM_HEADER_BYTES) == 0)
		idle_header = map_shared(fd, SHM_HEADER_BYTES);
	if (!idle_header) {
		syscall(SYS_close, fd);
		return NULL;
	}
	idle_header->version = SHM_VERSION;
	store_release(&idle_header->magic, SHM_MAGIC);
	tracemark_keep(&offered, tracemark_move_high(fd, false));
	return &idle_header->gate;
}

void tracemark_shm_withdraw(void)
{
	tracemark_let_go(&offered);
}

/* In the child of a fork, which must not write to its parent's segment. */
void tracemark_shm_forget(bool unmap)
{
	tracemark_shm_withdraw();
	if (unmap && whole_segment)
		munmap(whole_segment, sizeof(*whole_segment));
	if (unmap && idle_header)
		munmap(idle_header, SHM_HEADER_BYTES);
	whole_segment = NULL;
	chunks_touched = 0;
	idle_header = NULL;
}

/* Maps the rest of the segment once a recorder has attached. That needs no descriptor. */
struct shm_segment *tracemark_segment(void)
{
	struct shm_segment *segment = load_acquire(&whole_segment), *rival = NULL;

	if (likely(segment) || !idle_header || !load_acquire(&idle_header->gate))
		return segment;
	segment = mremap(idle_header, 0, sizeof(*segment), MREMAP_MAYMOVE);
	if (segment == MAP_FAILED) {
		add_relaxed(&idle_header->dropped, 1);
		return NULL;
	}
	madvise(segment, sizeof(*segment), MADV_DONTDUMP);
	if (compare_swap(&whole_segment, &rival, segment))
		return segment;
	munmap(segment, sizeof(*segment));
	return rival;
}

/* The first claimed chunk after index, going round; any chunk if there is none. */
static size_t next_claimed(const struct shm_header *header, size_t index)
{
	for (size_t words = 0; words <= SHM_CLAIM_WORDS; words++, index |= 63) {
		uint64_t bits;

		index = (index + 1) % SHM_CHUNKS;
		bits = load_acquire(&header->claimed[index / 64]) >> index % 64;
		if (bits)
			return index + (size_t)__builtin_ctzll(bits);
	}
	return index;
}

/* Closes the chunks of threads that have ended, a few at a time. */
static void sweep(struct shm_segment *segment)
{
	static size_t resume_at;
	size_t index = load_relaxed(&resume_at), first = SHM_CHUNKS, checked = 0;

	for (size_t seen = 0; seen < CHUNKS_READ_PER_SWEEP && checked < OWNERS_CHECKED_PER_SWEEP;
	     seen++) {
		uint32_t *owner_word, owner;

		index = next_claimed(&segment->header, index);
		if (index == first)
			break;
		if (!seen)
			first = index;
		owner_word = &segment->chunks[index].header.owner;
		owner = load_relaxed(owner_word);
		if (!owner || owner == SHM_CHUNK_CLOSED)
			continue;
		checked++;
		if (tracemark_thread_is_gone(owner))
			compare_swap(owner_word, &owner, SHM_CHUNK_CLOSED);
	}
	store_relaxed(&resume_at, index);
}

/* The index of the lowest free chunk, now claimed, or SHM_CHUNKS. */
static size_t claim_index(struct shm_header *header)
{
	for (size_t i = 0; i < SHM_CLAIM_WORDS; i++) {
		uint64_t bits = load_relaxed(&header->claimed[i]);

		while (bits != UINT64_MAX) {
			unsigned int bit = (unsigned int)__builtin_ctzll(~bits);

			if (compare_swap(&header->claimed[i], &bits, bits | (uint64_t)1 << bit))
				return i * 64 + bit;
		}
	}
	return SHM_CHUNKS;
}

/* Markers go idle again if the recorder died. One that was merely stopped reopens the gate. */
static void handle_exhaustion(struct shm_segment *segment)
{
	static unsigned int failures;

	if (add_relaxed(&failures, 1) % FAILED_CLAIMS_PER_SWEEP)
		return;
	sweep(segment);
	if (clock_ns(CLOCK_MONOTONIC) >
	    load_relaxed(&segment->header.heartbeat_ns) + RECORDER_SILENCE_MAX_NS)
		store_relaxed(&segment->header.gate, 0);
}

/*
 * A thread that has filled one chunk will fill the next: one call is cheaper than a fault
 * a page.
 */
static void prefault(struct shm_segment *segment, size_t index)
{
	if (index < load_relaxed(&chunks_touched))
		return;
	store_relaxed(&chunks_touched, index + 1);
	madvise(&segment->chunks[index], sizeof(segment->chunks[index]), MADV_POPULATE_WRITE);
}

struct shm_chunk *tracemark_shm_claim(struct shm_segment *segment, bool is_new_thread)
{
	static uint64_t full_at_heartbeat;
	uint64_t heartbeat = load_relaxed(&segment->header.heartbeat_ns);
	size_t index = SHM_CHUNKS;

	/* A full segment is not worth searching again before the next drain. */
	if (heartbeat != load_relaxed(&full_at_heartbeat))
		index = claim_index(&segment->header);
	if (index == SHM_CHUNKS) {
		store_relaxed(&full_at_heartbeat, heartbeat);
		handle_exhaustion(segment);
		return NULL;
	}
	if (is_new_thread || index >= SHM_CHUNKS / 2)
		sweep(segment);
	if (!is_new_thread)
		prefault(segment, index);

	/* The recorder orders us after the chunk's last user; this tells ThreadSanitizer so. */
	(void)load_acquire(&segment->chunks[index].header.used);
	return &segment->chunks[index];
}

static uint16_t length_of(const char *string)
{
	size_t length = string ? strnlen(string, TRACEMARK_TEXT_MAX + 1) : 0;

	return (uint16_t)utf8_truncate(string, length, TRACEMARK_TEXT_MAX);
}

static char *append(char *to, const char *string, size_t length)
{
	return length ? mempcpy(to, string, length) : to;
}

/* Adds a site to the dictionary, and returns its id; 0 if there is no room. */
uint32_t tracemark_shm_describe(struct shm_segment *segment, const struct tracemark_site *site)
{
	struct shm_site lengths = { site->line, length_of(site->name), length_of(site->function),
				    length_of(site->file) };
	uint32_t words = (uint32_t)shm_words_for(sizeof(lengths) + lengths.name_length +
						 lengths.function_length + lengths.file_length);
	uint32_t used = load_relaxed(&segment->header.dictionary_used);
	char *to;

	do {
		if (used >= SHM_DICTIONARY_WORDS - words)
			return 0;
	} while (!compare_swap(&segment->header.dictionary_used, &used, used + words));

	to = mempcpy(&segment->dictionary[used + 1], &lengths, sizeof(lengths));
	to = append(to, site->name, lengths.name_length);
	to = append(to, site->function, lengths.function_length);
	append(to, site->file, lengths.file_length);
	return used + 1;
}

/* SPDX-License-Identifier: MIT */
#include "lib/shm/allocate.h"

#include <string.h>

#include "lib/core/thread_id.h"
#include "lib/protocol/clock.h"
#include "lib/shm/segment.h"

#define CHUNKS_READ_PER_SWEEP 64
#define OWNERS_CHECKED_PER_SWEEP 8
#define FAILED_CLAIMS_PER_SWEEP 1024
#define RECORDER_SILENCE_MAX_NS 5000000000u

static size_t mapped_chunks(void)
{
	return load_relaxed(&tracemark_shm.chunks);
}

/* The first claimed chunk after index, going round; any chunk if there is none. */
static size_t next_claimed(const struct shm_header *header, size_t index)
{
	for (size_t words = 0; words <= mapped_chunks() / 64; words++, index |= 63) {
		uint64_t bits;

		index = (index + 1) % mapped_chunks();
		bits = load_acquire(&header->claimed[index / 64]) >> index % 64;
		if (bits)
			return index + (size_t)__builtin_ctzll(bits);
	}
	return index;
}

/* Closes the chunks of this process's threads that have ended, a few at a time. */
static void sweep(struct shm_segment *segment)
{
	static size_t resume_at;
	size_t index = load_relaxed(&resume_at), first = SHM_CHUNKS, checked = 0;

	for (size_t seen = 0; seen < CHUNKS_READ_PER_SWEEP && checked < OWNERS_CHECKED_PER_SWEEP;
	     seen++) {
		struct shm_chunk_header *chunk;
		uint32_t owner;

		index = next_claimed(&segment->header, index);
		if (index == first)
			break;
		if (!seen)
			first = index;
		chunk = &segment->chunks[index].header;
		owner = load_acquire(&chunk->owner);
		if (!owner || owner == SHM_CHUNK_CLOSED ||
		    load_relaxed(&chunk->pid) != (uint32_t)tracemark_process.pid)
			continue;
		checked++;
		if (thread_is_gone(owner))
			compare_swap(&chunk->owner, &owner, SHM_CHUNK_CLOSED);
	}
	store_relaxed(&resume_at, index);
}

/* The index of the lowest free chunk, now claimed, or SHM_CHUNKS. */
static size_t claim_index(struct shm_header *header)
{
	for (size_t i = 0; i < mapped_chunks() / 64; i++) {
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
	if (is_new_thread || index >= mapped_chunks() / 2)
		sweep(segment);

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

static uint32_t words_of(const struct shm_site *entry)
{
	return (uint32_t)shm_words_for(sizeof(*entry) + entry->name_length +
				       entry->function_length + entry->file_length);
}

/* Moves *strings on, if they start with string. */
static bool take_string(const char **strings, const char *string, size_t length)
{
	*strings += length;
	return !length || memcmp(*strings - length, string, length) == 0;
}

/* The site's id, or 0. An entry that is still being written can only make us miss it. */
static uint32_t search_dictionary(const struct shm_segment *segment,
				  const struct tracemark_site *site, const struct shm_site *lengths)
{
	uint32_t used = load_acquire(&segment->header.dictionary_used);
	const struct shm_site *entry;

	used = min(used, SHM_DICTIONARY_WORDS - 1);
	for (uint32_t id = 1; id + words_of(lengths) <= used + 1; id += words_of(entry)) {
		const char *strings;

		entry = (const struct shm_site *)&segment->dictionary[id];
		strings = entry->strings;
		if (memcmp(entry, lengths, sizeof(*entry)) == 0 &&
		    take_string(&strings, site->name, lengths->name_length) &&
		    take_string(&strings, site->function, lengths->function_length) &&
		    take_string(&strings, site->file, lengths->file_length))
			return id;
	}
	return 0;
}

/* Adds a site to the dictionary, and returns its id; 0 if there is no room. */
uint32_t tracemark_shm_describe(struct shm_segment *segment, const struct tracemark_site *site,
				bool is_wait)
{
	struct shm_site lengths = { site->line, length_of(site->name), length_of(site->function),
				    length_of(site->file), is_wait };
	uint32_t words = words_of(&lengths), used = load_relaxed(&segment->header.dictionary_used);
	char *to;

	/* A server's children all meet the same sites, and would fill the dictionary with them. */
	if (tracemark_shm.is_inherited) {
		uint32_t id = search_dictionary(segment, site, &lengths);

		if (id)
			return id;
	}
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

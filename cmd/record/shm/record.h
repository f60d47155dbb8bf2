/* SPDX-License-Identifier: MIT */
/* For the reader: what one record of a chunk says. */
#ifndef RECORD_SHM_RECORD_H
#define RECORD_SHM_RECORD_H

#include "record/shm/reader.h"

#define DROPS_MAX (1LL << 48)

#define read_once(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)

struct chunk_cursor {
	struct shm_source *source;
	struct shm_chunk *chunk;
	u32 at, end; /* words */
	s64 ns; /* of the record at "at", once it is queued */
	u64 writer; /* the source and the thread; 0 until that is identified */
	s32 pid, tid;
	bool counts_ticks;
	bool is_closed;
	bool is_damaged;
};

struct shm_site_info {
	str_id name;
	u32 site;
	struct format *format; /* NULL until it is needed */
};

static inline s64 convert_time(struct shm_reader *reader, const struct chunk_cursor *cursor,
			       u64 stamp)
{
	s64 first_ns, last_ns;

	if (likely(cursor->counts_ticks))
		return tick_clock_ns(&reader->clock, stamp);
	stamp -= (u64)cursor->source->clock_offset_ns;
	first_ns = tick_clock_first_ns(&reader->clock);
	last_ns = tick_clock_last_ns(&reader->clock);
	return stamp > (u64)last_ns ? last_ns : max((s64)stamp, first_ns);
}

/*
 * Completes an event that has its time and thread, from a record that lies within its chunk. *info
 * becomes its site, or NULL. False if it is malformed.
 */
bool shm_record_read(struct shm_reader *reader, struct chunk_cursor *cursor, const uint64_t *record,
		     u64 head, struct shm_site_info **info, struct event *event);

/*
 * The text of a begin or a message, with its pattern after those of the batch. Returns 1; or 0 if
 * there is none, or the block's name says it all; or -1 if it is malformed.
 */
int shm_record_text(struct shm_reader *reader, struct shm_site_info *info, const uint64_t *record,
		    u64 head, struct split_text *text);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Turns the segments of any number of processes into one stream in time order.
 * A process can change its segment at any moment, so each value is read once, and
 * checked after that.
 */
#ifndef RECORD_SHM_READER_H
#define RECORD_SHM_READER_H

#include <sys/types.h>

#include "base/heap.h"
#include "lib/protocol/shm_layout.h"
#include "record/feature.h"
#include "record/shm/clock.h"
#include "record/shm/deferred_printf.h"
#include "trace/batch.h"
#include "trace/trace.h"

/* One copy of the library in one process, and in the children that inherit its segment. */
struct shm_source {
	struct shm_segment *segment;
	pid_t pid; /* in our PID namespace; 0 if it has none there */
	s64 clock_offset_ns; /* what its time namespace adds to CLOCK_MONOTONIC */

	u64 number; /* from 1, once it has a record */
	VEC(struct chunk_cursor) cursors; /* by chunk, up to the highest that was ever claimed */
	struct map sites; /* struct shm_site_info by id */
	size_t dictionary_words_read;
	u64 drops_reported;
	bool has_unread; /* after a drain: there are records past its limit */
};

static inline pid_t shm_chunk_pid(const struct shm_source *source,
				  const struct shm_chunk_header *header)
{
	return header->is_inherited ? (pid_t)(header->pid & INT32_MAX) : source->pid;
}

#define REPEAT_BITS 12
#define BATCH_OCCURRENCES 128
#define BATCH_PATTERN_BYTES 8192

/* What tells a record from others, apart from its time and its text or words. */
struct repeat_key {
	u64 head, writer;
	u64 location; /* of a call or a return; else 0 */
};

enum repeat_kind { REPEAT_PLAIN, REPEAT_WITH_TEXT, REPEAT_WITH_WORDS };

/* The event for a record that was sent lately, so that the next like it need not be decoded. */
struct repeat {
	struct repeat_key key;
	enum repeat_kind kind;
	struct shm_site_info *site;
	struct repeated_event repeated;
};

/* Zeroed but for its first four members. */
struct shm_reader {
	struct trace *trace;
	struct sink *sink;

	/* Gives the id, in the recording, of the thread that wrote a chunk from first_ns on. */
	int (*identify)(struct shm_reader *reader, const struct shm_source *source,
			const struct shm_chunk_header *header, s64 first_ns, s32 *tid);

	/* NULL to send calls and returns as the extension records that they are. */
	struct call_namer *call_namer;

	struct tick_clock clock;
	bool snapshot_wanted;
	heap_t ready; /* cursors, by the time of their next record */
	struct buf string; /* of a site */
	char text[SHM_TEXT_MAX]; /* of a record that is sent by itself */
	u64 ext_words[EXT_WORDS_MAX];
	u64 sources_seen;
	struct event blank; /* gcc copies this faster than it clears one */
	struct repeat repeats[1 << REPEAT_BITS];

	/* Repeats that are yet to be sent, and the texts of those that have one. */
	size_t batch_count, pattern_bytes;
	struct event_occurrence batch[BATCH_OCCURRENCES];
	struct split_text texts[BATCH_OCCURRENCES];
	char patterns[BATCH_PATTERN_BYTES + TEXT_ROOM_BYTES];
};

void shm_source_init(struct shm_source *source, struct shm_segment *segment, pid_t pid);

/* Passes over what the segment holds already, which belongs to an earlier recording. */
void shm_source_skip(struct shm_source *source);

/* A process closes the chunks of its own ended threads. This closes those of ended children. */
void shm_source_close_orphans(struct shm_source *source);

void shm_source_release(struct shm_source *source);

/*
 * A drain: scan every source, add a sample to the clock, which is thus later
 * than every record seen, queue every source, send, and recycle every source.
 */
void shm_source_scan(struct shm_source *source);
void shm_reader_queue(struct shm_reader *reader, struct shm_source *source, s64 until_ns);
int shm_reader_send(struct shm_reader *reader, s64 until_ns);
void shm_source_recycle(struct shm_source *source);

/* For markers that belong to no thread. count is -1 if it is unknown. */
int shm_reader_send_loss(struct shm_reader *reader, s64 count);

/* For the end of a source: the drops that no thread lived to report. */
int shm_reader_send_drops(struct shm_reader *reader, struct shm_source *source);

void shm_reader_release(struct shm_reader *reader);

#endif

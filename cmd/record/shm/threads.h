/* SPDX-License-Identifier: MIT */
/*
 * Which thread wrote a chunk. A thread knows only its id in its own PID
 * namespace, and the recording needs the one in the scheduler's events.
 */
#ifndef RECORD_SHM_THREADS_H
#define RECORD_SHM_THREADS_H

#include "record/feature.h"
#include "record/shm/reader.h"

struct pool_threads {
	struct session *session;
	bool sees_recorded_ids; /* /proc here shows the ids that the recording uses */
	struct map ties; /* an s32 tid by the number in its "tm:thread" marker */
	struct map known; /* struct pool_thread by pid and the thread's own id */
	s32 invented;
	struct buf file;
};

void pool_threads_init(struct pool_threads *threads, struct session *session);
void pool_threads_tie(struct pool_threads *threads, u64 tie, s32 tid);

/* For pool_reader.identify. It sends an EVENT_TASK for a thread that is new or renamed. */
int pool_threads_identify(struct pool_threads *threads, const struct pool_source *source,
			  const struct pool_chunk_header *header, s64 first_ns, s32 *tid);

void pool_threads_release(struct pool_threads *threads);

#endif

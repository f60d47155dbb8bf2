/* SPDX-License-Identifier: MIT */
/*
 * Which thread wrote a chunk. A thread knows only its id in its own PID
 * namespace, and the recording needs the one in the scheduler's events.
 */
#ifndef RECORD_SHM_THREADS_H
#define RECORD_SHM_THREADS_H

#include "record/feature.h"
#include "record/shm/reader.h"

struct shm_threads {
	struct session *session;
	bool sees_recorded_ids; /* /proc here shows the ids that the recording uses */
	struct map tid_keys; /* an s32 tid by the number in its "tm:thread" marker */
	struct map known; /* struct shm_thread by pid and the thread's own id: see find_thread() */
	s32 invented;
	struct buf file;
};

void shm_threads_init(struct shm_threads *threads, struct session *session);
void shm_threads_add_tid_key(struct shm_threads *threads, u64 tid_key, s32 tid);

/* For shm_reader.identify. It sends an EVENT_TASK for a thread that is new or renamed. */
int shm_threads_identify(struct shm_threads *threads, const struct shm_source *source,
			 const struct shm_chunk_header *header, s64 first_ns, s32 *tid);

void shm_threads_release(struct shm_threads *threads);

#endif

/* SPDX-License-Identifier: MIT */
/* Markers that never reached the recorder. Each loss is an event, and a warning gives its cause. */
#ifndef RECORD_MARKERS_LOSSES_H
#define RECORD_MARKERS_LOSSES_H

#include "record/shm/reader.h"

/* Sends what a process has counted since seen, and updates that. pid is 0 if it is not known. */
int losses_send_counted(struct shm_reader *reader, const struct loss_counts *counts,
			u64 seen[LOSS_CAUSES], pid_t pid);

/* A loss of unknown size. */
int losses_send_uncounted(struct shm_reader *reader, const char *format, ...) printf_like(2, 3);

/* For the end of a source: what it dropped and has not reported, or could not even count. */
int losses_send_last(struct shm_reader *reader, struct shm_source *source, u64 drops_before);

#endif

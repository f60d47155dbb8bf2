/* SPDX-License-Identifier: MIT */
/* Where events are missing from a trace. Each function but the last is about the current packet. */
#ifndef READ_PERFETTO_LOSSES_H
#define READ_PERFETTO_LOSSES_H

#include "read/perfetto/perfetto.h"

struct losses *losses_new(void);
void losses_free(struct losses *losses);

/* Its sequence lacks packets before it. */
void losses_note_dropped(struct pftrace_pass *pass);

/* It cannot be read without those. */
void losses_note_skipped(struct pftrace_pass *pass);

/* Returns whether its CPU lacks events before it. previous_end_ns is that field, converted. */
bool losses_start_bundle(struct pftrace_pass *pass, bool has_gap, s64 previous_end_ns);

/* These send the gap that the event ends, if there is one. */
int losses_before_kernel_event(struct pftrace_pass *pass, s32 cpu, s64 ts);
int losses_before_track_event(struct pftrace_pass *pass, s32 tid);

/* Sends the gaps at the start and the end of the trace. */
int losses_finish(struct pftrace_pass *pass);

#endif

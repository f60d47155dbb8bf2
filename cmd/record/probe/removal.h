/* SPDX-License-Identifier: MIT */
/*
 * Takes the probes out of all processes at the end.
 *
 * In newer kernels a probed call holds an SRCU lock, which closing any uprobe waits for, until it
 * returns or its thread has entered no probed function for 100 ms. With probes on a main loop and
 * on a function in it, or on one that recurs, that is never. Nor can any be opened meanwhile. So if
 * closing is stuck, the program is paused for that long.
 */
#ifndef RECORD_PROBE_REMOVAL_H
#define RECORD_PROBE_REMOVAL_H

#include "record/probe/events.h"

/* The caller becomes the tracer of all its threads, and has to continue them or to end. */
void uprobes_pause_program(const struct uprobe_events *events);

/* Nothing else may use the events any more, or trace their owners. */
void uprobes_remove(const struct uprobe_events *events);

#endif

/* SPDX-License-Identifier: MIT */
/* Ordering for a stream that cannot be read twice. */
#ifndef ORDER_REORDER_WINDOW_H
#define ORDER_REORDER_WINDOW_H

#include "trace/event.h"

/*
 * Holds events back until the stream is 250 ms past them. One that comes
 * later still is moved up to the present, and a span then keeps its length.
 */
struct sink *window_open(struct sink *next);

/* Lets go of what an event at now_ns would. */
int window_advance(struct sink *window, s64 now_ns);

/* Lets go of everything. */
int window_flush(struct sink *window);
void window_close(struct sink *window);

#endif

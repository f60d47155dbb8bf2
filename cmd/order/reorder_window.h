/* SPDX-License-Identifier: MIT */
/* Ordering for a stream that cannot be read twice. */
#ifndef ORDER_REORDER_WINDOW_H
#define ORDER_REORDER_WINDOW_H

#include "trace/event.h"

/*
 * Holds events back until the stream is window_ns past them. One that comes
 * later still is moved up to the present, and a span then keeps its length.
 */
struct sink *window_open(s64 window_ns, struct sink *next);

/* Lets go of what is held up to until_ns; S64_MAX for everything. */
int window_flush(struct sink *window, s64 until_ns);
void window_close(struct sink *window);

#endif

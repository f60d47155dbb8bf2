/* SPDX-License-Identifier: MIT */
/* Gives the function_graph tracer's lines what they leave out: the thread, the time, the name. */
#ifndef READ_FTRACE_GRAPH_H
#define READ_FTRACE_GRAPH_H

#include "read/ftrace/line.h"
#include "read/reader.h"

struct graph_text;

/* Takes a line that is ready to become a record. Returns 0 or -errno. */
typedef int graph_put_line(void *context, struct event_line *line);

/* For one pass. */
struct graph_text *graph_new(struct source *source, graph_put_line *put, void *context);
void graph_free(struct graph_text *graph);

/* Whether the text is one of the tracer's lines that are no event. */
bool graph_take_other_line(struct graph_text *graph, struct text text);

/* Takes each event's line, and puts none, one or two in its place. */
int graph_take_line(struct graph_text *graph, struct event_line *line);

/* Says what was made up or left out. */
void graph_finish(struct graph_text *graph);

#endif

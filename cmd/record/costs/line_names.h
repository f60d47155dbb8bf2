/* SPDX-License-Identifier: MIT */
/*
 * Callgrind gives an inlined line to the function that it was inlined into. This names it as a
 * sampled stack does, after the function in whose source it stands.
 */
#ifndef RECORD_COSTS_LINE_NAMES_H
#define RECORD_COSTS_LINE_NAMES_H

#include "record/feature.h"
#include "symbols/symbolizer.h"

struct line_names {
	struct trace *trace;
	struct symbolizer *symbolizer;
	struct map sites; /* ours, by callgrind's site, the object's path and the address */
};

void line_names_init(struct line_names *names, struct session *session);
void line_names_release(struct line_names *names);

/* The site for an EVENT_PROFILE_LINE; its own if the object's file does not tell. */
u32 line_names_site(struct line_names *names, const struct event *line);

#endif

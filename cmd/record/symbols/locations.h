/* SPDX-License-Identifier: MIT */
/* Lookups for the library's locations, which name a DSO by an id of the library's own. */
#ifndef RECORD_SYMBOLS_LOCATIONS_H
#define RECORD_SYMBOLS_LOCATIONS_H

#include "decode/ext/instrument.h"
#include "record/feature.h"
#include "symbols/symbolizer.h"

struct location_resolver {
	struct trace *trace;
	struct symbolizer *symbolizer;
	struct map dsos; /* struct dso by the library's id */
	struct map resolved; /* by location and kind: saves finding the DSO for each frame */
	VEC(u32) frames;
};

/* Takes a zeroed one. Files are read with the rights of the program's user. */
void location_resolver_init(struct location_resolver *resolver, struct session *session);
void location_resolver_release(struct location_resolver *resolver);

/* Takes a TRACEMARK_EXT_OBJECT. */
void location_resolver_add_dso(struct location_resolver *resolver, const struct event *ext);

const struct resolved_address *location_resolve(struct location_resolver *resolver,
						enum address_kind kind, u64 location);

/* The id of the trace's stack for these return addresses. */
u32 location_resolve_stack(struct location_resolver *resolver, struct locations locations);

#endif

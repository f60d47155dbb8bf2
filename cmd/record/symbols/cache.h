/* SPDX-License-Identifier: MIT */
/* From the program's locations to the trace's names, sites and stacks; each is looked up once. */
#ifndef RECORD_SYMBOLS_CACHE_H
#define RECORD_SYMBOLS_CACHE_H

#include "decode/ext/instrument.h"
#include "record/symbols/helper.h"

struct place {
	str_id name; /* the innermost function, or the variable; 0 for a variable that has none */
	bool judged, unwanted; /* for the name filter */
	u32 count;
	u32 sites[]; /* innermost first; a function has exactly one */
};

/* Set reader.session in a zeroed one. */
struct places {
	struct symbol_reader reader;
	struct map objects; /* by id */
	struct map known; /* struct place by location and query */
	struct arena arena;
	VEC(u32) frames;
};

/* Takes a TRACEMARK_EXT_OBJECT. */
void places_add_object(struct places *places, const struct event *ext);

struct place *places_look_up(struct places *places, enum image_query query, u64 location);
u32 places_stack(struct places *places, struct locations locations);
void places_release(struct places *places);

static inline struct place *places_get(struct places *places, enum image_query query, u64 location)
{
	struct place *place = map_get(&places->known, location, query);

	return likely(place) ? place : places_look_up(places, query, location);
}

#endif

/* SPDX-License-Identifier: MIT */
/* Notices a block or a frame that took too long. */
#ifndef RECORD_FLIGHT_TRIGGER_H
#define RECORD_FLIGHT_TRIGGER_H

#include "base/error.h"
#include "record/flight/sweeper.h"

struct trigger {
	struct text name; /* of a block or a set of frame marks; "frame" means those of any set */
	s64 limit_ns;
};

/* "frame>20ms". The name points into string. */
bool trigger_parse(const char *string, struct trigger *trigger);

/* The span or frame that took too long. */
struct overrun {
	s64 duration_ns, end_ns;
	s32 tid; /* that ended it */
	struct text name; /* as in its trigger */
};

struct trigger_listener {
	void (*fired)(struct trigger_listener *self, const struct overrun *overrun);
};

/* The sink takes events as they were written, and never holds one back. */
struct sink *triggers_open(struct trace *trace, const struct trigger *triggers, size_t count,
			   struct trigger_listener *listener, struct error *err);
void triggers_close(struct sink *sink);
struct sweep_root triggers_root(struct sink *triggers);

/* The first trigger whose block has not been seen at all, or NULL. */
const struct trigger *triggers_unseen(struct sink *sink);

#endif

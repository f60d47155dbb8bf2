/* SPDX-License-Identifier: MIT */
/* An ftrace buffer that is ours for a while: a private instance, or the borrowed top level. */
#ifndef RECORD_FTRACE_INSTANCE_H
#define RECORD_FTRACE_INSTANCE_H

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"

struct setting {
	char *file, *value;
};

struct instance {
	struct tracefs_instance *handle; /* NULL when closed */
	const char *tracefs;
	char *path;
	bool is_top_level;
	int lock_fd; /* locked for as long as we live, which tells other recorders so */
	VEC(struct setting) saved; /* of the top level, oldest first */
};

/* tracefs must outlive the instance. On failure there is nothing to close. */
int instance_create(struct instance *instance, const char *tracefs, struct error *err);
int instance_borrow_top_level(struct instance *instance, const char *tracefs, struct error *err);

/* Removes or restores it; -EBUSY if another process has one of its files open. */
int instance_close(struct instance *instance, struct error *err);

/* Removes the instances of recorders that have died, and no others. Returns how many. */
int instance_remove_stale(const char *tracefs);

/* Writes a control file; at the top level, it gets its present value back on closing. */
int instance_set(struct instance *instance, const char *file, const char *value, struct error *err);

/* The same for an event's filter. If the kernel refuses it, the event has none. */
int instance_set_filter(struct instance *instance, const char *file, const char *filter,
			struct error *err);

bool instance_has(const struct instance *instance, const char *file);
bool instance_read(const struct instance *instance, const char *file, struct buf *out);

/* Returns the descriptor, which is O_CLOEXEC, or -errno. */
int instance_open_file(const struct instance *instance, const char *file, int flags,
		       struct error *err);

/* Whether anybody has a tracer or an event enabled at the top level. */
bool top_level_is_in_use(const char *tracefs);

#endif

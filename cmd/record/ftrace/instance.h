/* SPDX-License-Identifier: MIT */
/*
 * An ftrace buffer that is ours for a while: a private instance, or the borrowed top level.
 * Call mount_reach_tracefs() before any of this.
 */
#ifndef RECORD_FTRACE_INSTANCE_H
#define RECORD_FTRACE_INSTANCE_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"

#define OPTION_COPY_MARKERS "options/copy_trace_marker"

struct instance {
	struct tracefs_instance *handle; /* NULL when closed */
	char *path;
	bool is_top_level;
	int lock_fd; /* locked for as long as we live, which tells other recorders so */
	VEC(struct saved_setting) saved; /* of the top level, oldest first */
	struct arena saved_text;
};

/* On failure there is nothing to close. */
int instance_create(struct instance *instance, struct error *err);
int instance_borrow_top_level(struct instance *instance, struct error *err);

/* Removes or restores it; -EBUSY if another process has one of its files open. */
int instance_close(struct instance *instance, struct error *err);

/* Removes the instances of recorders that have died, and no others. Returns how many. */
int instance_remove_stale(void);

/* Writes a control file; at the top level, it gets its present value back on closing. */
int instance_set(struct instance *instance, const char *file, const char *value, struct error *err);

/* These are undone likewise. An event starts out with no filter, and has none after a refusal. */
int instance_enable_event(struct instance *instance, const char *system, const char *event,
			  struct error *err);
int instance_filter_event(struct instance *instance, const char *system, const char *event,
			  const char *filter, struct error *err);

/* For a list, such as set_ftrace_filter. It is undone only after instance_remember(). */
int instance_append(struct instance *instance, const char *file, const char *item,
		    struct error *err);

/* At the top level, has the file get its present value back on closing, whoever changes it. */
int instance_remember(struct instance *instance, const char *file, struct error *err);

/* It is removed on closing. */
int instance_add_trigger(struct instance *instance, const char *system, const char *event,
			 const char *trigger, struct error *err);

bool instance_has(const struct instance *instance, const char *file);

/* These replace what out holds. On failure, errno says why. */
bool top_level_read(const char *file, struct buf *out);
bool instance_read(const struct instance *instance, const char *file, struct buf *out);

/* Returns the descriptor, which is O_CLOEXEC, or -errno. */
int instance_open_file(const struct instance *instance, const char *file, int flags,
		       struct error *err);

/* Whether anybody has a tracer or an event enabled at the top level. */
bool top_level_is_in_use(void);

#endif

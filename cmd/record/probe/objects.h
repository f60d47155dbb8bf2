/* SPDX-License-Identifier: MIT */
/* The files in which probes are looked for: the program's executable, then its libraries. */
#ifndef RECORD_PROBE_OBJECTS_H
#define RECORD_PROBE_OBJECTS_H

#include "record/feature.h"
#include "symbols/probe_points.h"

struct probed_object {
	char *path; /* in the program's root */
	const char *name; /* the last part of that */
	int fd; /* O_PATH, so that the file which was read is the one that gets probed; or -1 */
	int status; /* of reading it: 0 or -errno */
	bool was_read;
	struct probe_points points;
};

/* Set the session in a zeroed one. */
struct probed_objects {
	struct session *session;
	struct symbol_helper helper;
	VEC(struct probed_object *) list;
	size_t own_count; /* the first so many are the program's; the rest were named */
};

/* Lists the program's own. The first is its executable. */
int probed_objects_list(struct probed_objects *objects);

/* By a path, the start of a library's name, or a command. NULL if there is none. */
struct probed_object *probed_objects_find(struct probed_objects *objects, struct text name);

/* Fills in its points, unless that has been tried. Returns its status. */
int probed_object_read(struct probed_objects *objects, struct probed_object *object);

/* Keeps of each only its name and its descriptor. */
void probed_objects_shrink(struct probed_objects *objects);
void probed_objects_release(struct probed_objects *objects);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A marker names its file as the compiler was given it, often by a relative path. The frames of
 * stacks have the whole path, from the debug information.
 */
#ifndef TRACE_FULL_PATHS_H
#define TRACE_FULL_PATHS_H

#include "trace/trace.h"

/* Fills an empty map from the trace's sites. Release it with free(). */
void full_paths_find(struct map *paths, const struct trace *trace);

/* The only absolute path that ends in file, or else file. */
str_id full_path_of(const struct map *paths, str_id file);

#endif

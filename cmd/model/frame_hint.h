/* SPDX-License-Identifier: MIT */
#ifndef MODEL_FRAME_HINT_H
#define MODEL_FRAME_HINT_H

#include "base/error.h"
#include "trace/trace.h"

/* Adds to err how this capture, or another of its program, could have frames. Returns -errno. */
int frames_hint_none(const struct trace *trace, struct error *err);

#endif

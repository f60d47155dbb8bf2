/* SPDX-License-Identifier: MIT */
/* The messages between helper_client.c and helper_server.c, one packet each. */
#ifndef SYMBOLS_HELPER_PROTOCOL_H
#define SYMBOLS_HELPER_PROTOCOL_H

#include <limits.h>

#include "symbols/dso.h"

/* A reply is an errno in one byte, and then what the operation gives. */
#define HELPER_REPLY_BYTES_MAX (64 << 10)

enum helper_operation {
	HELPER_OPEN, /* gives what elf_file_put_segments() does */
	HELPER_LOOK_UP, /* gives what elf_file_put_frames() does */
	HELPER_UNWIND_PLACE, /* gives what unwind_place_put() does */
	HELPER_CLOSE, /* gives nothing */
	HELPER_PROBE_POINTS, /* gives a part of what elf_file_put_probe_points() does */
};

struct helper_request {
	enum helper_operation operation;
	u32 dso; /* a number of the client's choice */

	/* For HELPER_LOOK_UP and HELPER_UNWIND_PLACE. */
	enum address_kind kind;
	u64 address;

	/* For HELPER_PROBE_POINTS: how many bytes earlier replies gave. */
	u64 position;

	/* For HELPER_OPEN. */
	struct dso_identity identity;
	s32 pid;
	char path[PATH_MAX]; /* sent only as far as its NUL */
};

/* Answers requests until the client hangs up. The process must then exit, which frees all. */
void helper_serve(int fd);

#endif

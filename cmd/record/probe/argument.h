/* SPDX-License-Identifier: MIT */
/* The arguments of a USDT probe, which its note gives as operands in x86-64's AT&T syntax. */
#ifndef RECORD_PROBE_ARGUMENT_H
#define RECORD_PROBE_ARGUMENT_H

#include "record/probe/probe.h"

/* In the kernel's struct pt_regs; -1 unless it names a 64-bit general register. */
int register_offset(struct text name);

/* The one with that number, or for TEXT_ARGUMENT_GUESSED the first of a pointer's size. */
struct string_argument string_argument_find(const char *arguments, s32 number);

#endif

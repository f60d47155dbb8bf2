/* SPDX-License-Identifier: MIT */
/* The samples of the kernel's perf events, from a live ring or from a perf.data. */
#ifndef FORMAT_PERF_SAMPLE_H
#define FORMAT_PERF_SAMPLE_H

#include <linux/perf_event.h>

#include "symbols/registers.h"

/* The registers that unwinding can use, as perf numbers them on this architecture. */
#ifdef __x86_64__
#define PERF_UNWIND_REGISTERS 0xff01ffULL
#else
#define PERF_UNWIND_REGISTERS ((1ULL << REGISTER_COUNT) - 1)
#endif

/* The members of a perf_event_attr that decide what a sample holds. */
struct perf_layout {
	u64 sample_type;
	u64 read_format;
	u64 branch_sample_type;
	u64 user_registers;
};

/* What the layout lacks is 0 or empty, but -1 for pid, tid and cpu. */
struct perf_sample {
	s32 pid, tid, cpu;
	u64 time, id, ip, period;
	struct text counts; /* for perf_sample_next_count() */
	struct text chain; /* u64 addresses, and the kernel's markers of context */
	struct text raw; /* a tracepoint's record */
	u64 abi, register_mask;
	struct text registers, stack; /* of user space; none in a thread that is exiting */
};

/* body follows the header. False if it is too short. What comes after the stack is not read. */
bool perf_sample_parse(const struct perf_layout *layout, struct cursor body,
		       struct perf_sample *sample);

/* With sample_id_all, any other record ends with ids and a time. Takes those off body. */
bool perf_sample_take_id(const struct perf_layout *layout, struct cursor *body,
			 struct perf_sample *sample);

/* Takes the next of a sample's counts, which are those of each event of its group. */
bool perf_sample_next_count(const struct perf_layout *layout, struct cursor *counts, u64 *id,
			    u64 *count);

/* For a sample from this architecture. No register is known if there is nothing to unwind. */
struct stack_copy perf_sample_user_state(const struct perf_sample *sample,
					 struct registers *registers);

#endif

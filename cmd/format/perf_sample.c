// SPDX-License-Identifier: MIT
#include "format/perf_sample.h"

/* Newer than the oldest headers that this builds with. */
#define FORMAT_LOST BIT(4)
#define BRANCH_HW_INDEX BIT(17)
#define BRANCH_COUNTERS BIT(19)

#define BRANCH_WORDS 3
#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define ID_FIELDS                                                                      \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* The DWARF number of each of PERF_UNWIND_REGISTERS, by perf's. */
#ifdef __x86_64__
#define dwarf_number(i) \
	((const u8[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12, 13, 14, 15 }[i])
#else
#define dwarf_number(i) (i)
#endif

static u64 bit_count(u64 bits)
{
	return (u64)__builtin_popcountll(bits);
}

/* No record is long enough for a count that would overflow. */
static struct text take_words(struct cursor *in, u64 count, u64 words_each)
{
	return cursor_text(in, min(count, UINT16_MAX) * words_each * sizeof(u64));
}

static u64 take_if(struct cursor *in, bool is_there)
{
	return is_there ? cursor_u64(in) : 0;
}

static void take_thread_and_time(u64 type, struct cursor *in, struct perf_sample *sample)
{
	if (type & PERF_SAMPLE_TID) {
		sample->pid = (s32)cursor_u32(in);
		sample->tid = (s32)cursor_u32(in);
	}
	sample->time = take_if(in, type & PERF_SAMPLE_TIME);
}

static void take_id_and_cpu(u64 type, struct cursor *in, struct perf_sample *sample)
{
	if (type & PERF_SAMPLE_ID)
		sample->id = cursor_u64(in);
	take_if(in, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = (s32)cursor_u32(in);
		cursor_take(in, sizeof(u32));
	}
}

/* A group has the times once, before its counts. A lone event has them after its count. */
static struct text take_counts(u64 format, struct cursor *in)
{
	u64 words = 1 + bit_count(format & (PERF_FORMAT_ID | FORMAT_LOST));
	u64 times = bit_count(format & FORMAT_TIMES), count;

	if (!(format & PERF_FORMAT_GROUP))
		return take_words(in, 1, words + times);
	count = cursor_u64(in);
	take_words(in, times, 1);
	return take_words(in, count, words);
}

bool perf_sample_next_count(const struct perf_layout *layout, struct cursor *counts, u64 *id,
			    u64 *count)
{
	u64 format = layout->read_format;

	*count = cursor_u64(counts);
	if (!(format & PERF_FORMAT_GROUP))
		take_words(counts, bit_count(format & FORMAT_TIMES), 1);
	*id = take_if(counts, format & PERF_FORMAT_ID);
	take_if(counts, format & FORMAT_LOST);
	return !counts->overrun;
}

static void skip_branches(u64 branch_type, struct cursor *in)
{
	u64 count = cursor_u64(in);

	take_if(in, branch_type & BRANCH_HW_INDEX);
	take_words(in, count, BRANCH_WORDS + !!(branch_type & BRANCH_COUNTERS));
}

static void take_user_state(const struct perf_layout *layout, struct cursor *in,
			    struct perf_sample *sample)
{
	u64 copied;

	sample->abi = take_if(in, layout->sample_type & PERF_SAMPLE_REGS_USER);
	if (sample->abi != PERF_SAMPLE_REGS_ABI_NONE) {
		sample->register_mask = layout->user_registers;
		sample->registers = take_words(in, bit_count(layout->user_registers), 1);
	}
	sample->stack = cursor_text(in, take_if(in, layout->sample_type & PERF_SAMPLE_STACK_USER));
	copied = take_if(in, sample->stack.len);
	sample->stack.len = min(sample->stack.len, copied);
}

bool perf_sample_parse(const struct perf_layout *layout, struct cursor body,
		       struct perf_sample *sample)
{
	u64 type = layout->sample_type;

	*sample = (struct perf_sample){ -1, -1, -1 };
	sample->id = take_if(&body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_if(&body, type & PERF_SAMPLE_IP);
	take_thread_and_time(type, &body, sample);
	take_if(&body, type & PERF_SAMPLE_ADDR);
	take_id_and_cpu(type, &body, sample);
	sample->period = take_if(&body, type & PERF_SAMPLE_PERIOD);
	if (type & PERF_SAMPLE_READ)
		sample->counts = take_counts(layout->read_format, &body);
	sample->chain = take_words(&body, take_if(&body, type & PERF_SAMPLE_CALLCHAIN), 1);
	if (type & PERF_SAMPLE_RAW)
		sample->raw = cursor_text(&body, cursor_u32(&body));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(layout->branch_sample_type, &body);
	take_user_state(layout, &body, sample);
	return !body.overrun;
}

bool perf_sample_take_id(const struct perf_layout *layout, struct cursor *body,
			 struct perf_sample *sample)
{
	u64 type = layout->sample_type, size = bit_count(type & ID_FIELDS) * sizeof(u64);
	struct cursor id = *body;

	*sample = (struct perf_sample){ -1, -1, -1 };
	if (size > cursor_left(body))
		return false;
	body->end -= size;
	id.at = body->end;
	take_thread_and_time(type, &id, sample);
	take_id_and_cpu(type, &id, sample);
	if (type & PERF_SAMPLE_IDENTIFIER)
		sample->id = cursor_u64(&id);
	return true;
}

struct stack_copy perf_sample_user_state(const struct perf_sample *sample,
					 struct registers *registers)
{
	struct cursor in = cursor_of(sample->registers.ptr, sample->registers.len);
	u64 pc;

	*registers = (struct registers){ 0 };
	for (u64 rest = sample->register_mask; rest; rest &= rest - 1) {
		u32 number = (u32)__builtin_ctzll(rest);
		u64 value = cursor_u64(&in);

		if (PERF_UNWIND_REGISTERS >> number & 1)
			register_set(registers, dwarf_number(number), value);
	}
	if (!register_get(registers, REGISTER_PC, &pc))
		registers->known = 0;
	/* Of a 32-bit program, only the innermost frame can be had. */
	if (sample->abi != PERF_SAMPLE_REGS_ABI_64)
		return (struct stack_copy){ 0 };
	return (struct stack_copy){ registers->values[REGISTER_SP], sample->stack };
}

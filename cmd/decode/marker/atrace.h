/* SPDX-License-Identifier: MIT */
/* Android's marker syntax, for its own dialect and those that extend it. */
#ifndef DECODE_MARKER_ATRACE_H
#define DECODE_MARKER_ATRACE_H

#include "decode/decoder.h"

/* Removes "X|pid|" from the front of a marker, or all of "X|pid". Changes nothing on failure. */
static inline bool atrace_take_header(struct text *text, s32 *pid)
{
	const size_t first_digit = 2, digits_max = 9;
	size_t at = first_digit;
	s32 value = 0;

	if (text->len <= first_digit || text->ptr[1] != '|')
		return false;
	for (; at < text->len && text->ptr[at] != '|'; at++) {
		unsigned int digit = (u8)text->ptr[at] - (unsigned int)'0';

		if (digit > 9 || at == first_digit + digits_max)
			return false;
		value = value * 10 + (s32)digit;
	}
	if (at == first_digit)
		return false;
	at += at < text->len;
	*text = (struct text){ text->ptr + at, text->len - at };
	*pid = value;
	return true;
}

#define CLAIM_SLOTS 256

/* Which process each recent thread said it was in. A zeroed one is empty. */
struct pid_claims {
	struct pid_claim {
		s32 tid, pid;
	} slots[CLAIM_SLOTS];
};

static inline struct pid_claim *atrace_claim_of(struct pid_claims *claims, s32 tid)
{
	return &claims->slots[(u32)tid % CLAIM_SLOTS];
}

static inline void atrace_forget_claim(struct pid_claims *claims, s32 tid)
{
	if (atrace_claim_of(claims, tid)->tid == tid)
		*atrace_claim_of(claims, tid) = (struct pid_claim){ 0 };
}

int atrace_send_claim(struct decoding *decoding, const struct event *raw, s32 pid);

/* Sends EVENT_TASK, at RANK_CLAIMED, if the marker's thread has not named this process before. */
static inline int atrace_claim_pid(struct decoding *decoding, struct pid_claims *claims,
				   const struct event *raw, s32 pid)
{
	struct pid_claim *claim = atrace_claim_of(claims, raw->tid);

	if (likely(claim->tid == raw->tid && claim->pid == pid) || !pid)
		return 0;
	*claim = (struct pid_claim){ raw->tid, pid };
	return atrace_send_claim(decoding, raw, pid);
}

#define ATRACE_ORDER 100

/* Sets event->counter from a whole or a real number. */
bool atrace_parse_counter_value(struct text text, struct event *event);

#endif

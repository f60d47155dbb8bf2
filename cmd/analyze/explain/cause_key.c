// SPDX-License-Identifier: MIT
#include "analyze/explain/cause_key.h"

#include <ctype.h>

/* Android gives one number to a frame of each process on the screen. */
#define NUMBERED_SPANS_MAX 4

static str_id without_digits(struct trace *trace, str_id name)
{
	struct buf family = { 0 };
	str_id id;

	for (const char *c = trace_string(trace, name); *c; c++)
		if (!isdigit((u8)*c))
			buf_put_byte(&family, (u8)*c);
	id = trace_intern(trace, buf_text(&family));
	buf_release(&family);
	return id;
}

/* Workers of one pool differ only in their numbers. */
static str_id thread_family(struct trace *trace, const struct task *thread)
{
	return thread ? without_digits(trace, thread->name) : 0;
}

/* A number in a name that hardly recurs is the frame's or the job's. */
static str_id block_family(struct trace *trace, str_id block)
{
	return block && trace_span_count(trace, block) <= NUMBERED_SPANS_MAX ?
		       without_digits(trace, block) :
		       block;
}

/* A few samples show the function, but it is chance whether they show it in the kernel. */
static enum reason reason_in_key(const struct cause *cause)
{
	if (cause->kind == CAUSE_CODE && cause_place_matters(cause))
		return REASON_UNKNOWN;
	return cause->reason;
}

static bool other_matters(const struct cause *cause)
{
	if (cause->kind == CAUSE_CPU)
		return cause->other_ns > cause->time_ns / 2;
	return cause->kind != CAUSE_IO;
}

struct cause_key cause_key_of(struct trace *trace, const struct slow_frame *frame,
			      const struct cause *cause)
{
	struct cause_key key = { CAUSE_UNKNOWN, .set = frame->name.set,
				 .is_queued = frame->reach == STALL_AHEAD_IN_QUEUE };

	if (!cause)
		return key;
	key.kind = cause->kind;
	key.missing_data = cause->missing_data;
	key.reason = reason_in_key(cause);
	key.interrupt = cause->interrupt;
	if (other_matters(cause))
		key.other_thread = thread_family(trace, cause->other);
	if (!cause_place_matters(cause))
		return key;
	key.is_pooled = cause->block_count > 1;
	key.block = block_family(trace, key.is_pooled ? cause->inside : cause->block);
	key.function = trace_site(trace, cause->site).function;
	key.last_kind = cause->then ? 1 + cause_last_link(cause)->kind : 0;
	key.lock = cause->lock;
	key.other_block = block_family(trace, cause->other_block);
	return key;
}

bool cause_key_is_vaguer(const struct cause_key *vague, const struct cause_key *key)
{
	return !vague->function && key->function &&
	       (!vague->reason || vague->reason == key->reason) &&
	       !memcmp(vague, key, offsetof(struct cause_key, reason));
}

bool cause_keys_differ_only_in_thread(struct cause_key key, const struct cause_key *other)
{
	key.other_thread = other->other_thread;
	return !memcmp(&key, other, sizeof(key));
}

// SPDX-License-Identifier: MIT
#include "record/probe/blocks.h"

#include "base/escape.h"
#include "record/shm/min_duration.h"

/* By the time of a return probe, the return address has been popped. */
#define RETURN_ADDRESS_BYTES 8

struct probed_call {
	const struct uprobe *begin;
	u64 sp;
};

struct probed_thread {
	s32 tid;
	VEC(struct probed_call) open; /* outermost first */
	const struct probe *begun_again; /* the last USDT pair whose end was taken to be missed */
};

static struct event event_at(enum event_kind kind, const struct probe *probe, s32 tid, s64 ts)
{
	return (struct event){ ts, (u8)kind, .cpu = NO_CPU, .tid = tid, .name = probe->name };
}

static int send(struct probe_blocks *blocks, const struct event *event)
{
	return sink_put(blocks->min_duration ?: blocks->sink, event);
}

/* Ends all but the outermost few of a thread's blocks, as incomplete. */
static int abandon(struct probe_blocks *blocks, struct probed_thread *thread, size_t kept, s64 ts)
{
	int ret = 0;

	/* That stage would make a whole span of a begin that it still holds. */
	if (thread->open.count > kept && blocks->min_duration)
		ret = min_duration_flush(blocks->min_duration);
	while (thread->open.count > kept && ret >= 0) {
		struct event end =
			event_at(EVENT_END, vec_last(&thread->open).begin->probe, thread->tid, ts);

		thread->open.count--;
		end.flags = EVENT_INFERRED;
		ret = sink_put(blocks->sink, &end);
	}
	return ret;
}

static int abandon_missed(struct probe_blocks *blocks, struct probed_thread *thread, size_t kept,
			  s64 ts)
{
	for (size_t i = kept; i < thread->open.count; i++)
		trace_warn(
			blocks->trace,
			"the end of some \"%.200s\" blocks was missed, as after an error or a longjmp; they count as incomplete",
			trace_string(blocks->trace, thread->open.items[i].begin->probe->name));
	return abandon(blocks, thread, kept, ts);
}

/*
 * Whether a begin shows that an earlier call is over. A tail call begins where its caller did. A
 * USDT pair may begin and end in different functions, so only its own begin tells.
 */
static bool is_superseded(const struct probed_call *call, const struct uprobe *begin, u64 sp)
{
	const struct probe *probe = call->begin->probe;

	if (probe->spec->is_usdt)
		return probe == begin->probe && !probe->nests && call->sp <= sp;
	return call->sp < sp || (call->sp == sp && call->begin == begin);
}

static bool looks_like_text(struct text text)
{
	while (text.len) {
		u32 c;
		size_t length = utf8_decode(text, &c);

		if (!length || c == '\x7f' || (c < ' ' && c != '\t' && c != '\n' && c != '\r'))
			return false;
		text_skip(&text, length);
	}
	return true;
}

/* Appends the hit's string to blocks->text. */
static void put_text(struct probe_blocks *blocks, const struct uprobe *uprobe,
		     const struct hit *hit)
{
	bool is_guessed = uprobe->probe->spec->text_argument == TEXT_ARGUMENT_GUESSED;
	struct text text = { hit->text, 0 };
	bool is_cut;

	if (!uprobe->text.exists)
		return;
	if (hit->text_size <= 0 && !is_guessed)
		trace_warn(
			blocks->trace,
			"some of \"%.200s\" has no text: its argument pointed to no memory that was paged in",
			trace_string(blocks->trace, uprobe->probe->name));
	if (hit->text_size <= 1)
		return;
	text.len = (size_t)hit->text_size - 1;
	is_cut = hit->text_size == HIT_TEXT_BYTES;
	/* The last byte is only there to show that there is more. No character is cut in two. */
	while (is_cut && --text.len && (text.ptr[text.len] & 0xc0) == 0x80)
		;
	if (!is_guessed || looks_like_text(text))
		buf_printf(&blocks->text, "%s%.*s%s", blocks->text.len ? " " : "", TEXT_ARGS(text),
			   is_cut ? "…" : "");
}

static int take_begin(struct probe_blocks *blocks, struct probed_thread *thread,
		      const struct uprobe *uprobe, const struct hit *hit)
{
	struct event begin = event_at(EVENT_BEGIN, uprobe->probe, hit->tid, hit->ts);
	size_t kept = 0;
	int ret;

	while (kept < thread->open.count &&
	       !is_superseded(&thread->open.items[kept], uprobe, hit->sp))
		kept++;
	if (kept < thread->open.count && thread->open.items[kept].begin->probe->spec->is_usdt)
		thread->begun_again = uprobe->probe;
	ret = abandon_missed(blocks, thread, kept < LIMIT_NESTING ? kept : 0, hit->ts);
	vec_push(&thread->open, (struct probed_call){ uprobe, hit->sp });
	put_text(blocks, uprobe, hit);
	begin.site = uprobe->probe->site;
	begin.text = blocks->text.len ? buf_text(&blocks->text) : TEXT_NONE;
	return ret < 0 ? ret : send(blocks, &begin);
}

static bool is_ended_by(const struct probed_call *call, const struct uprobe *end, u64 sp)
{
	if (call->begin->probe != end->probe)
		return false;
	return !uprobe_is_return(end) ||
	       (call->begin->offset == end->offset && call->sp + RETURN_ADDRESS_BYTES == sp);
}

/*
 * An end without a begin is dropped. It is of a call from before the attach, a loss or a fork; or
 * it is a repeat, since older kernels run the return probes of all probed processes for each.
 */
static int take_end(struct probe_blocks *blocks, struct probed_thread *thread,
		    const struct uprobe *uprobe, const struct hit *hit)
{
	struct event end = event_at(EVENT_END, uprobe->probe, hit->tid, hit->ts);
	size_t depth = thread->open.count;
	int ret;

	while (depth && !is_ended_by(&thread->open.items[depth - 1], uprobe, hit->sp))
		depth--;
	if (!depth) {
		/* So the end was not missed after all. */
		uprobe->probe->nests |= thread->begun_again == uprobe->probe;
		return 0;
	}
	ret = abandon_missed(blocks, thread, depth, hit->ts);
	thread->open.count = depth - 1;
	return ret < 0 ? ret : send(blocks, &end);
}

static int take_message(struct probe_blocks *blocks, const struct uprobe *uprobe,
			const struct hit *hit)
{
	struct event message = { hit->ts, EVENT_MESSAGE, .cpu = NO_CPU, .tid = hit->tid };

	buf_put_text(&blocks->text, uprobe->probe->spec->name);
	put_text(blocks, uprobe, hit);
	message.text = buf_text(&blocks->text);
	return sink_put(blocks->sink, &message);
}

int probe_blocks_take(struct probe_blocks *blocks, const struct uprobe *uprobe,
		      const struct hit *hit)
{
	struct probed_thread *thread;

	blocks->text.len = 0;
	if (uprobe->role == UPROBE_MESSAGE)
		return take_message(blocks, uprobe, hit);
	thread = map_get_or_new(&blocks->threads, (u32)hit->tid, 0, sizeof(*thread));
	thread->tid = hit->tid;
	return uprobe->role == UPROBE_BEGIN ? take_begin(blocks, thread, uprobe, hit) :
					      take_end(blocks, thread, uprobe, hit);
}

int probe_blocks_lose(struct probe_blocks *blocks, u64 count, s64 since_ns, s64 until_ns)
{
	struct event lost = { since_ns, EVENT_LOST, .cpu = NO_CPU, .tid = NO_TID };
	int ret = 0;

	trace_warn(blocks->trace,
		   "markers were lost: probes were hit faster than the recorder could read them");
	map_for_each(slot, &blocks->threads) {
		struct probed_thread *thread = slot->value;

		thread->begun_again = NULL;
		ret = ret < 0 ? ret : abandon(blocks, thread, 0, since_ns);
	}
	lost.lost.count = (s64)count;
	lost.lost.until_ns = until_ns;
	return ret < 0 ? ret : sink_put(blocks->sink, &lost);
}

static void thread_free(void *value)
{
	struct probed_thread *thread = value;

	if (thread)
		vec_release(&thread->open);
	free(thread);
}

void probe_blocks_forget(struct probe_blocks *blocks, s32 tid)
{
	struct probed_thread *thread = map_remove(&blocks->threads, (u32)tid, 0);

	/* A failure here recurs with the next event. */
	if (thread && thread->open.count && blocks->min_duration)
		min_duration_flush(blocks->min_duration);
	thread_free(thread);
}

void probe_blocks_release(struct probe_blocks *blocks)
{
	map_release(&blocks->threads, thread_free);
	buf_release(&blocks->text);
}

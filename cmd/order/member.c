// SPDX-License-Identifier: MIT
/*
 * An event is one of three, and every pass agrees on which:
 *
 * direct    Nothing before it is later, in this input or an earlier one. It goes
 *           straight through, ahead of the others of its time.
 * in order  Nothing before it in this input is later. A replay merges it with the
 *           other inputs. A whole span is never direct: its parent may yet follow.
 * late      The scan puts it in the sorter, and a replay skips it.
 *
 * An event without a time follows the last direct one, so that what a later input says
 * of a thread comes later in the stream too. Where a replay reads it at another time
 * than that, it is late. One that was decoded stays with its record.
 */
#include "order/member.h"

#include "base/alloc.h"
#include "decode/decode.h"
#include "order/summary.h"

/* Of the spans that start together, a replay holds this much. The rest are late. */
#define TIED_SPAN_BYTES_MAX (64 << 10)

struct member_pass {
	struct sink observed, decoded;
	struct sink *decode;
	struct member *member;
	struct trace *trace;
	struct error *err;
	struct pass_target target;
	bool failed_downstream; /* so the error is not about the input */

	struct scan_position at;
	s64 own_newest_ns; /* at.newest_ns, of this input alone */
	s64 direct_now_ns; /* the time of the event being decoded if direct, else TIME_UNKNOWN */
	bool now_in_order; /* if it is not direct */
	s64 straight_before_ns; /* earlier direct events need only be sent to target.out */
	s64 tied_spans_ns;
	size_t tied_span_bytes;
};

static int skip_insane(struct member_pass *pass)
{
	source_damaged(&pass->member->source,
		       "events past the time limit of 73 years were left out");
	return 0;
}

static inline int send(struct member_pass *pass, const struct event *event)
{
	int ret = pass->target.out ? sink_put(pass->target.out, event) : 0;

	if (unlikely(ret < 0))
		pass->failed_downstream = true;
	return ret;
}

static void enqueue(struct buf *queue, const struct event *event, s64 ts, struct tie tie)
{
	size_t size = offsetof(struct queued_event, event) + event_packed_size(event);
	struct queued_event *queued = (struct queued_event *)buf_reserve(queue, size);

	queued->size = size;
	queued->ts = ts;
	queued->tie = tie;
	event_pack(&queued->event, event);
	queue->len += size;
}

static int replay(struct member_pass *pass, const struct event *event, struct tie tie)
{
	int ret;

	if (pass->target.queue) {
		enqueue(pass->target.queue, event, pass->own_newest_ns, tie);
		return 0;
	}
	ret = late_put(pass->target.late, event, pass->own_newest_ns, tie);
	pass->straight_before_ns = pass->target.late->next_ns;
	pass->failed_downstream = ret < 0;
	return ret;
}

static out_of_line int replay_direct(struct member_pass *pass, const struct event *event)
{
	return replay(pass, event, (struct tie){ TIE_DIRECT, pass->at.sequence });
}

static int take_late(struct member_pass *pass, const struct event *event, s64 ts)
{
	pass->at.sequence++;
	if (pass->target.mode != PASS_SCAN)
		return 0;
	return sorter_add_at(pass->target.sorter, event, ts, pass->at.sequence);
}

static bool has_room_for_span(struct member_pass *pass, const struct event *span)
{
	if (span->ts != pass->tied_spans_ns)
		pass->tied_span_bytes = 0;
	pass->tied_spans_ns = span->ts;
	pass->tied_span_bytes += event_packed_size(span);
	return pass->tied_span_bytes <= TIED_SPAN_BYTES_MAX;
}

static bool is_in_order(const struct member_pass *pass, const struct event *event)
{
	return pass->now_in_order && pass->direct_now_ns == TIME_UNKNOWN &&
	       event->ts == pass->own_newest_ns && !(event->flags & EVENT_BACKDATED);
}

static out_of_line int place_indirect(struct member_pass *pass, const struct event *event)
{
	bool is_wanted = pass->target.wants_raw || !event_is_raw(event);
	bool is_span = event->kind == EVENT_SPAN;

	if (pass->target.mode == PASS_LIVE)
		return is_wanted ? send(pass, event) : 0;
	if (pass->target.mode == PASS_SCAN && is_wanted)
		pass->target.out = NULL; /* one pass will not do */
	if (!is_in_order(pass, event) || (is_span && !has_room_for_span(pass, event)))
		return take_late(pass, event, event->ts);
	pass->at.sequence += is_span;
	if (pass->target.mode == PASS_SCAN || !is_wanted)
		return 0;
	return replay(pass, event, event_tie(event, pass->at.sequence));
}

static inline bool can_be_direct(const struct event *event)
{
	return event->kind != EVENT_SPAN && !(event->flags & EVENT_BACKDATED);
}

static inline bool is_direct(const struct member_pass *pass, const struct event *event)
{
	return event->ts == pass->direct_now_ns && can_be_direct(event);
}

static inline int place(struct member_pass *pass, const struct event *event)
{
	if (unlikely(!is_direct(pass, event)))
		return place_indirect(pass, event);
	if (unlikely(event->ts >= pass->straight_before_ns))
		return replay_direct(pass, event);
	return send(pass, event);
}

static bool is_late_untimed(const struct member_pass *pass, const struct event *event)
{
	if (event->flags & EVENT_DECODED)
		return pass->member->is_sorted;
	return pass->own_newest_ns != pass->at.direct_ns ||
	       pass->own_newest_ns != pass->at.newest_ns;
}

static out_of_line int place_untimed(struct member_pass *pass, const struct event *event)
{
	bool is_late = is_late_untimed(pass, event);

	if (is_late && take_late(pass, event, pass->at.direct_ns) < 0)
		return error_code(pass->err);
	if (pass->target.mode != PASS_REPLAY)
		return send(pass, event);
	return is_late ? 0 : replay_direct(pass, event);
}

static const struct event *shift(const struct event *event, s64 offset_ns, struct event *copy)
{
	*copy = *event;
	copy->ts = add_saturating(copy->ts, offset_ns);
	if (copy->kind == EVENT_LOST)
		copy->lost.until_ns = add_saturating(copy->lost.until_ns, offset_ns);
	return copy;
}

static bool has_sane_times(const struct event *event)
{
	if (!time_within_limit(event->ts))
		return false;
	return event->kind != EVENT_SPAN || (event->span.duration_ns >= 0 &&
					     event->span.duration_ns <= LIMIT_TIME_NS - event->ts);
}

static int put_decoded(struct sink *sink, const struct event *event)
{
	struct member_pass *pass = container_of(sink, struct member_pass, decoded);

	if (unlikely(event_has_time(event) && !has_sane_times(event)))
		return skip_insane(pass);
	/* An extension record that nothing decodes. Another pass may want it. */
	if (unlikely(event_is_raw(event) && !pass->target.wants_raw))
		return is_direct(pass, event) ? 0 : place_indirect(pass, event);
	if (pass->target.mode != PASS_REPLAY)
		summary_add_decoded(pass->trace, event);
	return likely(event_has_time(event)) ? place(pass, event) : place_untimed(pass, event);
}

/* Decoders may read times from a marker's text, so an input's offset is added after them. */
static int put_decoded_with_offset(struct sink *sink, const struct event *event)
{
	struct member_pass *pass = container_of(sink, struct member_pass, decoded);
	struct event shifted;

	return put_decoded(sink, shift(event, pass->member->offset_ns, &shifted));
}

static out_of_line int place_raw(struct member_pass *pass, const struct event *raw)
{
	struct event shifted;

	return place(pass, shift(raw, pass->member->offset_ns, &shifted));
}

/* Moves the pass on to an event that its reader gave. Returns whether that is in order. */
static inline bool advance_to(struct member_pass *pass, const struct event *event, s64 ts)
{
	if (likely(ts >= pass->at.newest_ns && can_be_direct(event))) {
		pass->at.newest_ns = pass->at.direct_ns = ts;
		pass->own_newest_ns = pass->direct_now_ns = ts;
		return true;
	}
	pass->direct_now_ns = TIME_UNKNOWN;
	pass->now_in_order = ts >= pass->own_newest_ns && !(event->flags & EVENT_BACKDATED);
	if (!pass->now_in_order)
		return false;
	pass->own_newest_ns = ts;
	pass->at.newest_ns = max(pass->at.newest_ns, ts);
	pass->member->due_ns = min(pass->member->due_ns, ts);
	return true;
}

static int put_observed(struct sink *sink, const struct event *event)
{
	struct member_pass *pass = container_of(sink, struct member_pass, observed);
	s64 ts = add_saturating(event->ts, pass->member->offset_ns);
	bool in_order;

	if (unlikely(event->cpu >= LIMIT_CPUS))
		return error_set(pass->err, -E2BIG, "CPU %d is past the limit of %d CPUs",
				 event->cpu, LIMIT_CPUS);
	if (unlikely(!event_has_time(event)))
		return sink_put(&pass->decoded, event);
	if (unlikely(!time_within_limit(event->ts) || !time_within_limit(ts)))
		return skip_insane(pass);
	if (pass->target.mode != PASS_REPLAY)
		summary_add_observed(pass->trace, event, ts);
	in_order = advance_to(pass, event, ts);
	if (!event_is_raw(event))
		return sink_put(event->kind == EVENT_LOST ? pass->decode : &pass->decoded, event);
	if (unlikely(pass->target.wants_raw || !in_order) && place_raw(pass, event) < 0)
		return error_code(pass->err);
	return sink_put(pass->decode, event);
}

static bool overlaps_earlier(const struct member *member)
{
	return member->earliest_ns != TIME_UNKNOWN &&
	       add_saturating(member->earliest_ns, member->offset_ns) < member->start.newest_ns;
}

struct member_pass *member_pass_open(struct member *member, struct pass_target target)
{
	struct member_pass *pass = xnew(struct member_pass);

	*pass = (struct member_pass){
		.observed.put = put_observed,
		.decoded.put = member->offset_ns ? put_decoded_with_offset : put_decoded,
		.member = member,
		.trace = member->source.trace,
		.err = member->source.err,
		.target = target,
		.at = member->start,
		.own_newest_ns = overlaps_earlier(member) ? S64_MIN : member->start.newest_ns,
		.straight_before_ns = target.mode == PASS_REPLAY ? S64_MIN : S64_MAX,
	};
	pass->decode = decode_open(pass->trace, false, &pass->decoded, pass->err);
	if (target.mode == PASS_SCAN)
		member->due_ns = member->start.newest_ns;
	if (member->is_sorted)
		pass->own_newest_ns = pass->at.newest_ns = S64_MAX;
	member->input.pass++;
	member->input.bytes_read = 0;
	reader_start(member->reader, &member->source, &pass->observed);
	return pass;
}

int member_pass_step(struct member_pass *pass)
{
	struct member *member = pass->member;
	int ret = member->reader->step(&member->source);

	if (ret < 0 && !pass->failed_downstream)
		error_prefix(pass->err, "cannot read %s", member->input.name);
	return ret;
}

void member_pass_close(struct member_pass *pass)
{
	if (!pass)
		return;
	reader_stop(pass->member->reader, &pass->member->source);
	decode_close(pass->decode);
	free(pass);
}

static struct scan_position end_position(const struct member_pass *pass)
{
	const struct member *member = pass->member;
	struct scan_position end = pass->at;

	/* Past its last event, or a later input's event of that time would go ahead of it. */
	if (member->is_sorted)
		end.newest_ns = max(member->start.newest_ns,
				    add_saturating(member->latest_ns + 1, member->offset_ns));
	return end;
}

int member_read(struct member *member, struct pass_target *target, struct scan_position *end)
{
	struct member_pass *pass = member_pass_open(member, *target);
	int ret;

	do
		ret = member_pass_step(pass);
	while (ret > 0);
	target->out = pass->target.out;
	if (end)
		*end = end_position(pass);
	member_pass_close(pass);
	if (member->input.progress)
		member->input.progress(NULL);
	return ret;
}

// SPDX-License-Identifier: MIT
#include "order/late.h"

static bool precedes(struct sort_key a, struct sort_key b)
{
	return a.ts != b.ts ? a.ts < b.ts : tie_compare(a.tie, b.tie) < 0;
}

static struct sort_key next_span(const struct late_events *late)
{
	const struct heap_item *first = late->spans.items;

	if (!late->spans.count)
		return (struct sort_key){ S64_MAX };
	return (struct sort_key){ late->spans_ns, { first->key, first->tie } };
}

static int send_sorted(struct late_events *late)
{
	const struct event *event = sorter_peek(late->sorter);
	int ret = late->wants_raw || !event_is_raw(event) ? sink_put(late->out, event) : 0;

	return ret < 0 ? ret : sorter_advance(late->sorter);
}

static int send_span(struct late_events *late)
{
	struct event *span = heap_pop(&late->spans);
	int ret = sink_put(late->out, span);

	free(span);
	return ret;
}

static int send_through(struct late_events *late, struct sort_key last)
{
	for (;;) {
		struct sort_key sorted = sorter_key(late->sorter), span = next_span(late);
		bool span_first = precedes(span, sorted);
		int ret;

		late->next_ns = min(sorted.ts, span.ts);
		if (precedes(last, span_first ? span : sorted))
			return 0;
		ret = span_first ? send_span(late) : send_sorted(late);
		if (ret < 0)
			return ret;
	}
}

static int hold_span(struct late_events *late, const struct event *span, struct tie tie)
{
	int ret = send_through(late, (struct sort_key){ span->ts, { S64_MIN, S64_MIN } });

	if (ret < 0)
		return ret;
	heap_push(&late->spans, tie.rank, tie.sequence, event_dup(span));
	late->spans_ns = late->next_ns = span->ts;
	return 0;
}

int late_put(struct late_events *late, const struct event *event, s64 ts, struct tie tie)
{
	int ret;

	if (event->kind == EVENT_SPAN)
		return hold_span(late, event, tie);
	ret = ts < late->next_ns ? 0 : send_through(late, (struct sort_key){ ts, tie });
	return ret < 0 ? ret : sink_put(late->out, event);
}

int late_open(struct late_events *late, struct sorter *sorter, bool wants_raw, struct sink *out)
{
	*late = (struct late_events){ sorter, wants_raw, out, .next_ns = S64_MIN };
	return sorter_rewind(sorter);
}

int late_finish(struct late_events *late)
{
	return send_through(late, (struct sort_key){ S64_MAX - 1 });
}

void late_close(struct late_events *late)
{
	vec_for_each(item, &late->spans)
		free(item->value);
	vec_release(&late->spans);
}

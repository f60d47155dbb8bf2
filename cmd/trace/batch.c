// SPDX-License-Identifier: MIT
#include "trace/batch.h"

static int put_occurrence(struct sink *sink, const struct event_occurrence *occurrence)
{
	struct event *event = &occurrence->of->event;
	char room[SPLIT_TEXT_BYTES_MAX];

	event->ts = occurrence->ts;
	event->text = occurrence->text ? split_text_join(occurrence->text, room) : TEXT_NONE;
	return sink_put(sink, event);
}

int sink_put_batch(struct sink *sink, struct event_batch batch)
{
	int ret = 0;

	if (sink->put_batch)
		return sink->put_batch(sink, batch);
	for (size_t i = 0; i < batch.count && ret >= 0; i++)
		ret = put_occurrence(sink, &batch.items[i]);
	return ret;
}

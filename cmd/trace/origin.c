// SPDX-License-Identifier: MIT
#include "trace/origin.h"

#include <time.h>

#include "base/alloc.h"
#include "base/json.h"

#define ORIGIN_PREFIX "origin."
#define TAG_PREFIX ORIGIN_PREFIX "tag."

void origin_set_time_to_now(struct trace *trace)
{
	char text[sizeof("2026-03-01T02:00:00Z")];
	time_t now = time(NULL);
	struct tm utc;

	if (gmtime_r(&now, &utc) && strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &utc))
		trace_set_meta(trace, META_RECORDED_AT, text_of(text));
}

void origin_set_tags(struct trace *trace, const char *const *tags, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct text value = text_of(tags[i]);
		struct text name = text_take_until(&value, '=');
		char *key = xasprintf(TAG_PREFIX "%.*s", TEXT_ARGS(name));

		trace_set_meta(trace, key, value);
		free(key);
	}
}

struct text origin_tag_key(const struct trace *trace, const struct meta *meta)
{
	struct text key = trace_text(trace, meta->key);

	return text_take_prefix(&key, TAG_PREFIX) ? key : TEXT_NONE;
}

bool origin_is_settled(const struct trace *trace, struct text key)
{
	const char *whole = key.ptr;

	return text_take_prefix(&key, ORIGIN_PREFIX) && trace_meta(trace, whole);
}

void origin_put_json(struct buf *out, const char *gap, const struct trace *trace)
{
	json_string(json_spaced_key(out, gap, "recorded_at"), trace_meta(trace, META_RECORDED_AT));
	json_string(json_spaced_key(out, gap, "host"), trace_meta(trace, META_HOST));
	json_string(json_spaced_key(out, gap, "cpu_model"), trace_meta(trace, META_CPU_MODEL));
	json_string(json_spaced_key(out, gap, "build_id"), trace_meta(trace, META_BUILD_ID));
	json_open(json_spaced_key(out, gap, "tags"), '{');
	vec_for_each(meta, &trace->meta) {
		struct text key = origin_tag_key(trace, meta);

		if (key.ptr)
			json_text(json_spaced_key(out, " ", key.ptr),
				  trace_text(trace, meta->value));
	}
	json_close(out, '}');
}

// SPDX-License-Identifier: MIT
#include "base/escape.h"
#include "report/explain/words.h"

static const char *const kind_names[] = {
	[CAUSE_CODE] = "code",	     [CAUSE_CPU] = "cpu", [CAUSE_THREAD] = "thread",
	[CAUSE_GPU] = "gpu",	     [CAUSE_IO] = "io",	  [CAUSE_SLEEP] = "sleep",
	[CAUSE_UNKNOWN] = "unknown",
};

/* Starts the next member of an object, or with a NULL key the next item of an array. */
static void put_key(struct buf *json, const char *key)
{
	if (!strchr("[{", json->data[json->len - 1]))
		buf_put_string(json, ", ");
	if (key)
		buf_printf(json, "\"%s\": ", key);
}

static void put_open(struct buf *json, const char *key, char bracket)
{
	put_key(json, key);
	buf_put_byte(json, (u8)bracket);
}

static void put_text(struct buf *json, const char *key, struct text text)
{
	put_key(json, key);
	if (text.ptr)
		escape_json(json, text);
	else
		buf_put_string(json, "null");
}

static void put_int_if(struct buf *json, const char *key, bool known, s64 value)
{
	put_key(json, key);
	if (known)
		buf_printf(json, "%lld", value);
	else
		buf_put_string(json, "null");
}

static void put_int(struct buf *json, const char *key, s64 value)
{
	put_int_if(json, key, value != TIME_UNKNOWN, value);
}

static void put_bool(struct buf *json, const char *key, bool value)
{
	put_key(json, key);
	buf_put_string(json, value ? "true" : "false");
}

static void put_thread(struct buf *json, const struct trace *trace, const char *name_key,
		       const char *tid_key, s32 tid)
{
	put_text(json, name_key, thread_name(trace, tid));
	put_int_if(json, tid_key, tid != NO_TID, tid);
}

/* What a cause has in common with the links of its chain. */
static void put_activity(struct buf *json, const struct trace *trace, const struct cause *cause)
{
	put_text(json, "kind", text_of(kind_names[cause->kind]));
	put_thread(json, trace, "thread", "tid", cause->tid);
	put_text(json, "block", trace_text(trace, cause->block));
	put_int(json, "time_ns", cause->time_ns);
	put_thread(json, trace, "other_thread", "other_tid", cause->other_tid);
	put_text(json, "other_block", trace_text(trace, cause->other_block));
	put_text(json, "ring", trace_text(trace, cause->ring));
	put_int_if(json, "job_ns", cause->job_count, cause->job_ns);
	put_text(json, "submitted_in", trace_text(trace, cause->submitted_in));
	put_text(json, "lock", trace_text(trace, cause->lock));
	put_thread(json, trace, "holder", "holder_tid", cause->holder_tid);
	put_text(json, "holder_block", trace_text(trace, cause->holder_block));
}

static void put_costs(struct buf *json, const struct trace *trace, const struct cause *cause)
{
	put_open(json, "higher_costs", '[');
	vec_for_each(cost, &cause->costs) {
		put_open(json, NULL, '{');
		put_text(json, "name", trace_text(trace, trace->cost_columns[cost->column].name));
		put_int(json, "value", (s64)cost->value);
		put_int(json, "typical", (s64)cost->typical);
		buf_put_byte(json, '}');
	}
	buf_put_byte(json, ']');
}

static void put_cause(struct buf *json, const struct explanation *explanation,
		      const struct cause *cause)
{
	struct sentences sentences = { 0 };

	put_open(json, NULL, '{');
	put_activity(json, explanation->trace, cause);
	put_int(json, "typical_ns", cause->typical_ns);
	put_int(json, "excess_ns", cause_excess(cause));
	put_int_if(json, "waits", cause->waits, (s64)cause->waits);
	put_int(json, "block_count", cause->block_count);
	put_text(json, "inside", trace_text(explanation->trace, cause->inside));
	put_bool(json, "is_pacing", cause->is_pacing);
	put_costs(json, explanation->trace, cause);
	put_open(json, "chain", '[');
	for (const struct cause *link = cause->then; link; link = link->then) {
		put_open(json, NULL, '{');
		put_activity(json, explanation->trace, link);
		buf_put_byte(json, '}');
	}
	buf_put_byte(json, ']');
	word_cause(explanation, cause, &sentences);
	put_open(json, "sentences", '[');
	vec_for_each(line, &sentences.lines)
		put_text(json, NULL, buf_text(line));
	buf_put_string(json, "]}");
	sentences_release(&sentences);
}

static void put_frame(struct buf *json, const struct explanation *explanation,
		      const struct slow_frame *frame)
{
	struct buf sentence = { 0 };

	put_key(json, NULL);
	buf_put_string(json, "\n{");
	put_int(json, "index", (s64)frame->index);
	put_int(json, "start_ns", frame->start_ns);
	put_int(json, "duration_ns", frame->duration_ns);
	put_int(json, "median_ns", frame->median_ns);
	put_thread(json, explanation->trace, "thread", "tid", frame->tid);
	put_text(json, "label", trace_text(explanation->trace, frame->label));
	word_frame(explanation, frame, &sentence);
	put_text(json, "sentence", buf_text(&sentence));
	put_open(json, "causes", '[');
	vec_for_each(cause, &frame->causes)
		put_cause(json, explanation, cause);
	buf_put_string(json, "]}");
	buf_release(&sentence);
}

void explanation_print_json(const struct explanation *explanation, FILE *out)
{
	const struct trace *trace = explanation->trace;
	struct buf json = { 0 }, verdict = { 0 };

	buf_put_string(&json, "{\"frames\": [");
	vec_for_each(frame, &explanation->frames)
		put_frame(&json, explanation, frame);
	buf_put_byte(&json, ']');
	put_int(&json, "frame_count", (s64)explanation->frame_count);
	put_int(&json, "outlier_count", (s64)explanation->outlier_count);
	put_int(&json, "median_ns", explanation->median_ns);
	word_verdict(explanation, &verdict);
	put_text(&json, "sentence", buf_text(&verdict));
	put_int_if(&json, "lost_events", trace->facts.lost_events || !trace->facts.losses.count,
		   trace->facts.lost_events);
	put_open(&json, "notes", '[');
	vec_for_each(note, &trace->notes)
		put_text(&json, NULL, trace_text(trace, note->text));
	vec_for_each(note, &explanation->notes)
		put_text(&json, NULL, text_of(*note));
	buf_put_string(&json, "]}\n");
	fwrite(json.data, 1, json.len, out);
	buf_release(&verdict);
	buf_release(&json);
}

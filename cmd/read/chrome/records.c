// SPDX-License-Identifier: MIT
#include "read/chrome/records.h"

#include "base/alloc.h"

#define USEC_DIGITS 3 /* of nanoseconds */

/* The categories that our own writer gives its records, whose args then mean something to us. */
#define CATEGORY_BLOCK "block"
#define CATEGORY_GPU_ZONE "gpu_zone"
#define CATEGORY_FRAME "frame"
#define CATEGORY_DRAWING "tracemark."
#define SELF_COST_PREFIX "self_"

/* What the begin of an async span said, and its end need not repeat. */
struct async_begin {
	str_id name, track;
	u8 flags;
	struct async_begin *outer; /* spans with one id nest */
};

static int reject(struct chrome_records *records, const struct chrome_record *record,
		  const char *reason)
{
	if (!records->bad_count++) {
		records->first_bad = record->number;
		records->first_bad_reason = reason;
	}
	return 0;
}

static bool parse_time(struct text text, s64 *ns)
{
	return chrome_number(text, USEC_DIGITS, ns) && *ns > -LIMIT_TIME_NS && *ns < LIMIT_TIME_NS;
}

static bool has_category(const struct chrome_record *record, const char *category)
{
	return text_is(record->fields[CHROME_CATEGORY], category);
}

static struct text our_arg(const struct chrome_record *record, const char *key)
{
	bool ours = has_category(record, CATEGORY_BLOCK) || has_category(record, CATEGORY_GPU_ZONE);

	return ours ? chrome_arg(record, key) : TEXT_NONE;
}

static u8 inferred_if(const struct chrome_record *record, const char *key)
{
	return text_is(our_arg(record, key), "true") ? EVENT_INFERRED : 0;
}

static str_id record_name(struct chrome_records *records, const struct chrome_record *record)
{
	struct text name = record->fields[CHROME_NAME];

	return trace_intern(records->source->trace, name.ptr ? name : text_of("(unnamed)"));
}

u32 chrome_parse_site(struct trace *trace, struct text source, bool is_wait)
{
	const char *colon = source.len ? memrchr(source.ptr, ':', source.len) : NULL;
	u64 line = 0;

	if (colon) {
		size_t file_len = (size_t)(colon - source.ptr);
		struct text number = { colon + 1, source.len - file_len - 1 };

		if (text_take_u64(&number, &line))
			source.len = file_len;
	}
	if (!source.len && !is_wait)
		return 0;
	return trace_intern_site(trace, (struct site){ .file = trace_intern(trace, source),
						       .line = (u32)line,
						       .is_wait = is_wait });
}

static void describe_begin(struct chrome_records *records, const struct chrome_record *record,
			   struct event *event)
{
	event->name = record_name(records, record);
	event->text = our_arg(record, "text");
	event->site = chrome_parse_site(records->source->trace, our_arg(record, "source"),
					text_is(our_arg(record, "is_wait"), "true"));
	event->flags |= inferred_if(record, "begin_unseen");
}

/* Edges out of order pair only once sorted, and our own carry more than a span could. */
static void note_edge(struct chrome_records *records, const struct chrome_record *record, s64 ts)
{
	struct chrome_task *task = records->task;

	if ((task->has_edges && ts < task->last_edge_ns) || has_category(record, CATEGORY_BLOCK))
		records->cannot_pair = true;
	task->has_edges = true;
	task->last_edge_ns = ts;
}

static int hold_begin(struct chrome_records *records, s64 ts, str_id name)
{
	struct chrome_task *task = records->task;

	if (task->held.count == LIMIT_NESTING)
		return error_set(records->source->err, -E2BIG,
				 "thread %d nests blocks past the limit of %d", task->tid,
				 LIMIT_NESTING);
	vec_push(&task->held, (struct chrome_begin){ ts, name });
	return 0;
}

/* Ends the held begins from the innermost to that at depth - 1, which alone is complete. */
static int put_paired(struct chrome_records *records, const struct event *end, size_t depth)
{
	struct chrome_task *task = records->task;
	int ret = 0;

	while (task->held.count >= depth && ret >= 0) {
		struct chrome_begin begin = task->held.items[--task->held.count];
		struct event span = *end;

		span.kind = EVENT_SPAN;
		span.flags |=
			EVENT_WRITTEN_AT_END | (task->held.count < depth ? 0 : EVENT_INFERRED);
		span.name = begin.name;
		span.ts = begin.ts;
		span.span.duration_ns = end->ts - begin.ts;
		ret = sink_put(records->sink, &span);
	}
	return ret;
}

static int put_unpaired(struct chrome_records *records, const struct chrome_task *task)
{
	int ret = 0;

	for (size_t i = 0; i < task->held.count && ret >= 0; i++) {
		struct event event = { .ts = task->held.items[i].ts,
				       .kind = EVENT_BEGIN,
				       .flags = EVENT_PRECOUNTED,
				       .cpu = NO_CPU,
				       .tid = task->tid,
				       .name = task->held.items[i].name };

		ret = sink_put(records->sink, &event);
	}
	return ret;
}

static int put_begin(struct chrome_records *records, const struct chrome_record *record,
		     struct event *event)
{
	note_edge(records, record, event->ts);
	describe_begin(records, record, event);
	records->task->last_begin = event->name;
	records->task->depth++;
	if (records->pair_edges)
		return hold_begin(records, event->ts, event->name);
	event->kind = EVENT_BEGIN;
	return sink_put(records->sink, event);
}

static int put_self_costs(struct chrome_records *records, const struct chrome_record *record,
			  struct event event)
{
	struct costs costs = { 0 };

	for (size_t i = 0; i < record->arg_count; i++) {
		struct chrome_arg arg = record->args[i];
		int column;

		if (!text_take_prefix(&arg.key, SELF_COST_PREFIX))
			continue;
		column = cost_column_find(records->source->trace, arg.key);
		if (column >= 0 &&
		    records->source->trace->cost_columns[column].source != COST_DERIVED &&
		    text_take_u64(&arg.value, &costs.value[column]))
			costs.known |= BIT(column);
	}
	event.kind = EVENT_COSTS;
	event.costs = &costs;
	return costs.known ? sink_put(records->sink, &event) : 0;
}

/* The name that an E's block must have, or 0 for any. */
static str_id name_to_end(struct chrome_records *records, const struct chrome_record *record)
{
	struct trace *trace = records->source->trace;
	struct text name = record->fields[CHROME_NAME];

	if (!name.len)
		return 0;
	if (!records->repeats_names)
		records->repeats_names =
			text_equal(name, trace_text(trace, records->task->last_begin));
	return records->match_names ? trace_intern(trace, name) : 0;
}

static int put_end(struct chrome_records *records, const struct chrome_record *record,
		   struct event *event)
{
	int ret =
		has_category(record, CATEGORY_BLOCK) ? put_self_costs(records, record, *event) : 0;
	const struct chrome_task *task = records->task;
	size_t depth = task->held.count;

	note_edge(records, record, event->ts);
	records->is_unbalanced |= --records->task->depth < 0;
	event->name = name_to_end(records, record);
	while (depth && event->name && task->held.items[depth - 1].name != event->name)
		depth--;
	if (depth)
		return put_paired(records, event, depth);
	event->kind = EVENT_END;
	event->flags |= inferred_if(record, "unfinished");
	return ret < 0 ? ret : sink_put(records->sink, event);
}

/* Chrome leaves the duration out of a span that was open when tracing stopped, or writes -1. */
static int put_complete(struct chrome_records *records, const struct chrome_record *record,
			struct event *event)
{
	struct text duration = record->fields[CHROME_DURATION];
	s64 ns;

	describe_begin(records, record, event);
	event->kind = EVENT_BEGIN;
	if (!duration.ptr || text_is(duration, "-1"))
		return sink_put(records->sink, event);
	if (!parse_time(duration, &ns) || ns < 0 || event->ts + ns >= LIMIT_TIME_NS)
		return reject(records, record, "whose \"dur\" is no duration");
	records->has_complete = true;
	event->kind = EVENT_SPAN;
	event->span.duration_ns = ns;
	return sink_put(records->sink, event);
}

/* FNV-1a, with the length mixed in to keep one text apart from the next. */
static u64 hash_text(u64 hash, struct text text)
{
	static const u64 prime = 0x100000001b3;

	for (size_t i = 0; i < text.len; i++)
		hash = (hash ^ (u8)text.ptr[i]) * prime;
	return (hash ^ text.len) * prime;
}

u64 chrome_async_id(struct text category, struct text scope, struct text id)
{
	static const u64 hash_basis = 0xcbf29ce484222325;

	return hash_text(hash_text(hash_text(hash_basis, category), scope), id);
}

/* Ids are any text. Those of the old phases, S and F, hold only within their process. */
static bool identify_async(const struct chrome_records *records, const struct chrome_record *record,
			   struct event *event)
{
	const struct text *fields = record->fields;
	bool is_old = text_is(fields[CHROME_PHASE], "S") || text_is(fields[CHROME_PHASE], "F");
	struct text id = fields[CHROME_LOCAL_ID].ptr  ? fields[CHROME_LOCAL_ID] :
			 fields[CHROME_GLOBAL_ID].ptr ? fields[CHROME_GLOBAL_ID] :
							fields[CHROME_ID];

	event->span.id = chrome_async_id(fields[CHROME_CATEGORY], fields[CHROME_ID_SCOPE], id);
	if (fields[CHROME_LOCAL_ID].ptr || (is_old && !fields[CHROME_GLOBAL_ID].ptr))
		event->span.scope = records->task->pid;
	return id.ptr != NULL;
}

static int put_async_begin(struct chrome_records *records, const struct chrome_record *record,
			   struct event *event)
{
	struct async_begin *begin;

	if (!identify_async(records, record, event))
		return reject(records, record, "which has no \"id\"");
	event->kind = EVENT_ASYNC_BEGIN;
	describe_begin(records, record, event);
	event->span.track = trace_intern(records->source->trace, our_arg(record, "track"));
	if (has_category(record, CATEGORY_GPU_ZONE))
		event->flags |= EVENT_ON_GPU;
	if (our_arg(record, "fiber").len) {
		event->flags |= EVENT_MIGRATES;
		trace_note(
			records->source->trace,
			"the blocks of fibers come back from Chrome JSON as async spans: their states are unknown, they do not nest, and their time counts as self time of the blocks around them");
	}

	begin = xnew(struct async_begin);
	*begin =
		(struct async_begin){ event->name, event->span.track, event->flags & EVENT_ON_GPU };
	begin->outer = map_put(&records->open_async, event->span.id, (u64)event->span.scope, begin);
	return sink_put(records->sink, event);
}

static int put_async_end(struct chrome_records *records, const struct chrome_record *record,
			 struct event *event)
{
	struct async_begin *begin;

	if (!identify_async(records, record, event))
		return reject(records, record, "which has no \"id\"");
	event->kind = EVENT_ASYNC_END;
	event->name = record_name(records, record);
	event->flags |= inferred_if(record, "unfinished");

	begin = map_remove(&records->open_async, event->span.id, (u64)event->span.scope);
	if (begin && (begin->name == event->name || !record->fields[CHROME_NAME].len)) {
		event->name = begin->name;
		event->span.track = begin->track;
		event->flags |= begin->flags;
	}
	if (begin && begin->outer)
		map_put(&records->open_async, event->span.id, (u64)event->span.scope, begin->outer);
	free(begin);
	return sink_put(records->sink, event);
}

static int put_fiber(struct chrome_records *records, struct event event, s64 id)
{
	event.kind = EVENT_FIBER;
	event.span.id = (u64)id;
	event.span.scope = records->task->pid;
	return sink_put(records->sink, &event);
}

/* The file has no switches of fibers, so the thread is on one for the mark alone. */
static int put_frame_mark(struct chrome_records *records, const struct chrome_record *record,
			  const struct event *event)
{
	struct text fiber = chrome_arg(record, "fiber");
	struct event mark = *event;
	s64 id;
	int ret;

	mark.kind = EVENT_FRAME;
	mark.name = trace_intern(records->source->trace, chrome_arg(record, "frame_set"));
	if (!text_take_s64(&fiber, &id))
		return sink_put(records->sink, &mark);
	ret = put_fiber(records, *event, id) ?: sink_put(records->sink, &mark);
	return ret < 0 ? ret : put_fiber(records, *event, 0);
}

static int put_frame(struct chrome_records *records, const struct chrome_record *record,
		     struct event *event)
{
	struct event label = *event;
	int ret;

	label.kind = EVENT_FRAME_LABEL;
	label.text = chrome_arg(record, "label");
	ret = label.text.len ? sink_put(records->sink, &label) : 0;
	return ret < 0 ? ret : put_frame_mark(records, record, event);
}

/* As edges and not as a whole span, so that it keeps its place among those of its time. */
static int put_empty_block(struct chrome_records *records, const struct chrome_record *record,
			   struct event *event)
{
	struct event end = *event;
	int ret;

	event->kind = EVENT_BEGIN;
	describe_begin(records, record, event);
	ret = sink_put(records->sink, event) ?: put_self_costs(records, record, end);
	end.kind = EVENT_END;
	end.flags |= inferred_if(record, "unfinished");
	return ret ?: sink_put(records->sink, &end);
}

static int put_instant(struct chrome_records *records, const struct chrome_record *record,
		       struct event *event)
{
	if (has_category(record, CATEGORY_FRAME))
		return put_frame(records, record, event);
	if (has_category(record, CATEGORY_BLOCK))
		return put_empty_block(records, record, event);
	event->kind = EVENT_MESSAGE;
	event->text = record->fields[CHROME_NAME].ptr ? record->fields[CHROME_NAME] : text_of("");
	return sink_put(records->sink, event);
}

static bool parse_counter_value(struct text text, struct event *event)
{
	struct text rest = text;

	event->counter.is_real = !text_take_s64(&rest, &event->counter.value) || rest.len;
	if (!event->counter.is_real)
		return true;
	if (!chrome_number(text, 0, &event->counter.value))
		event->counter.value = 0;
	return text_to_real(text, &event->counter.real);
}

/* Each arg is a series, which we name as Perfetto does; a lone "value" adds nothing. */
static int put_counter(struct chrome_records *records, const struct chrome_record *record,
		       struct event *event)
{
	struct buf *name = &records->scratch;
	int ret = 0;

	event->kind = EVENT_COUNTER;
	for (size_t i = 0; i < record->arg_count && ret >= 0; i++) {
		const struct chrome_arg *series = &record->args[i];

		if (!parse_counter_value(series->value, event))
			return reject(records, record, "a counter whose value is no number");
		name->len = 0;
		buf_put_text(name, record->fields[CHROME_NAME]);
		if (record->fields[CHROME_ID].len)
			buf_printf(name, "[%.*s]", TEXT_ARGS(record->fields[CHROME_ID]));
		if (record->arg_count > 1 || !text_is(series->key, "value")) {
			buf_put_byte(name, ' ');
			buf_put_text(name, series->key);
		}
		event->name = trace_intern(records->source->trace, buf_text(name));
		ret = sink_put(records->sink, event);
	}
	return ret;
}

static int put_task(struct chrome_records *records, struct chrome_task *task, str_id name,
		    str_id process_name)
{
	struct event event = event_of_task(task->tid, name, task->pid, RANK_CHOSEN);

	event.task.process_name = process_name;
	task->announced = true;
	return sink_put(records->sink, &event);
}

static int put_metadata(struct chrome_records *records, const struct chrome_record *record)
{
	const struct text *fields = record->fields;
	bool names_thread = text_is(fields[CHROME_NAME], "thread_name");
	struct chrome_task *task;
	str_id name;

	if (!names_thread && !text_is(fields[CHROME_NAME], "process_name"))
		return 0;
	name = trace_intern(records->source->trace, chrome_arg(record, "name"));
	task = chrome_task(&records->tasks, fields[CHROME_PID],
			   names_thread ? fields[CHROME_TID] : TEXT_NONE);
	return put_task(records, task, names_thread ? name : 0, names_thread ? 0 : name);
}

/* Flows, samples, object snapshots and the rest are only counted. */
static const struct phase {
	const char *letters;
	int (*put)(struct chrome_records *records, const struct chrome_record *record,
		   struct event *event);
} phases[] = {
	{ "B", put_begin },	   { "E", put_end },	    { "X", put_complete },
	{ "bS", put_async_begin }, { "eF", put_async_end }, { "iInR", put_instant },
	{ "C", put_counter },
};

static int put_timed(struct chrome_records *records, const struct chrome_record *record,
		     const struct phase *phase)
{
	struct event event = { .flags = EVENT_PRECOUNTED, .cpu = NO_CPU };
	struct chrome_task *task;
	int ret;

	if (!parse_time(record->fields[CHROME_TS], &event.ts))
		return reject(records, record,
			      "whose \"ts\" is missing, or no time within the limit of 73 years");
	task = chrome_task(&records->tasks, record->fields[CHROME_PID], record->fields[CHROME_TID]);
	ret = task->announced ? 0 : put_task(records, task, task->name, task->process_name);
	records->task = task;
	event.tid = task->tid;
	if (records->has_kernel_events)
		event.flags |= EVENT_BACKDATED;
	return ret < 0 ? ret : phase->put(records, record, &event);
}

int chrome_records_put(struct chrome_records *records, const struct chrome_record *record)
{
	struct text letter = record->fields[CHROME_PHASE];
	struct text category = record->fields[CHROME_CATEGORY];

	/* An empty object is the usual way to end an array whose events all end in a comma. */
	if (!letter.ptr && !record->fields[CHROME_NAME].ptr && !record->fields[CHROME_TS].ptr)
		return 0;
	if (!letter.ptr || letter.len != 1 || !letter.ptr[0])
		return reject(records, record, "whose \"ph\" is missing or not one letter");
	++*vec_at(&records->counts, trace_intern(records->source->trace, letter));
	if (text_take_prefix(&category, CATEGORY_DRAWING))
		return 0;
	if (letter.ptr[0] == 'M')
		return put_metadata(records, record);
	for (size_t i = 0; i < ARRAY_SIZE(phases); i++)
		if (strchr(phases[i].letters, letter.ptr[0]))
			return put_timed(records, record, &phases[i]);
	return 0;
}

int chrome_records_finish(struct chrome_records *records)
{
	struct source *source = records->source;
	int ret = 0;

	if (records->bad_count)
		trace_warn(source->trace,
			   "%s: %llu of its events could not be read; the first is number %llu, %s",
			   source->input->name, records->bad_count, records->first_bad,
			   records->first_bad_reason);
	map_for_each(slot, &records->tasks.threads) {
		const struct chrome_task *task = slot->value;

		records->is_unbalanced |= task->depth != 0;
		if (ret >= 0)
			ret = put_unpaired(records, task);
	}
	for (str_id phase = 0; phase < records->counts.count && ret >= 0; phase++) {
		struct event event = event_of_record_count(phase, records->counts.items[phase]);

		if (event.record_count)
			ret = sink_put(records->sink, &event);
	}
	return ret;
}

static void free_async_begins(void *innermost)
{
	for (struct async_begin *begin = innermost, *outer; begin; begin = outer) {
		outer = begin->outer;
		free(begin);
	}
}

void chrome_records_release(struct chrome_records *records)
{
	chrome_tasks_release(&records->tasks);
	map_release(&records->open_async, free_async_begins);
	vec_release(&records->counts);
	buf_release(&records->scratch);
}

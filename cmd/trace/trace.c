// SPDX-License-Identifier: MIT
#include "trace/trace.h"

#include <stdio.h>

#include "base/alloc.h"

/* A damaged file can give a different warning for every record. */
#define NOTES_MAX 32

struct trace *trace_new(void)
{
	struct trace *trace = xnew(struct trace);

	trace->name = "the trace";
	trace->format = "tmk";
	trace_buffer(trace, text_of(""));
	summary_reset(&trace->summary);
	return trace;
}

void summary_reset(struct trace_summary *summary)
{
	vec_release(&summary->by_type);
	vec_release(&summary->by_cpu);
	vec_release(&summary->by_buffer);
	vec_release(&summary->spans_by_name);
	vec_release(&summary->marks_by_set);
	vec_release(&summary->losses);
	*summary = (struct trace_summary){ .first_ns = TIME_UNKNOWN,
					   .last_ns = TIME_UNKNOWN,
					   .start_ns = TIME_UNKNOWN,
					   .end_ns = TIME_UNKNOWN };
}

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	for (size_t i = 0; i < trace->kernels.count; i++)
		kernel_free(trace->kernels.items[i]);
	vec_release(&trace->kernels);
	strtab_release(&trace->strings);
	strtab_release(&trace->sites);
	strtab_release(&trace->stacks);
	strtab_release(&trace->format_files);
	trace_reset_tasks(trace);
	vec_release(&trace->buffers);
	vec_release(&trace->meta);
	vec_release(&trace->notes);
	summary_reset(&trace->summary);
	free(trace);
}

static u32 intern_in(struct trace *trace, struct strtab *table, struct text bytes)
{
	u32 id = trace->guard ? strtab_find(table, bytes) : 0;

	if (id || !bytes.ptr)
		return id;
	trace_will_change(trace);
	return strtab_intern(table, bytes);
}

str_id trace_intern(struct trace *trace, struct text text)
{
	return intern_in(trace, &trace->strings, text);
}

u32 trace_intern_site(struct trace *trace, struct site site)
{
	if (site.is_wait && !trace->has_waits) {
		trace_will_change(trace);
		trace->has_waits = true;
	}
	return intern_in(trace, &trace->sites, (struct text){ (const char *)&site, sizeof(site) });
}

u32 trace_intern_transient_site(struct trace *trace, struct site site)
{
	if (!trace->has_transients)
		return trace_intern_site(trace, site);
	trace->has_waits |= site.is_wait;
	return strtab_intern_transient(&trace->sites,
				       (struct text){ (const char *)&site, sizeof(site) });
}

struct site trace_site(const struct trace *trace, u32 id)
{
	return id ? *(const struct site *)strtab_text(&trace->sites, id).ptr : (struct site){ 0 };
}

u32 trace_intern_stack(struct trace *trace, const u32 *sites, size_t depth)
{
	struct text bytes = { (const char *)sites, depth * sizeof(*sites) };

	if (!depth)
		return 0;
	if (trace->has_transients)
		return strtab_intern_transient(&trace->stacks, bytes);
	return intern_in(trace, &trace->stacks, bytes);
}

const u32 *trace_stack(const struct trace *trace, u32 id, size_t *depth)
{
	struct text bytes = strtab_text(&trace->stacks, id);

	*depth = bytes.len / sizeof(u32);
	return (const u32 *)bytes.ptr;
}

void trace_mark_site(struct trace *trace, u32 id)
{
	struct site site = trace_site(trace, id);

	strtab_mark(&trace->sites, id);
	trace_mark_string(trace, site.function);
	trace_mark_string(trace, site.file);
}

void trace_mark_event(struct trace *trace, const struct event *event)
{
	trace_mark_string(trace, event->name);
	trace_mark_string(trace, event_second_name(event));
	trace_mark_site(trace, event->site);
	strtab_mark(&trace->stacks, event->stack);
}

void trace_sweep(struct trace *trace)
{
	trace_mark_tasks(trace);
	vec_for_each(meta, &trace->meta)
		trace_mark_string(trace, meta->value);
	strtab_sweep(&trace->strings);
	strtab_sweep(&trace->sites);
	strtab_sweep(&trace->stacks);
}

u16 trace_buffer(struct trace *trace, struct text name)
{
	str_id id = trace_intern(trace, name.len ? name : text_of(""));

	for (size_t i = 0; i < trace->buffers.count; i++)
		if (trace->buffers.items[i] == id)
			return (u16)i;
	trace_will_change(trace);
	if (trace->buffers.count < LIMIT_BUFFERS)
		vec_push(&trace->buffers, id);
	else
		trace_warn(trace, "more than %d buffers: the rest are counted as one",
			   LIMIT_BUFFERS);
	return (u16)(trace->buffers.count - 1);
}

bool trace_knows_lost_events(const struct trace *trace)
{
	vec_for_each(loss, &trace->summary.losses)
		if (loss->uncounted)
			return trace->summary.lost_events != 0;
	return trace->summary.lost_events || !trace_meta(trace, META_LACKS_EVENTS);
}

static struct meta *find_meta(const struct trace *trace, const char *key)
{
	str_id id = strtab_find(&trace->strings, text_of(key));

	vec_for_each(meta, &trace->meta)
		if (meta->key == id)
			return meta;
	return NULL;
}

void trace_set_meta(struct trace *trace, const char *key, struct text value)
{
	struct meta fresh = { trace_intern(trace, text_of(key)),
			      trace_intern_transient(trace, value) };
	struct meta *meta;

	trace_will_change(trace);
	meta = find_meta(trace, key);
	if (meta && fresh.value)
		*meta = fresh;
	else if (meta)
		*meta = trace->meta.items[--trace->meta.count];
	else if (fresh.value)
		vec_push(&trace->meta, fresh);
}

void trace_set_meta_number(struct trace *trace, const char *key, s64 number)
{
	char digits[sizeof("-9223372036854775808")];

	snprintf(digits, sizeof(digits), "%lld", number);
	trace_set_meta(trace, key, text_of(digits));
}

const char *trace_meta(const struct trace *trace, const char *key)
{
	const struct meta *meta = find_meta(trace, key);

	return meta ? trace_text(trace, meta->value).ptr : NULL;
}

static printf_like(3, 0) void add_note(struct trace *trace, bool is_warning, const char *format,
				       va_list args)
{
	struct buf sentence = { 0 };
	struct note fresh = { .is_warning = is_warning };

	trace_will_change(trace);
	if (trace->notes.count > NOTES_MAX)
		return;
	if (trace->notes.count == NOTES_MAX)
		buf_put_string(&sentence, "further warnings are not shown");
	else
		buf_vprintf(&sentence, format, args);
	fresh.text = trace_intern(trace, buf_text(&sentence));
	buf_release(&sentence);
	vec_for_each(note, &trace->notes)
		if (note->text == fresh.text)
			return;
	vec_push(&trace->notes, fresh);
}

void trace_warn(struct trace *trace, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_note(trace, true, format, args);
	va_end(args);
}

void trace_note(struct trace *trace, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_note(trace, false, format, args);
	va_end(args);
}

const char *trace_clock_to_export(const struct trace *trace)
{
	str_id timer = strtab_find(&trace->strings, text_of("hrtimer_start"));
	bool has_timers = timer && timer < trace->summary.by_type.count &&
			  trace->summary.by_type.items[timer];

	return has_timers && trace_meta(trace, META_SHIFTED) ? NULL : trace_meta(trace, META_CLOCK);
}

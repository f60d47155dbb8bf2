// SPDX-License-Identifier: MIT
#include "html/html.h"

#include <malloc.h>

#include "base/alloc.h"
#include "base/json.h"
#include "html/parts.h"

#define DATA_PLACEHOLDER "@DATA@"

/* The files of page/ as one; see mk/html.mk. */
static const unsigned char page_template[] = {
#include "html_page.inc"
};

void printed_open(struct printed *printed)
{
	printed->file = open_memstream(&printed->text, &printed->size);
	if (!printed->file)
		alloc_failed();
}

void printed_close(struct printed *printed, struct buf *out)
{
	if (fclose(printed->file) != 0)
		alloc_failed();
	json_raw(out, (struct text){ printed->text, printed->size });
	free(printed->text);
}

static void add_notes(struct buf *out, const struct trace *trace, bool warnings)
{
	json_open(out, '[');
	vec_for_each(note, &trace->notes) {
		if (note->is_warning == warnings)
			json_text(out, trace_text(trace, note->text));
	}
	json_close(out, ']');
}

static void add_capture(struct buf *out, const struct trace *trace)
{
	const struct trace_summary *summary = &trace->summary;

	json_open(out, '{');
	json_string(json_key(out, "name"), trace->name);
	json_string(json_key(out, "format"), trace->format);
	json_string(json_key(out, "command"), trace_meta(trace, META_COMMAND));
	json_string(json_key(out, "uname"), trace_meta(trace, META_UNAME));
	json_integer(json_key(out, "events"), (s64)summary->events);
	json_integer(json_key(out, "duration_ns"), summary->start_ns == TIME_UNKNOWN ?
							   TIME_UNKNOWN :
							   summary->end_ns - summary->start_ns);
	json_integer(json_key(out, "cpus"), (s64)summary->by_cpu.count);
	json_integer_if(json_key(out, "lost_events"), trace_knows_lost_events(trace),
			summary->lost_events);
	json_bool(json_key(out, "is_distorted"), trace_meta(trace, META_DISTORTED));
	add_notes(json_key(out, "warnings"), trace, true);
	add_notes(json_key(out, "notes"), trace, false);
	json_close(out, '}');
}

/* The captures come last, since any pass may add to their notes. */
static void write_page(struct html_page *page, const struct trace *base, FILE *out)
{
	const char *template = (const char *)page_template;
	const char *placeholder = strstr(template, DATA_PLACEHOLDER);
	struct buf *data = &page->data;

	task_numbers_write(&page->tasks, data);
	json_string(json_key(data, "version"), TRACEMARK_RELEASE);
	json_open(json_key(data, "captures"), '[');
	if (base)
		add_capture(data, base);
	add_capture(data, page->trace);
	json_close(data, ']');
	json_close(data, '}');

	fwrite(template, 1, (size_t)(placeholder - template), out);
	fwrite(data->data, 1, data->len, out);
	fputs(placeholder + strlen(DATA_PLACEHOLDER), out);
}

static void add_selection(struct html_page *page)
{
	const struct selection *selection = &page->report->selection;
	const struct trace_summary *summary = &page->trace->summary;
	s64 start_ns = min(max(summary->start_ns, selection->since_ns), summary->end_ns);
	s64 end_ns = max(min(summary->end_ns, selection->until_ns), start_ns);
	struct buf *out = &page->data;

	page->origin_ns = summary->start_ns;
	json_integer(json_key(out, "origin_ns"), page->origin_ns);
	json_open(json_key(out, "selection"), '{');
	json_integer(json_key(out, "start"), start_ns - page->origin_ns);
	json_integer(json_key(out, "end"), end_ns - page->origin_ns);
	json_string(json_key(out, "name"), selection->name);
	json_string(json_key(out, "thread"), selection->thread);
	json_string(json_key(out, "process"), selection->process);
	json_close(out, '}');
}

static int add_report(struct html_page *page)
{
	bool has_timeline = page->trace->summary.start_ns != TIME_UNKNOWN;
	int ret = 0;

	if (has_timeline) {
		add_selection(page);
		ret = page_add_verdicts(page);
	}
	ret = ret ?: page_add_tables(page);
	ret = ret ?: page_add_lines(page);
	if (ret || !has_timeline)
		return ret;
	malloc_trim(0); /* what one thread has freed is of no use to the other */
	return page_add_timeline(page);
}

int html_write_report(const struct report *report, const struct html_options *options, FILE *out,
		      struct error *err)
{
	struct report one_set = *report;
	struct html_page page = { .report = &one_set,
				  .options = options,
				  .trace = capture_trace(report->capture),
				  .err = err };
	int ret = capture_scan(report->capture);

	frames_keep_one_set(page.trace, &one_set.model);
	one_set.options.group_by = NULL; /* no value suits every view */
	json_open(&page.data, '{');
	if (ret == 0)
		ret = add_report(&page);
	if (ret == 0)
		write_page(&page, NULL, out);
	explanation_release(&page.explanation);
	task_numbers_release(&page.tasks);
	buf_release(&page.data);
	return ret;
}

int html_write_diff(struct diff *diff, FILE *out, struct error *err)
{
	struct html_page page = { .trace = diff->trace, .err = err };
	int ret;

	json_open(&page.data, '{');
	ret = page_add_diff_table(&page, diff);
	if (ret == 0)
		write_page(&page, diff->runs[BASE].trace, out);
	buf_release(&page.data);
	return ret;
}

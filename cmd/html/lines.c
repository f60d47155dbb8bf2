// SPDX-License-Identifier: MIT
/* The excerpts that annotate shows. No source file is touched unless the user asked for that. */
#include "html/parts.h"
#include "report/annotate/annotate.h"
#include "report/annotate/source_file.h"

#define CONTEXT_LINES 3

static void write_measures(const struct annotation *annotation, struct buf *out)
{
	json_open(out, '[');
	for (size_t i = 0; i < annotation->measures.count; i++) {
		int measure = annotation->measures.items[i];
		u64 total = line_amount(&annotation->lines.all, measure);

		json_open(out, '{');
		json_string(json_key(out, "name"), measure_name(annotation->trace, measure));
		json_bool(json_key(out, "is_time"), measure == MEASURE_TIME);
		json_bool(json_key(out, "is_main"), measure == annotation->sort);
		json_integer(json_key(out, "total"), (s64)min(total, S64_MAX));
		json_close(out, '}');
	}
	json_close(out, ']');
}

/* Adds members to an open object. */
static void write_figures(const struct annotation *annotation, const struct annotated_line *line,
			  struct buf *out)
{
	struct buf place = { 0 };

	site_put_function_and_place(&place, annotation->trace, line->sum.site);
	json_text(json_key(out, "place"), buf_text(&place));
	json_text(json_key(out, "block"), trace_text(annotation->trace, line->sum.block));
	json_bool(json_key(out, "is_costly"), line->is_costly);
	json_open(json_key(out, "percents"), '[');
	for (size_t i = 0; i < annotation->measures.count; i++)
		json_real(out, line_percent(&annotation->lines, &line->sum,
					    annotation->measures.items[i]));
	json_close(out, ']');
	buf_release(&place);
}

static void write_lines(const struct annotation *annotation, const struct excerpt *excerpt,
			const struct source_file *source, struct buf *out)
{
	struct buf code = { 0 };

	for (u64 number = excerpt->first; number <= excerpt->last; number++) {
		const struct annotated_line *line =
			map_get(&annotation->by_line, excerpt->file, number);

		if (!source_file_has_line(source, number) && !(line && line->is_costly))
			continue;
		json_open(out, '{');
		json_integer(json_key(out, "number"), (s64)number);
		if (line)
			write_figures(annotation, line, out);
		if (source_file_has_line(source, number)) {
			code.len = 0;
			source_file_put_line(source, (u32)number, &code);
			json_string(json_key(out, "code"), buf_string(&code));
		}
		json_close(out, '}');
	}
	buf_release(&code);
}

static void write_functions(const struct annotation *annotation, const struct excerpt *excerpt,
			    struct buf *out)
{
	vec_for_each(function, &excerpt->costly) {
		json_open(out, '{');
		write_figures(annotation, *function, out);
		json_close(out, '}');
	}
}

static void write_excerpt(const struct annotation *annotation, const struct excerpt *excerpt,
			  const struct html_options *options, struct buf *out)
{
	const struct trace *trace = annotation->trace;
	u32 last_costly = trace_site(trace, vec_last(&excerpt->costly)->sum.site).line;
	struct source_file source = { 0 };
	struct buf warning = { 0 };

	if (options->embeds_source && excerpt->file) {
		source_file_read(&source, trace, excerpt->file, &options->source_folders);
		source_file_put_warning(&source, last_costly, &warning);
	}
	json_open(out, '{');
	json_text(json_key(out, "file"),
		  source.path ? text_of(source.path) : trace_text(trace, excerpt->file));
	json_text(json_key(out, "warning"), warning.len ? buf_text(&warning) : TEXT_NONE);
	json_open(json_key(out, "lines"), '[');
	if (excerpt->file)
		write_lines(annotation, excerpt, &source, out);
	else
		write_functions(annotation, excerpt, out);
	json_close(out, ']');
	json_close(out, '}');
	source_file_release(&source);
	buf_release(&warning);
}

static void write_annotation(const struct annotation *annotation,
			     const struct html_options *options, struct buf *out)
{
	bool has_estimates = line_set_has_estimates(&annotation->lines, annotation->trace);

	json_open(out, '{');
	json_bool(json_key(out, "has_source"), options->embeds_source);
	json_string(json_key(out, "note"), has_estimates ? LINE_ESTIMATES_NOTE : NULL);
	write_measures(annotation, json_key(out, "measures"));
	json_open(json_key(out, "excerpts"), '[');
	vec_for_each(excerpt, &annotation->excerpts)
		write_excerpt(annotation, excerpt, options, out);
	json_close(out, ']');
	json_close(out, '}');
}

int page_add_lines(struct html_page *page)
{
	struct annotate_options options = { .block = page->report->options.block,
					    .top = -1,
					    .context = CONTEXT_LINES };
	struct annotation annotation;
	int ret;

	if (!trace_has_lines(page->trace))
		return 0;
	ret = annotate(page->report, &options, &annotation, page->err);
	if (ret == 0 && annotation.excerpts.count)
		write_annotation(&annotation, page->options, json_key(&page->data, "lines"));
	annotation_release(&annotation);
	/* A selection may have no lines, and the page then goes without. */
	return ret == -ENOENT ? 0 : ret;
}

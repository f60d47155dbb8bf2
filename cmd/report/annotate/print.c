// SPDX-License-Identifier: MIT
/* Each excerpt under a heading, with its shares in the margin; then what they cover. */
#include "base/escape.h"
#include "base/units.h"
#include "report/annotate/annotate.h"
#include "report/annotate/source_file.h"
#include "report/table/terminal.h"

#define SHARE_WIDTH 6 /* "100.0%" */
#define GAP "  "
#define RULE_WIDTH_MAX 100
#define TEXT_WIDTH_MIN 20
#define NOTE_INDENT 2
#define CONTEXT_PERCENT_MIN 0.05

struct annotation_printer {
	const struct annotation *annotation;
	const struct trace *trace;
	FILE *out;
	int width;
	struct buf margin; /* of the next line; escaped */
	struct buf text; /* the rest of it; not yet escaped */
	str_id source_name;
	struct source_file source; /* the last that was read */
	struct line_totals shown;
	bool lacks_sources;
};

static void escape_text(struct annotation_printer *printer)
{
	struct buf escaped = { 0 };

	escape_terminal(&escaped, buf_text(&printer->text));
	buf_release(&printer->text);
	printer->text = escaped;
}

static void flush(struct annotation_printer *printer)
{
	fputs(buf_string(&printer->margin), printer->out);
	printer->margin.len = printer->text.len = 0;
}

static void print_line(struct annotation_printer *printer)
{
	struct buf *line = &printer->margin;
	int room = max(printer->width - terminal_width(buf_text(line)), TEXT_WIDTH_MIN);

	escape_text(printer);
	terminal_shorten(line, buf_text(&printer->text), printer->width ? room : INT32_MAX);
	while (line->len && line->data[line->len - 1] == ' ')
		line->len--;
	buf_put_byte(line, '\n');
	flush(printer);
}

static void print_paragraph(struct annotation_printer *printer)
{
	escape_text(printer);
	terminal_wrap(&printer->margin, buf_text(&printer->text), printer->width, NOTE_INDENT);
	flush(printer);
}

/* With no share, the measure's name. */
static void put_column(struct annotation_printer *printer, int measure, const char *share)
{
	struct buf name = { 0 };
	struct text cell;

	escape_terminal(&name, text_of(measure_name(printer->trace, measure)));
	cell = share ? text_of(share) : buf_text(&name);
	terminal_repeat(&printer->margin, " ",
			max(terminal_width(buf_text(&name)), SHARE_WIDTH) - terminal_width(cell));
	buf_put_text(&printer->margin, cell);
	buf_put_string(&printer->margin, GAP);
	buf_release(&name);
}

static void put_titles(struct annotation_printer *printer)
{
	const struct measures *measures = &printer->annotation->measures;

	for (size_t i = 0; i < measures->count; i++)
		put_column(printer, measures->items[i], NULL);
}

static void put_shares(struct annotation_printer *printer, const struct line_totals *line,
		       double least_percent)
{
	const struct annotation *annotation = printer->annotation;

	for (size_t i = 0; i < annotation->measures.count; i++) {
		int measure = annotation->measures.items[i];
		double percent = line_percent(&annotation->lines, line, measure);
		char share[32] = "";

		if (percent >= least_percent)
			snprintf(share, sizeof(share), "%.1f%%", percent);
		put_column(printer, measure, share);
	}
}

static void put_shares_of_line(struct annotation_printer *printer,
			       const struct annotated_line *line)
{
	put_shares(printer, &line->sum, line->is_costly ? 0 : CONTEXT_PERCENT_MIN);
	line_totals_add(&printer->shown, &line->sum);
}

static void print_rule(struct annotation_printer *printer)
{
	terminal_repeat(&printer->margin, "─", min(printer->width ?: INT32_MAX, RULE_WIDTH_MAX));
	print_line(printer);
}

static void put_function_and_block(struct annotation_printer *printer,
				   const struct annotated_line *line)
{
	struct buf *text = &printer->text;

	site_put_function_and_place(text, printer->trace, line->sum.site);
	if (line->sum.block)
		buf_printf(text, ", %sin block %s", line->blocks_differ ? "above all " : "",
			   trace_string(printer->trace, line->sum.block));
}

static void print_functions(struct annotation_printer *printer, const struct excerpt *excerpt)
{
	put_titles(printer);
	buf_put_string(&printer->text, "code without line information");
	print_line(printer);
	print_rule(printer);
	vec_for_each(function, &excerpt->costly) {
		put_shares_of_line(printer, *function);
		put_function_and_block(printer, *function);
		print_line(printer);
	}
}

static u32 number_of(const struct annotation_printer *printer, const struct annotated_line *line)
{
	return trace_site(printer->trace, line->sum.site).line;
}

static void open_source(struct annotation_printer *printer, const struct excerpt *excerpt)
{
	const char *name = trace_string(printer->trace, excerpt->file);
	struct source_file *source = &printer->source;
	struct buf *text = &printer->text;

	if (printer->source_name != excerpt->file) {
		source_file_release(source);
		source_file_read(source, printer->trace, excerpt->file,
				 &printer->annotation->options->source_folders);
		printer->source_name = excerpt->file;
	}
	printer->lacks_sources |= !source->path;
	buf_printf(text, "%s ", source->path ?: name);
	if (source_file_put_warning(source, number_of(printer, vec_last(&excerpt->costly)), text))
		print_paragraph(printer);
	text->len = 0;
	/* A file of the same name may yet be another. */
	if (source->path && strcmp(source->path, name) != 0) {
		buf_printf(text, "%s is shown for %s", source->path, name);
		print_paragraph(printer);
	}
}

/* Of the lines that are not blank. */
struct indentation {
	size_t least; /* SIZE_MAX if all are */
	bool is_by_tabs;
};

static struct indentation indentation_of(const struct source_file *source, u32 first, u32 last)
{
	struct indentation indentation = { SIZE_MAX, true };
	struct buf line = { 0 };

	for (u32 number = first; number <= last; number++) {
		size_t indent;

		line.len = 0;
		source_file_put_line(source, number, &line);
		indent = strspn(buf_string(&line), " ");
		if (line.len)
			indentation.least = min(indentation.least, indent);
		indentation.is_by_tabs &= indent % SOURCE_TAB_WIDTH == 0;
	}
	buf_release(&line);
	return indentation;
}

/* The margin is wide, so code moves to the left as far as its shape allows. */
static void put_code(struct annotation_printer *printer, u32 number, struct indentation indentation)
{
	struct buf line = { 0 };
	size_t indent;

	source_file_put_line(&printer->source, number, &line);
	indent = strspn(buf_string(&line), " ");
	if (line.len)
		terminal_repeat(&printer->text, " ",
				(int)(indent - indentation.least) /
					(indentation.is_by_tabs ? 2 : 1));
	buf_put_string(&printer->text, line.data + indent);
	buf_release(&line);
}

static void put_margin(struct annotation_printer *printer, const struct excerpt *excerpt,
		       u32 number)
{
	static const struct annotated_line no_costs;
	const struct annotated_line *line =
		map_get(&printer->annotation->by_line, excerpt->file, number);

	put_shares_of_line(printer, line ?: &no_costs);
	buf_printf(&printer->margin, "%5u" GAP, number);
}

static bool is_idle_blank(const struct annotation_printer *printer, u32 number)
{
	return !map_get(&printer->annotation->by_line, printer->source_name, number) &&
	       indentation_of(&printer->source, number, number).least == SIZE_MAX;
}

static void print_source(struct annotation_printer *printer, const struct excerpt *excerpt)
{
	const struct source_file *source = &printer->source;
	u32 first = excerpt->first, last = (u32)min(excerpt->last, source->starts.count);
	struct indentation indentation = indentation_of(source, first, last);

	while (first <= last && is_idle_blank(printer, first))
		first++;
	while (first <= last && is_idle_blank(printer, last))
		last--;
	for (u32 number = first; number <= last; number++) {
		put_code(printer, number, indentation);
		put_margin(printer, excerpt, number);
		print_line(printer);
	}
	vec_for_each(line, &excerpt->costly) {
		if (source_file_has_line(source, number_of(printer, *line)))
			continue;
		put_margin(printer, excerpt, number_of(printer, *line));
		print_line(printer);
	}
}

static void print_excerpt(struct annotation_printer *printer, const struct excerpt *excerpt)
{
	put_titles(printer);
	put_function_and_block(printer, excerpt->costliest);
	print_line(printer);
	print_rule(printer);
	open_source(printer, excerpt);
	print_source(printer, excerpt);
}

static void print_total(struct annotation_printer *printer, int measure)
{
	const struct line_totals *all = &printer->annotation->lines.all;
	struct buf *text = &printer->text;

	buf_printf(text, "100%% of %s is ", measure_name(printer->trace, measure));
	if (measure == MEASURE_TIME) {
		buf_printf(text, "%s of running, in %s sample%s",
			   format_duration(all->running_ns).text,
			   format_count((s64)all->samples).text, all->samples == 1 ? "" : "s");
	} else {
		str_id title = printer->trace->cost_columns[measure].title;

		buf_put_string(text,
			       format_count((s64)min(all->costs.value[measure], S64_MAX)).text);
		if (title)
			buf_printf(text, " (%s)", trace_string(printer->trace, title));
	}
	print_paragraph(printer);
}

static void print_note(struct annotation_printer *printer, bool is_warning, const char *note)
{
	buf_printf(&printer->text, "%s: %s", is_warning ? "warning" : "note", note);
	print_paragraph(printer);
}

static void print_footer(struct annotation_printer *printer)
{
	const struct annotation *annotation = printer->annotation;

	put_shares(printer, &printer->shown, 0);
	buf_put_string(&printer->text, "is in the lines above");
	if (annotation->omits_lines)
		buf_put_string(&printer->text, "; --top N shows more");
	print_line(printer);
	print_line(printer);
	for (size_t i = 0; i < annotation->measures.count; i++)
		print_total(printer, annotation->measures.items[i]);
	if (line_set_has_estimates(&annotation->lines, printer->trace))
		print_note(printer, false, LINE_ESTIMATES_NOTE);
	if (printer->lacks_sources)
		print_note(printer, false, "--source-dir DIR finds source files that have moved");
	if (annotation->excerpts.count && !annotation->excerpts.items[0].file)
		print_note(
			printer, false,
			"code has lines if it is built with -g, or its debug package is installed");
	vec_for_each(note, &printer->trace->notes)
		print_note(printer, note->is_warning, trace_string(printer->trace, note->text));
}

void annotation_print(const struct annotation *annotation, FILE *out, int width)
{
	struct annotation_printer printer = { annotation, annotation->trace, out, width };

	vec_for_each(excerpt, &annotation->excerpts) {
		if (excerpt->file)
			print_excerpt(&printer, excerpt);
		else
			print_functions(&printer, excerpt);
		print_line(&printer);
	}
	print_footer(&printer);
	source_file_release(&printer.source);
	buf_release(&printer.margin);
	buf_release(&printer.text);
}

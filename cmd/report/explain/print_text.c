// SPDX-License-Identifier: MIT
#include "base/escape.h"
#include "base/units.h"
#include "report/explain/sentences.h"

#define TIME_WIDTH 9
#define INDENT (TIME_WIDTH + 2)

/* Prints a sentence that starts in column indent, breaking it between words to fit width. */
static void print_sentence(FILE *out, struct text sentence, int indent, int width)
{
	struct buf escaped = { 0 };
	struct text rest;
	size_t room = width > 2 * indent ? (size_t)(width - indent) : SIZE_MAX;

	escape_terminal(&escaped, sentence);
	rest = buf_text(&escaped);
	while (rest.len > room) {
		const char *space = memrchr(rest.ptr, ' ', room + 1);
		size_t len = space ? (size_t)(space - rest.ptr) : 0;

		if (!len)
			break;
		fprintf(out, "%.*s\n%*s", (int)len, rest.ptr, indent + 2, "");
		rest = (struct text){ space + 1, rest.len - len - 1 };
		room = (size_t)(width - indent - 2);
	}
	fprintf(out, "%.*s\n", TEXT_ARGS(rest));
	buf_release(&escaped);
}

static void print_cause(const struct explanation *explanation, const struct cause *cause, FILE *out,
			int width)
{
	struct sentences sentences = { 0 };

	word_cause(explanation, cause, &sentences);
	vec_for_each(line, &sentences.lines) {
		fprintf(out, "%*s  ", TIME_WIDTH,
			line == sentences.lines.items ? format_duration(cause_excess(cause)).text :
							"");
		print_sentence(out, buf_text(line), INDENT, width);
	}
	sentences_release(&sentences);
}

static void print_note(FILE *out, const char *label, const char *note, int width)
{
	struct buf line = { 0 };

	buf_printf(&line, "%s: %s", label, note);
	print_sentence(out, buf_text(&line), 0, width);
	buf_release(&line);
}

void explanation_print_text(const struct explanation *explanation, FILE *out, int width)
{
	struct buf line = { 0 };

	vec_for_each(frame, &explanation->frames) {
		line.len = 0;
		word_frame(explanation, frame, &line);
		print_sentence(out, buf_text(&line), 0, width);
		vec_for_each(cause, &frame->causes)
			if (!cause->is_pacing)
				print_cause(explanation, cause, out, width);
		vec_for_each(cause, &frame->causes)
			if (cause->is_pacing)
				print_cause(explanation, cause, out, width);
	}
	if (explanation->frames.count)
		fputc('\n', out);
	line.len = 0;
	word_verdict(explanation, &line);
	if (explanation->outlier_count > explanation->frames.count)
		buf_put_string(&line, "; --top N shows more");
	print_sentence(out, buf_text(&line), 0, width);
	buf_release(&line);
	vec_for_each(note, &explanation->trace->notes)
		print_note(out, note->is_warning ? "warning" : "note",
			   trace_string(explanation->trace, note->text), width);
	vec_for_each(note, &explanation->notes)
		print_note(out, "note", *note, width);
}

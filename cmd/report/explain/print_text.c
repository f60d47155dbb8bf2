// SPDX-License-Identifier: MIT
#include "base/escape.h"
#include "base/units.h"
#include "report/explain/sentences.h"

#define TIME_WIDTH 9
#define INDENT (TIME_WIDTH + 2)
#define GROUP_INDENT 2
#define GROUPS_SHOWN 10
#define TYPICAL_SHOWN 3

struct printer {
	const struct explanation *explanation;
	FILE *out;
	int width;
	struct sentences sentences; /* worded, and not yet printed */
};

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

/* The label stands in the margin of the first. */
static void flush(struct printer *printer, int indent, const char *label)
{
	vec_for_each(line, &printer->sentences.lines) {
		if (indent)
			fprintf(printer->out, "%*s  ", indent - 2, label);
		print_sentence(printer->out, buf_text(line), indent, printer->width);
		label = "";
	}
	sentences_release(&printer->sentences);
}

static void print_causes(struct printer *printer, const struct slow_frame *frame, bool are_pacing)
{
	vec_for_each(cause, &frame->causes) {
		if (cause->is_pacing != are_pacing)
			continue;
		word_cause(printer->explanation, cause, &printer->sentences);
		flush(printer, INDENT, format_duration(cause_excess(cause)).text);
	}
}

static void print_frame(struct printer *printer, const struct slow_frame *frame)
{
	word_frame(printer->explanation, frame, &printer->sentences);
	flush(printer, 0, "");
	print_causes(printer, frame, false);
	print_causes(printer, frame, true);
	vec_for_each(jump, &frame->jumps)
		word_jump(printer->explanation, jump, "meanwhile", &printer->sentences);
	flush(printer, INDENT, "");
}

/* Who tells each incident: the trigger, else the frame that the stall reached most directly. */
static struct map find_tellers(const struct explanation *explanation)
{
	struct map tellers = { 0 };

	vec_for_each(frame, &explanation->frames) {
		const struct slow_frame *teller = map_get(&tellers, frame->incident, 0);

		if (!teller || (!teller->is_trigger && frame->reach < teller->reach))
			map_put(&tellers, frame->incident, 0, frame);
	}
	return tellers;
}

static void print_incidents(struct printer *printer)
{
	const struct explanation *explanation = printer->explanation;
	struct map tellers = find_tellers(explanation), told = { 0 };

	vec_for_each(frame, &explanation->frames) {
		const struct slow_frame *teller = map_get(&tellers, frame->incident, 0);
		const struct slow_frame *shown = frame_is_told_by(frame, teller) ? teller : frame;

		if (map_put(&told, (uintptr_t)shown, 0, frame))
			continue;
		print_frame(printer, shown);
		if (shown == teller)
			word_incident(explanation, teller, &printer->sentences);
		flush(printer, INDENT, "");
	}
	map_release(&tellers, NULL);
	map_release(&told, NULL);
}

static void print_typical(struct printer *printer)
{
	const struct explanation *explanation = printer->explanation;

	for (size_t i = 0; i < min(explanation->typical.count, (size_t)TYPICAL_SHOWN); i++) {
		word_typical(explanation, &explanation->typical.items[i], &printer->sentences);
		flush(printer, 0, "");
		print_causes(printer, &explanation->typical.items[i], false);
		fputc('\n', printer->out);
	}
}

static void print_group(struct printer *printer, const struct frame_group *group)
{
	const struct explanation *explanation = printer->explanation;

	word_group(explanation, group, &printer->sentences);
	flush(printer, 0, "");
	if (!group->is_typical)
		vec_for_each(cause, &group->worst.causes)
			word_cause(explanation, cause, &printer->sentences);
	vec_for_each(jump, &group->worst.jumps)
		word_jump(explanation, jump, group->frame_count > 1 ? "in the worst," : "meanwhile",
			  &printer->sentences);
	word_group_details(explanation, group, &printer->sentences);
	vec_for_each(victims, &explanation->groups)
		if ((*victims)->held_up_by == group)
			word_group(explanation, *victims, &printer->sentences);
	flush(printer, GROUP_INDENT, "");
}

/* A group of victims is told with its culprit, which moves up to the place of the larger. */
static void print_groups(struct printer *printer)
{
	const struct explanation *explanation = printer->explanation;
	u64 left_frames = explanation->ungrouped_count;
	struct map told = { 0 };

	vec_for_each(each, &explanation->groups) {
		const struct frame_group *group = (*each)->held_up_by ?: *each;

		if (map_get(&told, (uintptr_t)group, 0))
			continue;
		if (told.count == GROUPS_SHOWN) {
			left_frames += (*each)->frame_count;
			continue;
		}
		map_put(&told, (uintptr_t)group, 0, *each);
		print_group(printer, group);
	}
	if (left_frames)
		fprintf(printer->out, "and %s more, for smaller reasons; --format json has those\n",
			format_count((s64)left_frames).text);
	map_release(&told, NULL);
}

static void print_note(const struct printer *printer, const char *label, const char *note)
{
	struct buf line = { 0 };

	buf_printf(&line, "%s: %s", label, note);
	print_sentence(printer->out, buf_text(&line), 0, printer->width);
	buf_release(&line);
}

static void print_notes(const struct printer *printer)
{
	const struct trace *trace = printer->explanation->trace;

	vec_for_each(note, &trace->notes)
		print_note(printer, note->is_warning ? "warning" : "note",
			   trace_string(trace, note->text));
	vec_for_each(note, &printer->explanation->notes)
		print_note(printer, "note", *note);
}

void explanation_print_frames(const struct explanation *explanation, FILE *out, int width)
{
	struct printer printer = { explanation, out, width };

	print_typical(&printer);
	print_incidents(&printer);
	if (explanation->frames.count)
		fputc('\n', out);
	word_verdict(explanation, &printer.sentences);
	if (explanation->outlier_count > explanation->frames.count)
		buf_put_string(printer.sentences.lines.items, "; --top N shows more");
	flush(&printer, 0, "");
	print_notes(&printer);
}

void explanation_print_groups(const struct explanation *explanation, FILE *out, int width)
{
	struct printer printer = { explanation, out, width };

	if (explanation->frames.count && explanation->frames.items[0].is_trigger) {
		print_frame(&printer, explanation->frames.items);
		fputc('\n', out);
	}
	word_verdict(explanation, &printer.sentences);
	flush(&printer, 0, "");
	fputc('\n', out);
	print_typical(&printer);
	print_groups(&printer);
	fputs("\n--top N tells the slowest one by one, and --frame N any one\n", out);
	print_notes(&printer);
}

// SPDX-License-Identifier: MIT
/*
 *   game    50 [000]   100.003000: sched:sched_switch: prev_comm=game ...
 *   game 49/50   100.003000:     250000 cpu-clock:ppp:      555ab8ac0151 mix+0x18 (/bin/game)
 *   game    50   100.003000: PERF_RECORD_SWITCH OUT preempt
 *
 * Only the thread and the time are needed. A comm may hold anything, so the columns are read
 * backwards from the time. With a call stack, each frame has a line of its own.
 */
#include "read/perf/script/line.h"

#include <ctype.h>

#include "read/ftrace/line.h"
#include "read/io/lines.h"

/* A comm, which Android replaces with a package's name, and the columns up to the time. */
#define PREFIX_BYTES_MAX 256
#define ADDRESS_DIGITS_MIN 4

#define MISC_FLAGS "KUHGgMESp"
#define KERNEL_ADDRESS_MIN 0xff00000000000000ULL

static bool consists_of(struct text text, const char *characters)
{
	for (size_t i = 0; i < text.len; i++)
		if (!text.ptr[i] || !strchr(characters, text.ptr[i]))
			return false;
	return text.len;
}

static struct text last_word(struct text text)
{
	struct text word = { text.ptr + text.len, 0 };

	while (word.len < text.len && !char_is_blank(word.ptr[-1]))
		word = (struct text){ word.ptr - 1, word.len + 1 };
	return word;
}

static struct text take_last_word(struct text *text)
{
	struct text word = last_word(*text);

	*text = text_trim(text_before(*text, word.ptr));
	return word;
}

/* perf prints -1 for one that it does not know. */
static bool take_id(struct text *text, s32 *id)
{
	*id = -1;
	return text_take_prefix(text, "-01") || text_take_prefix(text, "-1") ||
	       text_take_id(text, id);
}

/* "50" or "49/50". */
static bool parse_thread(struct text word, struct perf_origin *origin)
{
	origin->pid = -1;
	if (!take_id(&word, &origin->tid))
		return false;
	if (!text_take_prefix(&word, "/"))
		return !word.len;
	origin->pid = origin->tid;
	return take_id(&word, &origin->tid) && !word.len;
}

/* ":50" stands for the name of a thread that perf does not know. */
static struct text without_placeholder(struct text comm)
{
	struct text rest = comm;
	s32 tid;

	return text_take_prefix(&rest, ":") && take_id(&rest, &tid) && !rest.len ? TEXT_NONE : comm;
}

/* The columns "misc" and "tod" may stand between the CPU and the time. */
static bool parse_prefix(struct text prefix, struct script_line *line)
{
	struct text word = take_last_word(&prefix);

	if (consists_of(word, "0123456789:.") && text_find(word, ":") &&
	    consists_of(take_last_word(&prefix), "0123456789-"))
		word = take_last_word(&prefix);
	if (consists_of(word, MISC_FLAGS))
		word = take_last_word(&prefix);
	line->origin.cpu = NO_CPU;
	if (text_take_prefix(&word, "[")) {
		if (!take_id(&word, &line->origin.cpu) || !text_is(word, "]"))
			return false;
		word = take_last_word(&prefix);
	}
	line->comm = without_placeholder(prefix);
	return parse_thread(word, &line->origin);
}

static bool parse_time(struct text word, s64 *ts)
{
	return word.len && isdigit((u8)word.ptr[0]) && text_take_suffix(&word, ":") &&
	       text_find(word, ".") && text_take_decimal(&word, NSEC_PER_SEC, ts) && !word.len;
}

/* A tracepoint is "system:name", and any other event may end in ":modifiers". */
static void classify_event(struct script_line *line)
{
	struct text rest = line->name, system = text_take_until(&rest, ':');
	struct text name = text_take_until(&rest, ':');

	if (!name.len || text_find(system, "/") || text_is(system, "mem") ||
	    (consists_of(name, PERF_EVENT_MODIFIERS) && !text_take_prefix(&system, "probe")))
		return;
	line->kind = SCRIPT_TRACEPOINT;
	line->name = text_take_until(&name, '/');
}

static bool is_address(struct text word)
{
	return word.len >= ADDRESS_DIGITS_MIN && consists_of(word, "0123456789abcdef");
}

/* Without the column of events, a number before a function is its address. */
static bool take_period(struct text *text, u64 *period)
{
	struct text rest = *text, word = text_take_word(&rest), after = rest;
	struct text next = text_take_word(&after);

	if (next.len && !is_address(next) && !text_take_suffix(&next, ":"))
		return false;
	if (!text_take_u64(&word, period) || word.len)
		return false;
	*text = rest;
	return true;
}

static void parse_body(struct text text, struct script_line *line)
{
	struct text rest, word;

	if (!take_period(&text, &line->period))
		line->period = 0;
	rest = text = text_trim(text);
	if (text_take_prefix(&rest, "PERF_RECORD_")) {
		line->kind = SCRIPT_RECORD;
		line->name = text_take_name(&rest);
		line->rest = text_trim(rest);
		return;
	}
	word = text_take_word(&rest);
	if (!text_take_suffix(&word, ":")) {
		line->rest = text;
		return;
	}
	line->name = word;
	line->rest = text_trim(rest);
	classify_event(line);
}

bool script_line_parse(struct text text, struct script_line *line)
{
	struct text rest = text = text_trim(text);

	while (rest.len && rest.ptr - text.ptr < PREFIX_BYTES_MAX) {
		struct text word = text_take_word(&rest);

		*line = (struct script_line){ SCRIPT_SAMPLE };
		if (parse_time(word, &line->origin.ts) &&
		    parse_prefix(text_trim(text_before(text, word.ptr)), line)) {
			parse_body(rest, line);
			return true;
		}
	}
	return false;
}

/* Removes " (object)" from the end. Both a function and a path may have brackets of their own. */
static struct text take_object(struct text *text)
{
	size_t depth = 0;

	for (size_t i = text->len; i-- && text->ptr[text->len - 1] == ')';) {
		struct text inside = { text->ptr + i + 1, text->len - i - 2 };

		depth += text->ptr[i] == ')';
		if (text->ptr[i] != '(' || --depth)
			continue;
		if (i && !char_is_blank(text->ptr[i - 1]))
			break;
		*text = text_trim((struct text){ text->ptr, i });
		return inside;
	}
	return TEXT_NONE;
}

static struct text without_offset(struct text text)
{
	const char *plus = text.len ? memrchr(text.ptr, '+', text.len) : NULL;
	struct text offset = text;
	u64 number;

	if (!plus)
		return text;
	text_skip(&offset, (size_t)(plus - text.ptr));
	return text_take_prefix(&offset, "+0x") && text_take_hex(&offset, &number) && !offset.len ?
		       text_before(text, plus) :
		       text;
}

static struct text without_version(struct text function)
{
	const char *version = text_find(function, "@@") ?: text_find(function, "@GLIBC");

	return version ? text_before(function, version) : function;
}

static struct text unless_unknown(struct text text)
{
	return text_is(text, "[unknown]") || text_is(text, "unknown") ? TEXT_NONE : text;
}

static bool is_kernels(struct text object)
{
	return text_find(object, "kernel.kallsyms") || text_find(object, "/vmlinux") ||
	       text_find(object, ".ko.") || text_take_suffix(&object, ".ko");
}

bool script_frame_parse(struct text text, struct script_frame *frame)
{
	struct text address = text_take_word(&text), object;

	*frame = (struct script_frame){ 0 };
	if (!text_take_hex(&address, &frame->address) || address.len)
		return false;
	text = text_trim(text);
	object = take_object(&text);
	frame->has_object_column = object.ptr;
	frame->is_inlined = text_is(object, "inlined");
	frame->object = frame->is_inlined ? TEXT_NONE : unless_unknown(without_offset(object));
	frame->function = unless_unknown(without_version(without_offset(text)));
	frame->is_kernel =
		is_kernels(frame->object) || (frame->address >= KERNEL_ADDRESS_MIN &&
					      (frame->function.len || frame->object.len));
	return true;
}

/* Columns such as "insn" and "uregs" follow the object, which is a path or like "[vdso]". */
static struct text up_to_object(struct text text)
{
	size_t depth = 0, end = text.len;

	for (size_t i = 1; i + 1 < text.len; i++) {
		const char *at = text.ptr + i;

		if (*at == '(' && (depth || (at[-1] == ' ' && (at[1] == '/' || at[1] == '['))))
			depth++;
		else if (*at == ')' && depth && !--depth)
			end = i + 1;
	}
	return depth ? text : (struct text){ text.ptr, end };
}

bool script_last_frame_parse(struct text text, struct script_frame *frame)
{
	struct text before = text = up_to_object(text), word;

	take_object(&before);
	word = take_last_word(&before); /* a function may be called "face" */
	while (before.len) {
		word = take_last_word(&before);
		if (is_address(word))
			break;
	}
	text_skip(&text, (size_t)(word.ptr - text.ptr));
	return script_frame_parse(text, frame);
}

/* "game.c:39", "??:0", or "libc.so.6[27249]" where there is no debug information. */
bool script_source_parse(struct text text, struct script_source *source)
{
	const char *colon;
	u64 line;

	*source = (struct script_source){ 0 };
	text = text_trim(text);
	source->is_inlined = text_take_suffix(&text, " (inlined)");
	if (!text.len || last_word(text).len != text.len)
		return false;
	if (text_take_suffix(&text, "]"))
		return text_find(text, "[");
	colon = memrchr(text.ptr, ':', text.len);
	if (!colon)
		return false;
	source->file = text_before(text, colon);
	text_skip(&text, source->file.len + 1);
	if (!text_take_u64(&text, &line) || text.len)
		return false;
	source->line = (u32)line;
	if (!line)
		source->file = TEXT_NONE;
	return true;
}

/* perf's -1 for a thread that is gone could pass for the end of ftrace's "comm-1". */
static bool is_ftraces(struct text text)
{
	struct event_line line;

	return event_line_parse(text, &line) &&
	       (line.tid != 1 ||
		!(text_take_suffix(&line.comm, " ") || text_take_suffix(&line.comm, "/")));
}

static struct text first_filled_line(struct text text)
{
	text = text_trim(text);
	return text_take_line(&text);
}

/* The first event decides, since a marker in ftrace's text may quote a line of perf's. */
bool looks_like_perf_script(struct text head)
{
	struct text start = text_trim(without_byte_order_mark(head));

	if (text_take_prefix(&start, "{") || text_take_prefix(&start, "[{"))
		return false;
	while (head.len) {
		struct text text = text_take_line(&head);
		struct script_frame frame;
		struct script_line line;

		if (memchr(text.ptr, '\0', text.len))
			return false;
		if (is_ftraces(text))
			return false;
		if (script_line_parse(text, &line) &&
		    (line.name.len ||
		     script_frame_parse(line.rest.len ? line.rest : first_filled_line(head),
					&frame)))
			return true;
	}
	return false;
}

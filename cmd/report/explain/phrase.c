// SPDX-License-Identifier: MIT
#include "report/explain/phrase.h"

#include "base/units.h"

/* Below this share, "it was X" would mislead, so the sentence gives the time too. */
#define MOSTLY_PERCENT 80

void new_line(struct phrase *phrase)
{
	vec_push(&phrase->out->lines, (struct buf){ 0 });
}

void say(struct phrase *phrase, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(&vec_last(&phrase->out->lines), format, args);
	va_end(args);
}

struct text thread_name(const struct trace *trace, const struct task *thread)
{
	return trace_text(trace, thread ? thread->name : 0);
}

void say_thread(struct phrase *phrase, const char *before, const struct task *thread)
{
	struct text name = thread_name(phrase->trace, thread);

	if (name.len)
		say(phrase, "%s\"%.*s\"", before, TEXT_ARGS(name));
	else
		say(phrase, "%s%d", *before ? before : "thread ", thread->tid);
}

void say_process(struct phrase *phrase, const struct task *thread)
{
	struct text name = trace_text(phrase->trace, trace_process_name(phrase->trace, thread));

	say(phrase, " of process %d", task_process_id(thread));
	if (name.len && !text_equal(name, thread_name(phrase->trace, thread)))
		say(phrase, " (%.*s)", TEXT_ARGS(name));
}

void say_other(struct phrase *phrase, const struct cause *cause, const struct task *thread)
{
	struct text name = thread_name(phrase->trace, thread);

	say_thread(phrase, "thread ", thread);
	if (thread->pid && cause->thread->pid && thread->pid != cause->thread->pid)
		say_process(phrase, thread);
	else if (name.len && text_equal(name, thread_name(phrase->trace, cause->thread)))
		say(phrase, " (%d)", thread->tid);
}

void say_block(struct phrase *phrase, const char *before, str_id block)
{
	if (block)
		say(phrase, "%s%s", before, trace_string(phrase->trace, block));
}

void say_call_of(struct phrase *phrase, const char *before, str_id block, const char *text)
{
	if (text)
		say(phrase, "%s\"%s\"", before, text);
	else
		say_block(phrase, before, block);
}

void say_frame_name(struct phrase *phrase, const struct frame_name *name)
{
	say(phrase, "%s %llu", phrase->explanation->noun, name->index);
	if (name->has_id && name->id != name->index)
		say(phrase, name->id <= UINT32_MAX ? " (id %llu)" : " (id %#llx)", name->id);
	if (name->set)
		say(phrase, " of set \"%s\"", trace_string(phrase->trace, name->set));
}

void say_frame_count(struct phrase *phrase, u64 count)
{
	const struct explanation *explanation = phrase->explanation;

	say(phrase, "%s %s%s%s", format_count((s64)count).text, explanation->noun,
	    explanation->noun_is_block ? " block" : "", count == 1 ? "" : "s");
}

void say_place(struct phrase *phrase, const char *before, const struct cause *cause)
{
	if (cause->block_count <= 1) {
		say_call_of(phrase, before, cause->block, cause_text(cause));
		return;
	}
	say(phrase, "%s%u blocks", before, cause->block_count);
	say_block(phrase, " inside ", cause->inside);
	if (cause->block)
		say(phrase, " (above all %s)", trace_string(phrase->trace, cause->block));
}

void say_place_or_none(struct phrase *phrase, const char *before, const struct cause *cause)
{
	if (cause->block || cause->block_count > 1)
		say_place(phrase, before, cause);
	else
		say(phrase, "outside any block");
}

bool is_most(s64 part, s64 whole)
{
	return (double)part * 100 >= (double)whole * MOSTLY_PERCENT;
}

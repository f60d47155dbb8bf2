// SPDX-License-Identifier: MIT
/* Finds the values of an event's fields in its text. */
#include <ctype.h>

#include "format/sched_record.h"
#include "read/ftrace/layout.h"
#include "trace/ftrace/event_format.h"

/* The most that a comm or a star of a pattern takes, which bounds the backtracking. */
#define SKIP_BYTES_MAX 64

/* The bits of older kernels that mean something else now. */
#define OLD_STATE_LOW_BITS 0x3f
#define OLD_STATE_DEAD 0x40
#define OLD_STATE_IDLE 0x402

static bool take_integer(struct text *text, s64 *number)
{
	struct text rest = *text;
	s64 decimal;

	if (!text_take_prefix(&rest, "0x"))
		return text_take_s64(text, number) || text_take_u64(text, (u64 *)number);
	if (!text_take_hex(text, (u64 *)number))
		return false;
	/* The kernel's option "fields" prints "0x78 (120)". */
	rest = *text;
	if (text_take_prefix(&rest, " (") && text_take_s64(&rest, &decimal) &&
	    text_take_prefix(&rest, ")")) {
		*number = decimal;
		*text = rest;
	}
	return true;
}

/* Nothing says which kernel a bare number is from, but the values in use hardly overlap. */
s64 layout_state_of_number(s64 state)
{
	if (state == SCHED_STATE_IDLE || (state & OLD_STATE_IDLE) == OLD_STATE_IDLE)
		return SCHED_STATE_IDLE;
	if (state & OLD_STATE_DEAD)
		return SCHED_STATE_DEAD;
	if (state & OLD_STATE_LOW_BITS)
		return state & OLD_STATE_LOW_BITS;
	return state ? SCHED_STATE_PREEMPTED : 0;
}

/* K and W only qualify another letter, except that trace-cmd's plugin prints I as a lone W. */
static s64 state_of_letters(struct text letters)
{
	static const char state_letters[] = SCHED_STATE_LETTERS;
	s64 state = 0;

	if (text_is(letters, "W") || memchr(letters.ptr, 'N', letters.len))
		return SCHED_STATE_IDLE;
	for (size_t i = 0; i < letters.len; i++) {
		const char *known = strchr(state_letters, letters.ptr[i]);

		if (known)
			state |= 1 << (known - state_letters);
		else if (letters.ptr[i] == 'x')
			state |= SCHED_STATE_DEAD;
	}
	return state;
}

static bool take_state(struct text *text, s64 *state)
{
	struct text letters = { text->ptr, 0 };

	if (take_integer(text, state)) {
		*state = layout_state_of_number(*state);
		return true;
	}
	while (letters.len < text->len && isgraph((u8)text->ptr[letters.len]))
		letters.len++;
	text_skip(text, letters.len);
	*state = state_of_letters(letters);
	return letters.len > 0;
}

static bool take_number(struct text *text, enum value_type type, s64 *number)
{
	struct text rest = *text;

	if (type == VALUE_STATE)
		return take_state(text, number);
	if (type != VALUE_HEX || text_take_prefix(&rest, "0x"))
		return take_integer(text, number);
	/*
	 * "(null)" gives 0, as does "(____ptrval____)" while the kernel cannot yet hash addresses.
	 */
	*number = 0;
	text_take_prefix(text, "(");
	return text_take_hex(text, (u64 *)number) || text->ptr != rest.ptr;
}

static bool match(const struct text_layout *layout, const char *pattern, struct text text,
		  struct values *values);

/* Takes as little text as lets the rest of the pattern match. */
static bool match_after_skip(const struct text_layout *layout, const char *pattern,
			     struct text text, struct values *values, struct text *skipped)
{
	for (size_t len = 0; len < text.len && len <= SKIP_BYTES_MAX; len++) {
		struct text rest = { text.ptr + len, text.len - len };

		if (*rest.ptr == *pattern && match(layout, pattern, rest, values)) {
			*skipped = (struct text){ text.ptr, len };
			return true;
		}
	}
	return false;
}

static bool match(const struct text_layout *layout, const char *pattern, struct text text,
		  struct values *values)
{
	while (*pattern) {
		char next = *pattern++;
		struct text unused;
		int index;

		if (next == '*')
			return match_after_skip(layout, pattern, text, values, &unused);
		if (next != '%') {
			if (!text.len || *text.ptr != next)
				return false;
			text_skip(&text, 1);
			continue;
		}
		index = *pattern++ - '0';
		if (layout->fields[index].type == VALUE_COMM)
			return match_after_skip(layout, pattern, text, values,
						&values->texts[index]);
		if (!take_number(&text, layout->fields[index].type, &values->numbers[index]))
			return false;
	}
	/* Vendors' kernels add fields at the end. */
	return !text.len || *text.ptr == ' ';
}

static bool scan_patterns(const struct text_layout *layout, struct text payload, s32 tid,
			  struct values *values)
{
	for (size_t p = 0; p < LAYOUT_PATTERNS_MAX && layout->patterns[p]; p++) {
		for (size_t i = 0; i < LAYOUT_FIELDS_MAX && layout->fields[i].name; i++) {
			values->numbers[i] = layout->fields[i].type == VALUE_PID ? tid : 0;
			values->present |= BIT(i);
		}
		if (match(layout, layout->patterns[p], payload, values))
			return true;
	}
	return false;
}

static bool is_label_char(char c)
{
	return isalnum((u8)c) || c == '_' || c == '?';
}

/*
 * Removes everything up to the next equals sign. Gives the label before it, and the text
 * before that.
 */
static bool take_label(struct text *text, struct text *before, struct text *label)
{
	size_t available = text->len;

	*before = text_take_until(text, '=');
	*label = (struct text){ before->ptr + before->len, 0 };
	if (before->len == available)
		return false;
	while (before->len && is_label_char(label->ptr[-1])) {
		*label = (struct text){ label->ptr - 1, label->len + 1 };
		before->len--;
	}
	return true;
}

/* A walk over label=value pairs. A value runs up to the next label, so it may hold spaces. */
struct pairs {
	struct text rest;
	struct text next_label;
	bool more;
};

static struct pairs pairs_of(struct text payload)
{
	struct pairs pairs = { .rest = payload };
	struct text before;

	pairs.more = take_label(&pairs.rest, &before, &pairs.next_label);
	return pairs;
}

static bool pairs_next(struct pairs *pairs, struct text *label, struct text *value)
{
	if (!pairs->more)
		return false;
	*label = pairs->next_label;
	pairs->more = take_label(&pairs->rest, value, &pairs->next_label);
	return true;
}

/* Where pairs have commas between them, words without a label may follow the comma. */
static struct text string_value(struct text value)
{
	const char *comma = text_find(value, ", ");

	return text_trim(comma ? text_before(value, comma) : value);
}

static bool scan_value(const struct layout_field *field, struct text label, struct text value,
		       s64 *number, struct text *text)
{
	if (!text_is(label, field->name)) {
		if (!field->label || !text_is(label, field->label))
			return false;
		if (field->type == VALUE_IS_RENDER) {
			*number = text_find(value, "RCL") != NULL;
			return true;
		}
		if (field->type == VALUE_AFTER_COLON)
			text_take_until(&value, ':');
	}
	if (field->type != VALUE_STRING)
		return take_number(&value, field->type, number);
	*text = string_value(value);
	return true;
}

static void scan_labels(const struct text_layout *layout, struct text payload,
			struct values *values)
{
	struct pairs pairs = pairs_of(payload);
	struct text label, value;

	while (pairs_next(&pairs, &label, &value)) {
		for (size_t i = 0; i < LAYOUT_FIELDS_MAX && layout->fields[i].name; i++) {
			if (scan_value(&layout->fields[i], label, value, &values->numbers[i],
				       &values->texts[i]))
				values->present |= BIT(i);
		}
	}
}

bool layout_scan(const struct text_layout *layout, struct text payload, s32 tid,
		 struct values *values)
{
	if (layout->patterns[0])
		return scan_patterns(layout, payload, tid, values);
	if (layout->fields[0].name)
		scan_labels(layout, payload, values);
	return true;
}

static bool can_name_field(const struct text_layout *layout, size_t count, struct text label)
{
	for (size_t i = 0; i < count; i++) {
		if (text_is(label, layout->fields[i].name))
			return false;
	}
	return label.len && label.len <= SKIP_BYTES_MAX && isalpha((u8)label.ptr[0]) &&
	       !memchr(label.ptr, '?', label.len) && !text_is(label, LAYOUT_TEXT_FIELD) &&
	       !text_take_prefix(&label, "common_");
}

static enum value_type guess_type(struct text value)
{
	s64 number;

	if (take_integer(&value, &number) && (!value.len || !isalnum((u8)*value.ptr)) &&
	    !text_take_prefix(&value, ".") && !text_take_prefix(&value, ":"))
		return VALUE_S64;
	return VALUE_STRING;
}

const struct text_layout *layout_guess(struct text payload, struct arena *arena)
{
	struct text_layout *layout = arena_new(arena, struct text_layout);
	struct pairs pairs = pairs_of(payload);
	struct text label, value;
	size_t count = 0;

	layout->system = SYSTEM_UNKNOWN;
	while (count < LAYOUT_FIELDS_MAX && pairs_next(&pairs, &label, &value)) {
		if (!can_name_field(layout, count, label))
			continue;
		layout->fields[count].name = arena_copy_text(arena, label).ptr;
		layout->fields[count++].type = guess_type(value);
	}
	return layout;
}

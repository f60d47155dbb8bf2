// SPDX-License-Identifier: MIT
#include "analyze/qualified_name.h"

static struct text slice(struct text text, size_t from, size_t to)
{
	return (struct text){ text.ptr + from, to - from };
}

static bool has_at(struct text text, size_t at, const char *string)
{
	text = slice(text, at, text.len);
	return text_take_prefix(&text, string);
}

/* The depth in brackets after character c. */
static size_t follow_brackets(size_t depth, char c)
{
	if (c == '(' || c == '<' || c == '[' || c == '{')
		return depth + 1;
	if (depth && (c == ')' || c == '>' || c == ']' || c == '}'))
		return depth - 1;
	return depth;
}

/* The signs of "operator<" or "operator()" are no brackets. */
static size_t skip_operator(struct text name, size_t at)
{
	if (!has_at(name, at, "operator"))
		return at;
	at += strlen("operator");
	if (has_at(name, at, "()"))
		return at + strlen("()");
	while (at < name.len && name.ptr[at] && strchr("<>=-[],", name.ptr[at]))
		at++;
	return at;
}

/* The name of a C++ template's function begins with the type that it returns. */
static struct text without_return_type(struct text class_name)
{
	size_t depth = 0, start = 0;

	for (size_t at = 0; at < class_name.len; at++) {
		if (!depth && class_name.ptr[at] == ' ')
			start = at + 1;
		depth = follow_brackets(depth, class_name.ptr[at]);
	}
	return slice(class_name, start, class_name.len);
}

struct qualified_name qualified_name_split(struct text name)
{
	size_t depth = 0, method = 0, end = name.len;
	struct text class_name = TEXT_NONE;

	if (!name.len)
		return (struct qualified_name){ TEXT_NONE, name, name };
	for (size_t at = skip_operator(name, 0); at < name.len;) {
		size_t separator = has_at(name, at, "::") ? 2 : name.ptr[at] == '.';

		if (!depth && separator && at && at + separator < name.len) {
			class_name = slice(name, 0, at);
			method = at + separator;
			end = name.len;
			at = skip_operator(name, method);
			continue;
		}
		if (!depth && name.ptr[at] == '(' && at > method)
			end = min(end, at);
		depth = follow_brackets(depth, name.ptr[at++]);
	}
	if (class_name.len && end < name.len && has_at(name, class_name.len, "::"))
		class_name = without_return_type(class_name);
	return (struct qualified_name){ class_name, text_trim(slice(name, method, end)),
					text_trim(slice(name, 0, end)) };
}

void put_without_template_arguments(struct buf *out, struct text name)
{
	size_t depth = 0, kept = 0;

	for (size_t at = skip_operator(name, 0); at < name.len; at = skip_operator(name, at + 1)) {
		/* Rust's "<T as Trait>::f" and Python's "py::<module>" have no arguments. */
		if (name.ptr[at] == '<' && (depth || (at && name.ptr[at - 1] != ':'))) {
			if (depth++)
				continue;
			buf_put_text(out, slice(name, kept, at));
			kept = at;
		} else if (name.ptr[at] == '>' && depth && !--depth) {
			buf_put_string(out, "<...>");
			kept = at + 1;
		}
	}
	buf_put_text(out, slice(name, kept, name.len));
}

size_t find_outer_comma(struct text text)
{
	size_t at = 0;

	for (size_t depth = 0; at < text.len && (depth || text.ptr[at] != ','); at++)
		depth = follow_brackets(depth, text.ptr[at]);
	return at;
}

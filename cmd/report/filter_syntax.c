// SPDX-License-Identifier: MIT
#include "report/filter_syntax.h"

#include <ctype.h>

static bool take_token(struct text *text, const char *token)
{
	*text = text_trim(*text);
	return text_take_prefix(text, token);
}

static struct text take_word(struct text *text)
{
	struct text word = { text->ptr, 0 };

	while (word.len < text->len &&
	       (isalnum((u8)word.ptr[word.len]) || word.ptr[word.len] == '_'))
		word.len++;
	*text = (struct text){ text->ptr + word.len, text->len - word.len };
	return word;
}

/* What follows the opening quote. */
static bool take_string(struct text *text, char quote)
{
	size_t len = 0;

	while (len < text->len && text->ptr[len] != quote)
		len += text->ptr[len] == '\\' ? 2 : 1;
	if (len >= text->len)
		return false;
	*text = (struct text){ text->ptr + len + 1, text->len - len - 1 };
	return true;
}

static const char *take_operand(struct text *text, text_list *fields)
{
	struct text word;

	if (take_token(text, "\""))
		return take_string(text, '"') ? NULL : "a quote is not closed";
	if (take_token(text, "'"))
		return take_string(text, '\'') ? NULL : "a quote is not closed";
	word = take_word(text);
	if (!word.len)
		return "a field, a number or a string is missing";
	if (!isdigit((u8)*word.ptr) && !text_is(word, "COMM") && !text_is(word, "CPU"))
		vec_push(fields, word);
	return NULL;
}

static bool starts_with_divisor(struct text text)
{
	u64 number;

	text = text_trim(text);
	return text_take_u64(&text, &number) && number;
}

static const char *take_operator(struct text *text)
{
	static const char *const operators[] = { "&&", "||", "==", "!=", "=~", "!~",
						 "<=", ">=", "<<", ">>", "<",  ">",
						 "&",  "|",  "^",  "+",	 "-",  "*" };

	if (take_token(text, "/") || take_token(text, "%"))
		return starts_with_divisor(*text) ? NULL :
						    "a divisor must be a decimal number above 0";
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (take_token(text, operators[i]))
			return NULL;
	}
	return "an operator such as ==, =~ or && is missing";
}

const char *filter_syntax_check(struct text expression, text_list *fields)
{
	size_t depth = 0;

	for (;;) {
		const char *problem;

		if (take_token(&expression, "!"))
			continue;
		if (take_token(&expression, "(")) {
			depth++;
			continue;
		}
		problem = take_operand(&expression, fields);
		if (problem)
			return problem;
		while (depth && take_token(&expression, ")"))
			depth--;
		if (!text_trim(expression).len)
			return depth ? "a parenthesis is not closed" : NULL;
		problem = take_operator(&expression);
		if (problem)
			return problem;
	}
}

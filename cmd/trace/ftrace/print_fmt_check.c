// SPDX-License-Identifier: MIT
#include "trace/ftrace/print_fmt_check.h"

#include <ctype.h>

#define FORMAT_BYTES_MAX (32 << 10)
#define NESTING_MAX 64
#define WIDTH_MAX 256

struct print_fmt_checker {
	const struct record_type *type;
	struct text rest;
	int depth;
	bool constant; /* inside a table of names, where only numbers may appear */
	bool after_choice; /* in this argument; libtraceevent then takes an index to be the choice's */
};

static bool check_expression(struct print_fmt_checker *checker);

static bool take_one_of(struct text *text, const char *characters)
{
	if (!text->len || !*text->ptr || !strchr(characters, *text->ptr))
		return false;
	text->ptr++;
	text->len--;
	return true;
}

static bool take_width(struct text *format)
{
	u64 width = 0;

	text_take_u64(format, &width);
	return width <= WIDTH_MAX;
}

/* What follows a percent sign. */
static int take_conversion(struct text *format)
{
	if (text_take_prefix(format, "%"))
		return 0;
	if (text_take_prefix(format, ".*s"))
		return 2;
	take_one_of(format, "#-");
	if (!take_width(format) || (text_take_prefix(format, ".") && !take_width(format)))
		return -1;
	if (text_take_prefix(format, "s"))
		return 1;
	if (text_take_prefix(format, "p"))
		return take_one_of(format, "h") ? -1 : 1; /* %ph takes its length on trust */
	if (take_one_of(format, "hlLzZ"))
		take_one_of(format, "hl");
	return take_one_of(format, "cdiouxX") ? 1 : -1;
}

int print_conversions(struct text format)
{
	int total = 0;

	while (format.len && memchr(format.ptr, '%', format.len)) {
		int count;

		text_take_until(&format, '%');
		count = take_conversion(&format);
		if (count < 0)
			return -1;
		total += count;
	}
	return total;
}

static bool accept(struct print_fmt_checker *checker, const char *token)
{
	checker->rest = text_trim(checker->rest);
	return text_take_prefix(&checker->rest, token);
}

/* A name or a number. */
static struct text take_word(struct print_fmt_checker *checker)
{
	checker->rest = text_trim(checker->rest);
	return text_take_name(&checker->rest);
}

/* One or more adjacent literals. Returns their conversions, or -1. */
static int take_strings(struct print_fmt_checker *checker)
{
	int total = -1;

	while (accept(checker, "\"")) {
		struct text *rest = &checker->rest;
		size_t len = 0;
		int count;

		while (len < rest->len && rest->ptr[len] != '"')
			len += rest->ptr[len] == '\\' ? 2 : 1;
		count = len < rest->len ? print_conversions((struct text){ rest->ptr, len }) : -1;
		if (count < 0 || (len && rest->ptr[len - 1] == '\\'))
			return -1;
		*rest = (struct text){ rest->ptr + len + 1, rest->len - len - 1 };
		total = max(total, 0) + count;
	}
	return total;
}

static struct field take_field(struct print_fmt_checker *checker)
{
	struct text name = take_word(checker), format = checker->type->format;
	struct field_info info;

	while (!checker->constant && field_next(checker->type, &format, &info))
		if (text_equal(info.name, name))
			return info.field;
	return (struct field){ .present = false };
}

static bool take_literal(struct print_fmt_checker *checker, u64 lowest, u64 highest)
{
	struct text word = take_word(checker);
	u64 value;

	/* A leading zero would make it octal. */
	if (word.len > 1 && *word.ptr == '0')
		return false;
	return text_take_u64(&word, &value) && value >= lowest && value <= highest;
}

static bool check_member(struct print_fmt_checker *checker)
{
	struct field field = take_field(checker);

	if (!accept(checker, "["))
		return field.present;
	return field.is_array && !field.is_dynamic && !checker->after_choice &&
	       take_literal(checker, 0, PRINT_INDEX_MAX) && accept(checker, "]");
}

/* The arguments of __print_flags() or __print_symbolic(): a value, then { number, "name" }. */
static bool check_names(struct print_fmt_checker *checker, bool has_separator)
{
	bool safe = !checker->constant && accept(checker, "(") && check_expression(checker);
	int pairs = 0;

	if (has_separator)
		safe = safe && accept(checker, ",") && take_strings(checker) >= 0;
	checker->constant = true;
	for (; safe && accept(checker, ","); pairs++)
		safe = accept(checker, "{") && check_expression(checker) && accept(checker, ",") &&
		       check_expression(checker) && accept(checker, "}");
	checker->constant = false;
	return safe && pairs && accept(checker, ")");
}

static bool is_type_word(struct text word)
{
	static const char *const names[] = { "unsigned", "signed", "const", "void", "char", "short",
					     "int",	 "long",   "bool",  "u8",   "u16",  "u32",
					     "u64",	 "s8",	   "s16",   "s32",  "s64" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_is(word, names[i]))
			return true;
	return word.len > 2 && !memcmp(word.ptr + word.len - 2, "_t", 2);
}

/* What follows the opening parenthesis of a cast. Takes nothing unless it is one. */
static bool take_cast(struct print_fmt_checker *checker)
{
	struct print_fmt_checker ahead = *checker;

	while (is_type_word(take_word(&ahead))) {
		if (accept(&ahead, ")") || accept(&ahead, "*)")) {
			*checker = ahead;
			return true;
		}
	}
	return false;
}

static bool check_operand(struct print_fmt_checker *checker)
{
	struct text word;

	(void)(accept(checker, "-") || accept(checker, "~") || accept(checker, "!"));
	if (accept(checker, "("))
		return take_cast(checker) ? check_expression(checker) :
					    check_expression(checker) && accept(checker, ")");
	if (checker->rest.len && *checker->rest.ptr == '"')
		return take_strings(checker) >= 0;

	word = take_word(checker);
	if (text_is(word, "REC"))
		return accept(checker, "->") && check_member(checker);
	if (text_is(word, "__get_str") || text_is(word, "__get_rel_str"))
		return accept(checker, "(") && take_field(checker).is_dynamic &&
		       accept(checker, ")");
	if (text_is(word, "__print_flags") || text_is(word, "__print_symbolic"))
		return check_names(checker, text_is(word, "__print_flags"));

	/* The kernel leaves some enumerators unresolved; they matter only outside a table. */
	return word.len && (isdigit((u8)*word.ptr) || checker->constant);
}

static bool take_operator(struct print_fmt_checker *checker)
{
	static const char *const operators[] = { "&&", "||", "<<", ">>", "<=", ">=", "==", "!=",
						 "&",  "|",  "^",  "<",	 ">",  "+",  "-",  "*" };

	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (accept(checker, operators[i]))
			return true;
	return false;
}

static bool ends_expression(const struct print_fmt_checker *checker)
{
	struct text rest = text_trim(checker->rest);

	return !rest.len || take_one_of(&rest, ",):}");
}

static bool check_expression(struct print_fmt_checker *checker)
{
	bool safe = ++checker->depth < NESTING_MAX && check_operand(checker);

	/* libtraceevent regroups a chain of operators wrongly, so a division must stand alone. */
	if (safe && (accept(checker, "/") || accept(checker, "%"))) {
		safe = take_literal(checker, 1, UINT32_MAX) && ends_expression(checker);
	} else {
		while (safe && take_operator(checker))
			safe = check_operand(checker);
	}
	if (safe && !checker->constant && accept(checker, "?")) {
		checker->after_choice = true;
		safe = check_expression(checker) && accept(checker, ":") &&
		       check_expression(checker);
	}
	checker->depth--;
	return safe;
}

static bool is_plain_ascii(struct text text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!isprint((u8)text.ptr[i]) && text.ptr[i] != '\t' && text.ptr[i] != '\n')
			return false;
	return true;
}

struct text print_format_checked(const struct record_type *type)
{
	struct print_fmt_checker checker = { .type = type, .rest = type->format };
	struct text print_format;
	int wanted;

	while (checker.rest.len && !text_take_prefix(&checker.rest, "print fmt:"))
		text_take_until(&checker.rest, '\n');
	print_format = text_trim(checker.rest);
	if (print_format.len > FORMAT_BYTES_MAX || !is_plain_ascii(print_format))
		return TEXT_NONE;

	for (wanted = take_strings(&checker); wanted > 0; wanted--) {
		checker.after_choice = false;
		if (!accept(&checker, ",") || !check_expression(&checker))
			return TEXT_NONE;
	}
	return wanted || text_trim(checker.rest).len ? TEXT_NONE : print_format;
}

// SPDX-License-Identifier: MIT
#include "report/filter/expression.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "report/filter/pattern.h"

#define OPERANDS_MAX 1024

/* The comparisons, the matches and the arithmetic each stand together, and in this order. */
enum operation {
	OP_CONSTANT,
	OP_FIELD,
	OP_NOT,
	OP_OR,
	OP_AND,
	OP_EQ,
	OP_NE,
	OP_LE,
	OP_GE,
	OP_LT,
	OP_GT,
	OP_MATCH,
	OP_NO_MATCH,
	OP_GLOB,
	OP_BIT_OR,
	OP_XOR,
	OP_BIT_AND,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
};

/* As in C, except that "state & 3 == 1" means what it seems to. */
enum precedence { EITHER = 1, BOTH, RELATION, BITS, SHIFT, SUM, PRODUCT };

/* A token comes before any that is a prefix of it. */
static const struct infix {
	const char *token;
	enum operation operation;
	enum precedence precedence;
} infixes[] = {
	{ "||", OP_OR, EITHER },	{ "&&", OP_AND, BOTH },
	{ "<<", OP_SHIFT_LEFT, SHIFT }, { ">>", OP_SHIFT_RIGHT, SHIFT },
	{ "==", OP_EQ, RELATION },	{ "!=", OP_NE, RELATION },
	{ "<=", OP_LE, RELATION },	{ ">=", OP_GE, RELATION },
	{ "<", OP_LT, RELATION },	{ ">", OP_GT, RELATION },
	{ "=~", OP_MATCH, RELATION },	{ "!~", OP_NO_MATCH, RELATION },
	{ "~", OP_GLOB, RELATION },	{ "|", OP_BIT_OR, BITS },
	{ "^", OP_XOR, BITS },		{ "&", OP_BIT_AND, BITS },
	{ "+", OP_ADD, SUM },		{ "-", OP_SUBTRACT, SUM },
	{ "*", OP_MULTIPLY, PRODUCT },	{ "/", OP_DIVIDE, PRODUCT },
	{ "%", OP_REMAINDER, PRODUCT },
};

struct expression_node {
	enum operation operation;
	struct expression_node *left, *right;
	struct operand constant; /* its text has a NUL after it */
	str_id field;
	regex_t *regex;
};

struct expression {
	struct expression_node *root;
	struct strtab fields;
	VEC(struct expression_node *) nodes;
	struct arena arena;
	struct buf scratch;
};

struct parse {
	struct expression *expression;
	struct text rest;
	size_t operands;
	const char *problem;
};

static struct expression_node *fail(struct parse *parse, const char *problem)
{
	parse->problem = problem;
	return NULL;
}

static bool take_token(struct parse *parse, const char *token)
{
	parse->rest = text_trim(parse->rest);
	return text_take_prefix(&parse->rest, token);
}

static struct expression_node *node_new(struct parse *parse, enum operation operation,
					struct expression_node *left, struct expression_node *right)
{
	struct expression_node *node = arena_new(&parse->expression->arena, struct expression_node);

	*node = (struct expression_node){ operation, left, right };
	vec_push(&parse->expression->nodes, node);
	return node;
}

static struct expression_node *constant_new(struct parse *parse, s64 number, struct text text)
{
	struct expression_node *node = node_new(parse, OP_CONSTANT, NULL, NULL);

	node->constant =
		(struct operand){ true, number, arena_copy_text(&parse->expression->arena, text) };
	return node;
}

/* From after the opening quote. A backslash is left for the pattern that the string may be. */
static struct expression_node *parse_string(struct parse *parse, char quote)
{
	size_t available = parse->rest.len;
	struct text string = text_take_until(&parse->rest, quote);

	return string.len < available ? constant_new(parse, 0, string) :
					fail(parse, "a quote is not closed");
}

static struct expression_node *parse_number_or_field(struct parse *parse)
{
	struct text *rest = &parse->rest, name;
	struct expression_node *node;
	s64 number;

	if (!rest->ptr)
		return fail(parse, "it is empty");
	if (text_take_number(rest, (u64 *)&number) || text_take_s64(rest, &number))
		return constant_new(parse, number, TEXT_NONE);
	name = text_take_name(rest);
	if (!name.len)
		return fail(parse, "a field, a number or a quoted string is missing");
	node = node_new(parse, OP_FIELD, NULL, NULL);
	node->field = strtab_intern(&parse->expression->fields, name);
	return node;
}

static struct expression_node *parse_from(struct parse *parse, enum precedence lowest);

static struct expression_node *parse_operand(struct parse *parse)
{
	struct expression_node *node;

	if (++parse->operands > OPERANDS_MAX)
		return fail(parse, "it is too long");
	if (take_token(parse, "!")) {
		node = parse_from(parse, RELATION);
		return node ? node_new(parse, OP_NOT, node, NULL) : NULL;
	}
	if (take_token(parse, "(")) {
		node = parse_from(parse, EITHER);
		return !node || take_token(parse, ")") ? node :
							 fail(parse, "a parenthesis is not closed");
	}
	if (take_token(parse, "\""))
		return parse_string(parse, '"');
	if (take_token(parse, "'"))
		return parse_string(parse, '\'');
	return parse_number_or_field(parse);
}

static const struct infix *take_infix(struct parse *parse, enum precedence lowest)
{
	struct text before = parse->rest;

	for (size_t i = 0; i < ARRAY_SIZE(infixes); i++) {
		if (!take_token(parse, infixes[i].token))
			continue;
		if (infixes[i].precedence >= lowest)
			return &infixes[i];
		break;
	}
	parse->rest = before;
	return NULL;
}

/* As in libtraceevent, regular expressions are basic ones. */
static struct expression_node *compile_pattern(struct parse *parse, struct expression_node *node)
{
	const char *pattern = node->right->constant.text.ptr, *problem;
	regex_t *regex;

	if (!pattern)
		return fail(parse, "a pattern must be in quotes");
	if (node->operation == OP_GLOB)
		return node;
	regex = arena_new(&parse->expression->arena, regex_t);
	problem = pattern_compile(regex, pattern, false);
	if (problem)
		return fail(parse, problem);
	node->regex = regex;
	return node;
}

static struct expression_node *parse_from(struct parse *parse, enum precedence lowest)
{
	struct expression_node *node = parse_operand(parse);
	const struct infix *infix;

	while (node && (infix = take_infix(parse, lowest))) {
		struct expression_node *right = parse_from(parse, infix->precedence + 1);

		node = right ? node_new(parse, infix->operation, node, right) : NULL;
		if (node && infix->operation >= OP_MATCH && infix->operation <= OP_GLOB)
			node = compile_pattern(parse, node);
	}
	return node;
}

struct expression *expression_parse(struct text text, const char **problem)
{
	struct parse parse = { xnew(struct expression), text };

	parse.expression->root = parse_from(&parse, EITHER);
	if (!parse.problem && text_trim(parse.rest).len)
		parse.problem = "an operator such as ==, =~ or && is missing";
	*problem = parse.problem;
	if (!parse.problem)
		return parse.expression;
	expression_free(parse.expression);
	return NULL;
}

void expression_free(struct expression *expression)
{
	if (!expression)
		return;
	vec_for_each(node, &expression->nodes) {
		if ((*node)->regex)
			regfree((*node)->regex);
	}
	vec_release(&expression->nodes);
	strtab_release(&expression->fields);
	arena_release(&expression->arena);
	buf_release(&expression->scratch);
	free(expression);
}

const struct strtab *expression_fields(const struct expression *expression)
{
	return &expression->fields;
}

static struct operand number_of(u64 number)
{
	return (struct operand){ .known = true, .number = (s64)number };
}

static bool is_true(struct operand operand)
{
	return operand.known && (operand.number || operand.text.len);
}

static bool matches(struct expression *expression, const struct expression_node *node,
		    struct text text)
{
	const char *string;

	expression->scratch.len = 0;
	buf_put_text(&expression->scratch, text);
	string = buf_string(&expression->scratch);
	if (node->operation == OP_GLOB)
		return !fnmatch(node->right->constant.text.ptr, string, 0);
	return !regexec(node->regex, string, 0, NULL, 0) == (node->operation == OP_MATCH);
}

static bool relates(enum operation operation, int order)
{
	switch (operation) {
	case OP_EQ:
		return order == 0;
	case OP_NE:
		return order != 0;
	case OP_LE:
		return order <= 0;
	case OP_GE:
		return order >= 0;
	case OP_LT:
		return order < 0;
	default:
		return order > 0;
	}
}

static struct operand calculate(enum operation operation, u64 a, u64 b)
{
	switch (operation) {
	case OP_BIT_OR:
		return number_of(a | b);
	case OP_XOR:
		return number_of(a ^ b);
	case OP_BIT_AND:
		return number_of(a & b);
	case OP_SHIFT_LEFT:
		return number_of(b < 64 ? a << b : 0);
	case OP_SHIFT_RIGHT:
		return number_of(b < 64 ? a >> b : 0);
	case OP_ADD:
		return number_of(a + b);
	case OP_SUBTRACT:
		return number_of(a - b);
	case OP_MULTIPLY:
		return number_of(a * b);
	default:
		if (!b)
			return (struct operand){ .known = false };
		return number_of(operation == OP_DIVIDE ? a / b : a % b);
	}
}

static struct operand apply(struct expression *expression, const struct expression_node *node,
			    struct operand left, struct operand right)
{
	enum operation operation = node->operation;
	bool are_texts = left.text.ptr != NULL;

	if (operation == OP_OR)
		return number_of(is_true(left) || is_true(right));
	if (operation == OP_AND)
		return number_of(is_true(left) && is_true(right));
	if (!left.known || !right.known || are_texts != (right.text.ptr != NULL) ||
	    (are_texts && operation > OP_GLOB))
		return (struct operand){ .known = false };
	if (operation > OP_GLOB)
		return calculate(operation, (u64)left.number, (u64)right.number);
	if (operation >= OP_MATCH)
		return number_of(matches(expression, node, left.text));
	return number_of(relates(operation, are_texts ? text_compare(left.text, right.text) :
							compare(left.number, right.number)));
}

static struct operand evaluate(struct expression *expression, const struct expression_node *node,
			       const struct operand *fields)
{
	switch (node->operation) {
	case OP_CONSTANT:
		return node->constant;
	case OP_FIELD:
		return fields[node->field - 1];
	case OP_NOT:
		return number_of(!is_true(evaluate(expression, node->left, fields)));
	default:
		return apply(expression, node, evaluate(expression, node->left, fields),
			     evaluate(expression, node->right, fields));
	}
}

bool expression_holds(struct expression *expression, const struct operand *fields)
{
	return is_true(evaluate(expression, expression->root, fields));
}

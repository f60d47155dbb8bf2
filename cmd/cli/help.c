// SPDX-License-Identifier: MIT
#include "cli/help.h"

#include "base/buf.h"

#define HELP_WIDTH 80
#define OPTION_COLUMN 26

static int compare_commands(const struct command *a, const struct command *b)
{
	return a->order != b->order ? compare(a->order, b->order) : strcmp(a->name, b->name);
}

const struct command *command_after(const struct command *previous)
{
	const struct command *next = NULL;

	registry_for_each(row, commands)
		if ((!previous || compare_commands(*row, previous) > 0) &&
		    (!next || compare_commands(*row, next) < 0))
			next = *row;
	return next;
}

void help_overview(FILE *out)
{
	fputs("usage: tracemark COMMAND [OPTION...]\n\n"
	      "Puts a program's own blocks and the kernel's CPU and GPU scheduling on one\n"
	      "timeline, and says why a frame was slow.\n\nCommands:\n",
	      out);
	commands_for_each(command)
		fprintf(out, "  %-9s %s\n", command->name, command->summary);
	fputs("\nExample:\n  tracemark record -- ./game\n  tracemark explain\n\n"
	      "\"tracemark COMMAND --help\" lists a command's options.\n",
	      out);
}

/* Fills lines with the words of text, which starts in the column given as indent. */
static void print_wrapped(FILE *out, int indent, struct text text)
{
	int column = indent;

	while (text.len) {
		struct text word = text_take_until(&text, ' ');

		if (column > indent && column + 1 + (int)word.len > HELP_WIDTH)
			column = fprintf(out, "\n%*s", indent, "") - 1;
		column += fprintf(out, "%s%.*s", column > indent ? " " : "", TEXT_ARGS(word));
	}
	fputc('\n', out);
}

static void print_option(FILE *out, const struct cli_option *option)
{
	int column =
		option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");

	column += fprintf(out, "--%s", option->name);
	if (option->type == OPTION_OPTIONAL)
		column += fprintf(out, "[=%s]", option->argument);
	else if (option->argument)
		column += fprintf(out, " %s", option->argument);
	if (column > OPTION_COLUMN - 2)
		column = fprintf(out, "\n") - 1;
	fprintf(out, "%*s", OPTION_COLUMN - column, "");
	print_wrapped(out, OPTION_COLUMN, text_of(option->help));
}

void help_command(FILE *out, const struct command *command)
{
	struct text description = text_of(command->description);
	struct text examples = text_of(command->example);

	fprintf(out, "usage: tracemark %s [OPTION...]%s%s\n\n", command->name,
		command->operands ? " " : "", command->operands ? command->operands : "");
	while (description.len)
		print_wrapped(out, 0, text_take_until(&description, '\n'));
	fputs("\nOptions:\n", out);
	options_for_each(option, command)
		print_option(out, option);
	print_option(out, &(struct cli_option){ "help", 'h', .help = "show this text" });
	if (command->more_help) {
		fputc('\n', out);
		command->more_help(out);
	}
	fputs("\nExample:\n", out);
	while (examples.len) {
		struct text line = text_take_until(&examples, '\n');

		fprintf(out, "  %.*s\n", TEXT_ARGS(line));
	}
}

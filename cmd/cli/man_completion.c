// SPDX-License-Identifier: MIT
/* Manual pages and shell completions, made from the same tables as --help. */
#include "base/buf.h"
#include "cli/help.h"

/* Text for roff, in which a hyphen, a backslash and a leading dot or quote all mean something. */
static void put_roff(FILE *out, const char *text)
{
	fputs("\\&", out);
	for (; text && *text; text++) {
		const char *escaped = *text == '-'  ? "\\-" :
				      *text == '\\' ? "\\e" :
				      *text == '\'' ? "\\(aq" :
				      *text == '\n' ? "\n\\&" :
						      NULL;

		if (escaped)
			fputs(escaped, out);
		else
			fputc(*text, out);
	}
}

static void man_section(FILE *out, const char *title, const char *text, bool verbatim)
{
	fprintf(out, ".SH %s\n%s", title, verbatim ? ".EX\n" : "");
	put_roff(out, text);
	fputs(verbatim ? "\n.EE\n" : "\n", out);
}

static void man_option(FILE *out, const struct cli_option *option)
{
	fputs(".TP\n\\fB", out);
	if (option->letter)
		fprintf(out, "\\-%c\\fR, \\fB", option->letter);
	fputs("\\-\\-", out);
	put_roff(out, option->name);
	fputs(option->type == OPTION_OPTIONAL ? "\\fR[=\\fI" : " \\fI", out);
	put_roff(out, option->argument);
	fputs(option->type == OPTION_OPTIONAL ? "\\fR]\n" : "\\fR\n", out);
	put_roff(out, option->help);
	fputc('\n', out);
}

static void man_more_help(FILE *out, const struct command *command)
{
	char *text = NULL;
	size_t size;
	FILE *memory = open_memstream(&text, &size);

	if (!memory)
		return;
	command->more_help(memory);
	fclose(memory);
	man_section(out, "NOTES", text, true);
	free(text);
}

static void man_command(FILE *out, const struct command *command)
{
	fprintf(out, ".TH TRACEMARK-%s 1 \"\" \"tracemark " TRACEMARK_RELEASE "\"\n",
		command->name);
	fprintf(out, ".SH NAME\ntracemark-%s \\- %s\n", command->name, command->summary);
	fprintf(out, ".SH SYNOPSIS\n.B tracemark %s\n[OPTION...] ", command->name);
	put_roff(out, command->operands);
	fputc('\n', out);
	man_section(out, "DESCRIPTION", command->description, false);
	if (command->options && command->options->name)
		fputs(".SH OPTIONS\n", out);
	options_for_each(option, command)
		man_option(out, option);
	if (command->more_help)
		man_more_help(out, command);
	man_section(out, "EXAMPLES", command->example, true);
	fputs(".SH SEE ALSO\n.BR tracemark (1)\n", out);
}

static void man_overview(FILE *out)
{
	fputs(".TH TRACEMARK 1 \"\" \"tracemark " TRACEMARK_RELEASE "\"\n"
	      ".SH NAME\ntracemark \\- trace a program's blocks with CPU and GPU scheduling\n"
	      ".SH SYNOPSIS\n.B tracemark\nCOMMAND [OPTION...]\n.SH COMMANDS\n",
	      out);
	commands_for_each(command)
		fprintf(out, ".TP\n.BR tracemark-%s (1)\n%s\n", command->name, command->summary);
	man_section(out, "EXIT STATUS",
		    "0 when done, 1 on failure, 2 on misuse, and 3 when a budget or a regression "
		    "check fails. record returns the status of the program that it ran, or 125 to "
		    "127 for its own failures.",
		    false);
	man_section(out, "EXAMPLES", "tracemark record -- ./game\ntracemark explain", true);
	fputs(".SH SEE ALSO\n.BR tracemark (3),\n.BR trace-cmd (1)\n", out);
}

static void put_choices(FILE *out, const struct cli_option *option)
{
	for (const char *c = option->argument; *c; c++)
		fputc(*c == '|' ? ' ' : *c, out);
}

static void bash_command(FILE *out, const struct command *command)
{
	fprintf(out, "\t%s)\n\t\toptions='--help", command->name);
	options_for_each(option, command)
		fprintf(out, " --%s", option->name);
	fputs("'\n", out);
	options_for_each(option, command) {
		if (!option_has_choices(option) || option->type == OPTION_OPTIONAL)
			continue;
		fprintf(out, "\t\t[[ $3 == --%s ]] && words='", option->name);
		put_choices(out, option);
		fputs("'\n", out);
	}
	fputs("\t\t;;\n", out);
}

static void bash_completion(FILE *out)
{
	fputs("_tracemark()\n{\n\tlocal options='' words=''\n\n\tcase ${COMP_WORDS[1]} in\n", out);
	commands_for_each(command)
		bash_command(out, command);
	fputs("\tesac\n\t[[ $2 == -* ]] && words=$options\n\t((COMP_CWORD == 1)) && words='", out);
	commands_for_each(command)
		fprintf(out, "%s ", command->name);
	fputs("'\n\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
	      "complete -o default -F _tracemark tracemark\n",
	      out);
}

/* Text inside single quotes, inside the brackets of an _arguments specification. */
static void put_zsh(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\'", out);
		else if (strchr("[]:\\", *text))
			fputc('\\', out);
		fputc(*text, out);
	}
}

static void zsh_option(FILE *out, const struct cli_option *option)
{
	const char *joiner = option->type == OPTION_OPTIONAL ? "=-" : option->argument ? "=" : "";

	fprintf(out, " \\\n\t\t'%s--%s%s[", option_repeats(option) ? "*" : "", option->name,
		joiner);
	put_zsh(out, option->help);
	fputc(']', out);
	if (option_has_choices(option)) {
		fputs(":value:(", out);
		put_choices(out, option);
		fputc(')', out);
	} else if (option->argument) {
		fputs(strcmp(option->argument, "FILE") ? ":value:" : ":file:_files", out);
	}
	fputc('\'', out);
}

static void zsh_completion(FILE *out)
{
	fputs("#compdef tracemark\n\nlocal -a subcommands=(\n", out);
	commands_for_each(command) {
		fprintf(out, "\t'%s:", command->name);
		put_zsh(out, command->summary);
		fputs("'\n", out);
	}
	fputs(")\nif ((CURRENT == 2)); then\n\t_describe command subcommands\n\treturn\nfi\n"
	      "shift words\n((CURRENT--))\ncase $words[1] in\n",
	      out);
	commands_for_each(command) {
		fprintf(out, "%s)\n\t_arguments -S", command->name);
		options_for_each(option, command)
			zsh_option(out, option);
		fprintf(out, " \\\n\t\t'%s'\n\t;;\n",
			command->takes_command ? "*::command:_normal" : "*:file:_files");
	}
	fputs("esac\n", out);
}

bool help_generate(FILE *out, const char *what)
{
	static const struct {
		const char *name;
		void (*print)(FILE *out);
	} generators[] = {
		{ "bash-completion", bash_completion },
		{ "zsh-completion", zsh_completion },
		{ "man", man_overview },
	};
	struct text page = text_of(what);

	for (size_t i = 0; i < ARRAY_SIZE(generators); i++) {
		if (!strcmp(what, generators[i].name)) {
			generators[i].print(out);
			return true;
		}
	}
	if (!text_take_prefix(&page, "man-"))
		return false;
	commands_for_each(command) {
		if (text_is(page, command->name)) {
			man_command(out, command);
			return true;
		}
	}
	return false;
}

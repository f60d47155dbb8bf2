// SPDX-License-Identifier: MIT
#include "cli/options.h"

#include <getopt.h>

#include "base/buf.h"
#include "base/units.h"
#include "cli/help.h"
#include "cli/trace_cmd.h"

/* getopt_long() returns this plus the index for a long option. */
#define FIRST_LONG_OPTION 256

struct getopt_tables {
	struct buf letters;
	VEC(struct option) names;
};

static int argument_need(const struct cli_option *option)
{
	if (option->type == OPTION_FLAG)
		return no_argument;
	return option->type == OPTION_OPTIONAL ? optional_argument : required_argument;
}

static void build_tables(const struct command *command, struct getopt_tables *tables)
{
	buf_put_string(&tables->letters, command->takes_command ? "+:h" : ":h");
	options_for_each(option, command) {
		int index = (int)(option - command->options);

		vec_push(&tables->names, (struct option){ option->name, argument_need(option), NULL,
							  FIRST_LONG_OPTION + index });
		if (option->letter)
			buf_printf(&tables->letters, "%c%.*s", option->letter,
				   argument_need(option), "::");
	}
	vec_push(&tables->names, (struct option){ "help", no_argument, NULL, 'h' });
	vec_push(&tables->names, (struct option){ 0 });
}

static const struct cli_option *find_option(const struct command *command, int code)
{
	options_for_each(option, command)
		if (code == FIRST_LONG_OPTION + (option - command->options) ||
		    (code && code == option->letter))
			return option;
	return NULL;
}

static bool is_a_choice(const struct cli_option *option, const char *value)
{
	struct text choices = text_of(option->argument);

	if (!option_has_choices(option))
		return true;
	while (choices.len)
		if (text_is(text_take_until(&choices, '|'), value))
			return true;
	return false;
}

static bool parse_number(const char *string, s64 *number)
{
	struct text text = text_of(string);

	return text_take_s64(&text, number) && !text.len && *number >= 0;
}

/* Stores the value, or returns what it should have been. */
static const char *store(const struct cli_option *option, const char *value)
{
	if (value && !is_a_choice(option, value))
		return option->argument;
	switch (option->type) {
	case OPTION_FLAG:
		*(bool *)option->value = true;
		break;
	case OPTION_STRING:
	case OPTION_OPTIONAL:
		*(const char **)option->value = value ? value : "auto";
		break;
	case OPTION_LIST:
		vec_push((string_list *)option->value, value);
		break;
	case OPTION_CALL:
		option->take(value);
		break;
	case OPTION_NUMBER:
		return parse_number(value, option->value) ? NULL : "a whole number, 0 or more";
	case OPTION_DURATION:
		return parse_duration(value, option->value) && *(s64 *)option->value >= 0 ?
			       NULL :
			       "a time with its unit, such as 20ms or 1.5s";
	case OPTION_PERCENT:
		return parse_percent(value, option->value) ? NULL : "a percentage, such as 10%";
	}
	return NULL;
}

static int unknown_option(const struct command *command, const char *word)
{
	struct text name = { word, strcspn(word, "=") };
	const char *answer = trace_cmd_option_answer(command->name, name);

	if (answer)
		return cli_misuse("%.*s is trace-cmd's option; here: %s", TEXT_ARGS(name), answer);
	return cli_misuse("unknown option \"%s\"", word);
}

/* getopt_long() returned ':' or '?'; word is the last argument that it finished. */
static int complain(const struct command *command, int code, const char *word)
{
	const struct cli_option *option = find_option(command, optopt);

	if (option && code == ':')
		return cli_misuse("--%s needs a value: %s", option->name, option->argument);
	if (option)
		return cli_misuse("--%s takes no value", option->name);
	return unknown_option(command, optopt ? (char[]){ '-', (char)optopt, '\0' } : word);
}

static int take_option(const struct command *command, int code, const char *word,
		       const struct cli_option *given[GROUP_COUNT])
{
	const struct cli_option *option = find_option(command, code);
	const char *wanted;

	if (!option)
		return complain(command, code, word);
	if (option->group && given[option->group] && given[option->group] != option)
		return cli_misuse("give --%s or --%s, not both", given[option->group]->name,
				  option->name);
	given[option->group] = option;
	wanted = store(option, optarg);
	if (wanted)
		return cli_misuse("--%s takes %s, not \"%s\"", option->name, wanted, optarg);
	return EXIT_DONE;
}

bool options_parse(const struct command *command, int argc, char **argv, int *first_operand,
		   int *status)
{
	const struct cli_option *given[GROUP_COUNT] = { 0 };
	struct getopt_tables tables = { 0 };
	int code = 0;

	build_tables(command, &tables);
	*status = EXIT_DONE;
	opterr = 0;
	while (*status == EXIT_DONE) {
		code = getopt_long(argc, argv, buf_string(&tables.letters), tables.names.items,
				   NULL);
		if (code == 'h')
			help_command(stdout, command);
		if (code == 'h' || code < 0)
			break;
		*status = take_option(command, code, argv[optind - 1], given);
	}
	buf_release(&tables.letters);
	vec_release(&tables.names);
	*first_operand = optind;
	return code < 0;
}

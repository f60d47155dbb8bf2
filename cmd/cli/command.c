// SPDX-License-Identifier: MIT
/* How the command speaks on standard error. */
#include "cli/command.h"

#include <sys/ioctl.h>

#include "base/escape.h"
#include "cli/progress.h"

static const struct command *current;

void cli_set_command(const struct command *command)
{
	current = command;
}

static void put_command_name(struct buf *line)
{
	buf_printf(line, "tracemark%s%s", current ? " " : "", current ? current->name : "");
}

/* Finishes the line with text, and writes it in one piece. */
static void print_line(struct buf *line, struct text text)
{
	escape_terminal(line, text);
	buf_put_byte(line, '\n');
	progress_clear();
	fputs(buf_string(line), stderr);
	buf_release(line);
}

static printf_like(1, 0) void say(const char *format, va_list args)
{
	struct buf line = { 0 }, message = { 0 };

	buf_vprintf(&message, format, args);
	put_command_name(&line);
	buf_put_string(&line, ": ");
	print_line(&line, buf_text(&message));
	buf_release(&message);
}

void cli_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

int cli_fail(const struct error *err)
{
	struct buf line = { 0 };

	cli_say("%s", err->message);
	if (err->hint[0]) {
		buf_put_string(&line, "hint: ");
		print_line(&line, text_of(err->hint));
	}
	return EXIT_FAILED;
}

int cli_misuse(const char *format, ...)
{
	struct buf line = { 0 };
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	buf_put_string(&line, "hint: see \"");
	put_command_name(&line);
	print_line(&line, text_of(" --help\""));
	return EXIT_MISUSE;
}

int cli_width(FILE *out)
{
	struct text columns = text_of(getenv("COLUMNS"));
	struct winsize size;
	u64 width;

	if (text_take_u64(&columns, &width) && width && width <= UINT16_MAX)
		return (int)width;
	return ioctl(fileno(out), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

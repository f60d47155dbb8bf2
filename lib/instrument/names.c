// SPDX-License-Identifier: MIT
/* Thread names, frame labels, names of blocks from run time, and text for the open block. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/instrument/instrument.h"
#include "lib/protocol/utf8_truncate.h"

#define THREAD_NAME_BYTES 128

static __thread char thread_name[THREAD_NAME_BYTES];

size_t tracemark_format_text(char *text, size_t size, const char *format, va_list args)
{
	int saved_errno = errno;

	if (vsnprintf(text, size, format, args) < 0)
		text[0] = '\0';
	errno = saved_errno;
	return strlen(text);
}

static void send_text(unsigned int kind, const char *text)
{
	if (text && *text && tracemark_enabled())
		tracemark_probe(kind, NULL, NULL, 0, text, strlen(text));
}

static TRACEMARK_PRINTF(2, 0) void send_formatted(unsigned int kind, const char *format,
						  va_list args)
{
	char text[TRACEMARK_TEXT_MAX];

	if (!tracemark_enabled())
		return;
	tracemark_format_text(text, sizeof(text), format, args);
	send_text(kind, text);
}

void tracemark_thread_name_resend(void)
{
	send_text(TRACEMARK_EXT_THREAD_NAME, thread_name);
}

void tracemark_thread_namef(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tracemark_format_text(thread_name, sizeof(thread_name), format, args);
	va_end(args);
	tracemark_thread_name_resend();
}

void tracemark_thread_name(const char *name)
{
	tracemark_thread_namef("%s", name ? name : "");
}

void tracemark_frame_labelf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_formatted(TRACEMARK_EXT_FRAME_LABEL, format, args);
	va_end(args);
}

void tracemark_frame_label(const char *label)
{
	send_text(TRACEMARK_EXT_FRAME_LABEL, label);
}

const struct tracemark_site *tracemark_name_site(struct tracemark_dynamic_site *copy,
						 const struct tracemark_site *where,
						 const char *name, size_t length)
{
	const size_t size = sizeof(copy->name);

	length = name ? strnlen(name, length < size ? length : size) : 0;
	copy->site = *where;
	copy->site.name = length ? copy->name : "(unnamed)";
	if (length)
		*(char *)mempcpy(copy->name, name, utf8_truncate(name, length, size - 1)) = '\0';
	return &copy->site;
}

void tracemark_annotatef(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_formatted(TRACEMARK_EXT_ANNOTATE, format, args);
	va_end(args);
}

void tracemark_annotate(const char *text)
{
	send_text(TRACEMARK_EXT_ANNOTATE, text);
}

// SPDX-License-Identifier: MIT
/* System calls: by name from the events of "syscalls", and by number from "raw_syscalls". */
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>

#include "decode/decoder.h"

#define NAMED_PREFIX "sys_enter_"

struct syscall_names {
	struct map by_number; /* str_id */
};

enum { NUMBER, TEXT };

/* Numbers differ between architectures. 0 if the capture does not say which it is from. */
static u32 architecture_of(const struct trace *trace)
{
	static const struct {
		const char *machine;
		u32 token;
	} machines[] = {
		{ " x86_64", SCMP_ARCH_X86_64 },   { " aarch64", SCMP_ARCH_AARCH64 },
		{ " riscv64", SCMP_ARCH_RISCV64 }, { " i686", SCMP_ARCH_X86 },
		{ " armv7l", SCMP_ARCH_ARM },
	};
	const char *uname = trace_meta(trace, META_UNAME);

	for (size_t i = 0; uname && i < ARRAY_SIZE(machines); i++)
		if (strstr(uname, machines[i].machine))
			return machines[i].token;
	return 0;
}

static str_id name_of_number(struct trace *trace, int number)
{
	u32 architecture = architecture_of(trace);
	char *name = architecture ? seccomp_syscall_resolve_num_arch(architecture, number) : NULL;
	char digits[sizeof("syscall_-2147483648")];
	str_id id;

	snprintf(digits, sizeof(digits), "syscall_%d", number);
	id = trace_intern(trace, text_of(name ?: digits));
	free(name);
	return id;
}

static int send_syscall(struct decoding *decoding, const struct event *raw, str_id name)
{
	struct event event = event_decoded(raw, EVENT_SYSCALL);

	event.name = name;
	return sink_put(decoding->next, &event);
}

static int decode_numbered(struct decoding *decoding, const struct event *raw,
			   const struct field *fields, int variant)
{
	struct syscall_names *names = decoding->state;
	struct text line = field_text(&raw->record, fields[TEXT]);
	s64 number = field_int(&raw->record, fields[NUMBER]);
	str_id *name;

	/* The kernel's text of a named event is "sys_read(fd: 3, ...)". */
	if (text_take_prefix(&line, "sys_"))
		return send_syscall(decoding, raw,
				    trace_intern(decoding->trace, text_take_until(&line, '(')));
	if (!fields[NUMBER].present &&
	    !(text_take_prefix(&line, "NR ") && text_take_s64(&line, &number)))
		return 0;
	if (number < 0 || number > UINT16_MAX)
		return 0;
	name = map_get_or_new(&names->by_number, (u64)number, 0, sizeof(*name));
	if (!*name)
		*name = name_of_number(decoding->trace, (int)number);
	return send_syscall(decoding, raw, *name);
}

static int decode_named(struct decoding *decoding, const struct event *raw,
			const struct field *fields, int variant)
{
	struct text name = trace_text(decoding->trace, raw->record.type->name);

	text_take_prefix(&name, NAMED_PREFIX);
	return send_syscall(decoding, raw, trace_intern(decoding->trace, name));
}

static int decode_return(struct decoding *decoding, const struct event *raw,
			 const struct field *fields, int variant)
{
	return send_syscall(decoding, raw, 0);
}

static void syscalls_release(void *state)
{
	map_release(&((struct syscall_names *)state)->by_number, free);
}

static const struct record_rule rules[] = {
	{ "raw_syscalls", "sys_enter", { "id", "text" }, decode_numbered },
	{ "raw_syscalls", "sys_exit", { 0 }, decode_return },
	{ "syscalls", NAMED_PREFIX "*", { 0 }, decode_named },
	{ "syscalls", "sys_exit_*", { 0 }, decode_return },
	{ 0 },
};

static const struct record_decoder syscall_decoder = { rules, sizeof(struct syscall_names),
						       syscalls_release };
REGISTER(record_decoders, syscall_decoder);

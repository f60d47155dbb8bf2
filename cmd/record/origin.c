// SPDX-License-Identifier: MIT
#include "record/origin.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/read_file.h"
#include "record/process/launch.h"
#include "symbols/elf_file.h"
#include "trace/origin.h"

struct build_id_request {
	const struct record_options *options;
	struct build_id *found; /* shared with the child that looks */
};

static struct text cpuinfo_value(struct text cpuinfo, const char *key)
{
	while (cpuinfo.len) {
		struct text line = text_take_until(&cpuinfo, '\n');

		if (text_is(text_trim(text_take_until(&line, ':')), key))
			return text_trim(line);
	}
	return TEXT_NONE;
}

/* arm64 gives no name, only the numbers of the maker and the design. */
static void note_cpu_model(struct trace *trace)
{
	struct buf cpuinfo = { 0 }, model = { 0 };
	struct text maker, part;

	read_file(&cpuinfo, "/proc/cpuinfo");
	buf_put_text(&model, cpuinfo_value(buf_text(&cpuinfo), "model name"));
	maker = cpuinfo_value(buf_text(&cpuinfo), "CPU implementer");
	part = cpuinfo_value(buf_text(&cpuinfo), "CPU part");
	if (!model.len && maker.len && part.len)
		buf_printf(&model, "implementer %.*s part %.*s", TEXT_ARGS(maker), TEXT_ARGS(part));
	if (model.len)
		trace_set_meta(trace, META_CPU_MODEL, buf_text(&model));
	buf_release(&cpuinfo);
	buf_release(&model);
}

/* In a child process, with the rights of the program's user. */
static int read_build_id(void *context)
{
	const struct build_id_request *request = context;
	const struct record_options *options = request->options;
	char *path = options->pid ? xasprintf("/proc/%d/exe", options->pid) :
				    program_find(options->command[0]);
	int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	struct elf_file *elf = fd < 0 ? NULL : elf_file_open(fd, path);

	if (elf)
		*request->found = elf_file_build_id(elf);
	elf_file_close(elf);
	free(path);
	return 0;
}

static void note_build_id(struct trace *trace, const struct record_options *options,
			  const struct user *runner)
{
	struct build_id *id =
		mmap(NULL, sizeof(*id), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct build_id_request request = { options, id };
	struct buf digits = { 0 };

	if (id == MAP_FAILED)
		return;
	if (user_call(runner, read_build_id, &request) == 0) {
		struct text bytes = build_id_text(id);

		for (size_t i = 0; i < bytes.len; i++)
			buf_printf(&digits, "%02x", (u8)bytes.ptr[i]);
	}
	if (digits.len)
		trace_set_meta(trace, META_BUILD_ID, buf_text(&digits));
	buf_release(&digits);
	munmap(id, sizeof(*id));
}

void record_origin(struct trace *trace, const struct record_options *options,
		   const struct user *runner)
{
	struct utsname system;

	origin_set_time_to_now(trace);
	if (!uname(&system) && *system.nodename)
		trace_set_meta(trace, META_HOST, text_of(system.nodename));
	note_cpu_model(trace);
	if (options->command || options->pid)
		note_build_id(trace, options, runner);
	origin_set_tags(trace, options->tags, options->tag_count);
}

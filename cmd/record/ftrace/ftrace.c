// SPDX-License-Identifier: MIT
#include "record/ftrace/ftrace.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/read_file.h"
#include "record/ftrace/clock.h"
#include "record/ftrace/mount.h"

/* Enough for a third of a second of a thread that does nothing but write markers. */
#define BUFFER_KB_PER_CPU (16 << 10)
#define BUFFER_KB_PER_CPU_MIN (2 << 10)
#define BUFFER_KB_TOTAL (128 << 10)

static const struct {
	const char *file, *value;
	bool required;
} settings[] = {
	{ "tracing_on", "0", true },
	{ "trace_clock", "mono", true },
	/* An instance starts with the top level's options, whatever those are. */
	{ "options/markers", "1" },
	{ "options/overwrite", "1" },
	{ "options/stacktrace", "0" },
	{ "options/userstacktrace", "0" },
	{ "set_event_pid", "" },
	{ "set_event_notrace_pid", "" },
};

static s64 default_buffer_kb(void)
{
	s64 share_kb = BUFFER_KB_TOTAL / max(sysconf(_SC_NPROCESSORS_ONLN), 1);

	return max(min(share_kb, BUFFER_KB_PER_CPU), BUFFER_KB_PER_CPU_MIN);
}

static int size_buffers(struct ftrace *ftrace, struct error *err)
{
	struct instance *instance = &ftrace->instance;
	char size[32], file[64];
	struct buf shown = { 0 };
	bool uneven = instance_read(instance, "buffer_size_kb", &shown) &&
		      text_is(buf_text(&shown), "X\n");
	int ret = 0;

	buf_release(&shown);
	snprintf(size, sizeof(size), "%lld", ftrace->buffer_kb);
	if (!uneven)
		ret = instance_set(instance, "buffer_size_kb", size, err);
	/* Sizes that differ can be restored only one by one. */
	for (int cpu = 0; uneven && !ret && cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		snprintf(file, sizeof(file), "per_cpu/cpu%d/buffer_size_kb", cpu);
		ret = instance_set(instance, file, size, err);
	}
	if (ret == -ENOMEM || ret == -EINVAL)
		error_hint(err, "ask for a smaller buffer with -b");
	return ret;
}

static int apply_settings(struct ftrace *ftrace, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (!settings[i].required && !instance_has(&ftrace->instance, settings[i].file))
			continue;
		if (instance_set(&ftrace->instance, settings[i].file, settings[i].value, err) < 0)
			return error_code(err);
	}
	return size_buffers(ftrace, err);
}

static int take_top_level(struct ftrace *ftrace, struct error *err)
{
	int ret = instance_borrow_top_level(&ftrace->instance, err);

	return ret ?: apply_settings(ftrace, err);
}

static int take_instance(struct ftrace *ftrace, struct error *err)
{
	struct error ignored;
	int ret;

	ftrace->stale_removed = instance_remove_stale();
	ret = instance_create(&ftrace->instance, err);
	ret = ret ?: apply_settings(ftrace, err);
	if (ret != -EACCES)
		return ret;

	/*
	 * A new instance's files are writable by root alone, so all that a group
	 * can be given is the top level. It is ours if nobody else wants it.
	 */
	instance_close(&ftrace->instance, &ignored);
	if (!top_level_is_in_use())
		return take_top_level(ftrace, err);
	error_describe(err, -EBUSY,
		       "only root can set up an ftrace instance, "
		       "and the top-level buffer is in use");
	return error_hint(err, "rerun with sudo, or with --top-level to share it");
}

static int take_buffer(struct ftrace *ftrace, const struct ftrace_options *options,
		       struct error *err)
{
	if (!options->top_level && !tracer_needs_top_level(&options->tracer))
		return take_instance(ftrace, err);
	if (options->top_level || !top_level_is_in_use())
		return take_top_level(ftrace, err);
	error_describe(err, -EBUSY, "%s needs the top-level buffer, which is in use",
		       options->tracer.name);
	return error_hint(err, "add --top-level to take it; its settings are restored afterwards");
}

static int apply_options(struct ftrace *ftrace, const struct ftrace_options *options,
			 struct trace *trace, struct error *err)
{
	struct instance *instance = &ftrace->instance;
	int ret = 0;

	ftrace->traces_functions = options->tracer.name;
	ftrace->awaits_command = options->scope.command;
	if (options->clock)
		ret = trace_clock_choose(instance, options->clock, trace, &ftrace->clock_ahead_ns,
					 err);
	if (!ret && options->stacks)
		ret = instance_set(instance, "options/stacktrace", "1", err);
	return ret ?: scope_set_up(&options->scope, ftrace->traces_functions, instance, trace, err);
}

static struct kernel *describe_kernel(const struct instance *instance, struct trace *trace)
{
	struct kernel *kernel = kernel_new(trace);
	struct buf size = { 0 };
	struct text text;
	u64 size_kb;

	kernel->big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	instance_read(instance, "events/header_page", &kernel->header_page);
	instance_read(instance, "events/header_event", &kernel->header_event);
	/* The kernel's long, which a 32-bit process on a 64-bit kernel does not share. */
	kernel->long_size = strstr(buf_string(&kernel->header_page), "offset:8;\tsize:4;") ? 4 : 8;

	instance_read(instance, "buffer_subbuf_size_kb", &size);
	text = buf_text(&size);
	kernel->page_size =
		text_take_u64(&text, &size_kb) ? (u32)size_kb << 10 : (u32)getpagesize();
	buf_release(&size);
	return kernel;
}

static int enable_events(struct ftrace *ftrace, const struct ftrace_options *options,
			 struct kernel *kernel, struct error *err)
{
	struct tracepoints all;
	int ret = tracepoints_load(&all, err);

	for (size_t i = 0; !ret && i < options->event_count; i++)
		ret = tracepoints_choose(&all, options->events[i].pattern, err);
	ret = ret ?: tracepoints_enable(&all, &ftrace->instance, kernel, err);
	for (size_t i = 0; !ret && i < options->event_count; i++) {
		if (options->events[i].filter)
			ret = tracepoints_filter(&all, &options->events[i], &ftrace->instance,
						 kernel->trace, err);
		ret = ret   ?:
			      tracepoints_trigger(&all, &options->events[i], &ftrace->instance,
						  kernel, err);
	}
	tracepoints_release(&all);

	/* Other events than ours may point at the kernel's functions and strings. */
	if (options->event_count || options->stacks || options->tracer.name) {
		read_file(&kernel->kallsyms, "/proc/kallsyms");
		top_level_read("printk_formats", &kernel->printk_formats);
	}
	return ret;
}

static int set_up(struct ftrace *ftrace, const struct ftrace_options *options, struct trace *trace,
		  struct error *err)
{
	struct instance *instance = &ftrace->instance;
	struct kernel *kernel;
	int ret = mount_reach_tracefs(&ftrace->mounted_privately, err);

	ret = ret ?: take_buffer(ftrace, options, err);
	ret = ret ?: apply_options(ftrace, options, trace, err);
	if (ret < 0)
		return ret;
	kernel = describe_kernel(instance, trace);
	ret = enable_events(ftrace, options, kernel, err);
	ret = ret ?: tracer_set_up(&options->tracer, instance, trace, err);
	ret = ret ?: buffers_open(instance, kernel, &ftrace->buffers, err);
	if (ret < 0)
		return ret;
	ftrace->marker_fd = instance_open_file(instance, "trace_marker", O_WRONLY, err);
	ftrace->copies_markers =
		!instance->is_top_level && instance_has(instance, OPTION_COPY_MARKERS);
	return min(ftrace->marker_fd, 0);
}

bool ftrace_is_asked_for(const struct ftrace_options *options)
{
	const struct scope_options *scope = &options->scope;

	return options->event_count || options->top_level || options->buffer_kb ||
	       options->stacks || options->clock || options->tracer.name || scope->command ||
	       scope->pids.count || scope->cpumask;
}

int ftrace_open(const struct ftrace_options *options, struct trace *trace, struct ftrace **out,
		struct error *err)
{
	struct ftrace *ftrace = xnew(struct ftrace);
	struct error ignored;

	ftrace->marker_fd = -1;
	ftrace->buffer_kb = options->buffer_kb ?: default_buffer_kb();
	if (set_up(ftrace, options, trace, err) < 0) {
		ftrace_close(ftrace, &ignored);
		return error_code(err);
	}
	*out = ftrace;
	return 0;
}

int ftrace_close(struct ftrace *ftrace, struct error *err)
{
	int ret;

	if (!ftrace)
		return 0;
	if (ftrace->instance.handle)
		ftrace_stop(ftrace, err);
	if (ftrace->marker_fd >= 0)
		close(ftrace->marker_fd);
	buffers_close(ftrace->buffers);
	ret = instance_close(&ftrace->instance, err);
	free(ftrace);
	return ret;
}

/* The kernel stops copying a marker at the first buffer that is off, so ours asks only while on. */
int ftrace_start(struct ftrace *ftrace, struct error *err)
{
	int ret;

	if (ftrace->awaits_command)
		return 0;
	if (ftrace->instance.is_top_level)
		buffers_skip_old(ftrace->buffers);
	ret = instance_set(&ftrace->instance, "tracing_on", "1", err);
	if (!ret && ftrace->copies_markers)
		ret = instance_set(&ftrace->instance, OPTION_COPY_MARKERS, "1", err);
	return ret;
}

int ftrace_follow(struct ftrace *ftrace, pid_t pid, struct error *err)
{
	if (!ftrace->awaits_command)
		return 0;
	ftrace->awaits_command = false;
	return scope_add(&ftrace->instance, ftrace->traces_functions, pid, err) ?:
		       ftrace_start(ftrace, err);
}

int ftrace_stop(struct ftrace *ftrace, struct error *err)
{
	if (ftrace->copies_markers)
		instance_set(&ftrace->instance, OPTION_COPY_MARKERS, "0", err);
	return instance_set(&ftrace->instance, "tracing_on", "0", err);
}

static bool user_reaches_top_level(const struct user *user)
{
	char *path = xasprintf("%s/trace_marker", tracefs_tracing_dir());
	struct error ignored;
	bool reaches = false;

	if (!user_enter(user, &ignored)) {
		reaches = !faccessat(AT_FDCWD, path, W_OK, AT_EACCESS);
		user_leave(user);
	}
	free(path);
	return reaches;
}

int ftrace_catch_markers(const struct ftrace *ftrace, const struct user *user)
{
	const char *path = ftrace->instance.path;
	bool reaches = user_reaches_top_level(user);

	if (ftrace->instance.is_top_level)
		return 0;
	/* A copy is made only of what the top level has taken. */
	if (reaches && ftrace->copies_markers && !ftrace->mounted_privately &&
	    tracefs_trace_is_on(NULL) == 1)
		return 0;

	/* The user gets this one file; the others stay closed to all but their owner. */
	if (user->is_other && (fchown(ftrace->marker_fd, user->uid, (gid_t)-1) < 0 ||
			       fchmod(ftrace->marker_fd, S_IWUSR) < 0 ||
			       chmod(path, S_IRWXU | S_IXGRP | S_IXOTH) < 0))
		return -errno;
	return mount_divert_markers(path, !reaches);
}

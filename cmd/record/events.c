// SPDX-License-Identifier: MIT
#include "record/events.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <tracefs.h>

#include "base/alloc.h"
#include "decode/decoder.h"
#include "record/proc.h"

static bool is_decoded(const char *name)
{
	registry_for_each(decoder, record_decoders) {
		for (const struct record_rule *rule = (*decoder)->rules; rule->event; rule++) {
			if (!strcmp(rule->event, name))
				return true;
		}
	}
	return false;
}

int tracepoints_load(struct tracepoints *all, const char *tracefs, struct error *err)
{
	struct tracepoint *wakeup;
	char *rest, *line;

	*all = (struct tracepoints){ 0 };
	if (!proc_read(&all->names, "%s/available_events", tracefs))
		return error_errno(err, "cannot read %s/available_events", tracefs);
	buf_put_byte(&all->names, '\0');
	for (rest = all->names.data; (line = strsep(&rest, "\n"));) {
		const char *system = strsep(&line, ":");

		if (line)
			vec_push(&all->list, (struct tracepoint){ system, line, is_decoded(line) });
	}

	/* It repeats sched_waking, which also names the waker. */
	wakeup = tracepoints_find(all, "sched_wakeup");
	if (wakeup && tracepoints_find(all, "sched_waking"))
		wakeup->chosen = false;
	return 0;
}

void tracepoints_release(struct tracepoints *all)
{
	buf_release(&all->names);
	vec_release(&all->list);
}

struct tracepoint *tracepoints_find(const struct tracepoints *all, const char *name)
{
	vec_for_each(point, &all->list) {
		if (!strcmp(point->name, name))
			return point;
	}
	return NULL;
}

static bool matches(const char *pattern, const char *name)
{
	return !*pattern || !fnmatch(pattern, name, 0);
}

int tracepoints_choose(struct tracepoints *all, const char *pattern, struct error *err)
{
	bool wanted = pattern[0] != '!';
	char *first = xstrdup(pattern + !wanted), *second = first;
	size_t count = 0;

	strsep(&second, ":/");
	vec_for_each(point, &all->list) {
		if (second ? matches(first, point->system) && matches(second, point->name) :
			     !strcmp(first, "all") || !fnmatch(first, point->system, 0) ||
				     !fnmatch(first, point->name, 0)) {
			point->chosen = wanted;
			count++;
		}
	}
	/* Markers need no enabling, so the kernel does not list them. */
	count += !strcmp(first, "ftrace");
	free(first);
	if (count)
		return 0;
	error_describe(err, -EINVAL, "no kernel event matches \"%s\"", pattern);
	return error_hint(err, "the file available_events in tracefs lists them");
}

struct event_file {
	char path[NAME_MAX * 2 + 32];
};

static struct event_file event_file(const struct tracepoint *point, const char *file)
{
	struct event_file result;

	snprintf(result.path, sizeof(result.path), "events/%s/%s/%s", point->system, point->name,
		 file);
	return result;
}

static bool learn_format(const struct instance *instance, const struct tracepoint *point,
			 struct kernel *kernel, struct buf *text)
{
	return instance_read(instance, event_file(point, "format").path, text) &&
	       kernel_add_type(kernel, text_of(point->system), buf_text(text));
}

/* Markers, stack traces, trace_printk() and tracers: none is in available_events. */
static void learn_builtin_formats(const struct instance *instance, struct kernel *kernel,
				  struct buf *text)
{
	char **names = tracefs_system_events(instance->path, "ftrace");

	for (char **name = names; name && *name; name++)
		learn_format(instance, &(struct tracepoint){ "ftrace", *name }, kernel, text);
	tracefs_list_free(names);
}

/* What somebody left enabled at the top level stays so, and is recorded too. */
static void learn_enabled_formats(const struct instance *instance, struct kernel *kernel,
				  struct buf *text)
{
	struct buf enabled = { 0 };
	char *rest, *line;

	instance_read(instance, "set_event", &enabled);
	buf_put_byte(&enabled, '\0');
	for (rest = enabled.data; (line = strsep(&rest, "\n"));) {
		const char *system = strsep(&line, ":");

		if (line)
			learn_format(instance, &(struct tracepoint){ system, line }, kernel, text);
	}
	buf_release(&enabled);
}

static int enable(struct instance *instance, const struct tracepoint *point, struct error *err)
{
	if (instance->is_top_level &&
	    instance_set(instance, event_file(point, "filter").path, "0", err))
		return error_code(err);
	return instance_set(instance, event_file(point, "enable").path, "1", err);
}

int tracepoints_enable(const struct tracepoints *all, struct instance *instance,
		       struct kernel *kernel, struct error *err)
{
	struct buf text = { 0 };
	int ret = 0;

	learn_builtin_formats(instance, kernel, &text);
	if (instance->is_top_level)
		learn_enabled_formats(instance, kernel, &text);
	vec_for_each(point, &all->list) {
		if (!point->chosen)
			continue;
		if (learn_format(instance, point, kernel, &text))
			ret = enable(instance, point, err);
		else
			ret = error_set(err, -EINVAL, "cannot read the format of %s:%s",
					point->system, point->name);
		if (ret < 0)
			break;
	}
	buf_release(&text);
	return ret;
}

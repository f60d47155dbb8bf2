// SPDX-License-Identifier: MIT
#include "record/ftrace/tracepoints.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <tracefs.h>

#include "base/alloc.h"
#include "decode/decode.h"
#include "record/ftrace/defaults.h"

/* One file names them all, where libtracefs's lists cost a system call for each of thousands. */
int tracepoints_load(struct tracepoints *all, struct error *err)
{
	struct tracepoint *wakeup;
	char *rest, *line;

	*all = (struct tracepoints){ 0 };
	if (!top_level_read("available_events", &all->names))
		return error_errno(err, "cannot read %s/available_events", tracefs_tracing_dir());
	buf_put_byte(&all->names, '\0');
	for (rest = all->names.data; (line = strsep(&rest, "\n"));) {
		const char *system = strsep(&line, ":");

		if (line)
			vec_push(&all->list, (struct tracepoint){ system, line,
								  default_purpose(system, line) !=
									  PURPOSE_NONE });
	}

	/* It repeats sched_waking, which also names the waker. */
	wakeup = tracepoints_find(all, "sched", "sched_wakeup");
	if (wakeup && tracepoints_find(all, "sched", "sched_waking"))
		wakeup->chosen = false;
	return 0;
}

void tracepoints_release(struct tracepoints *all)
{
	buf_release(&all->names);
	vec_release(&all->list);
}

struct tracepoint *tracepoints_find(const struct tracepoints *all, const char *system,
				    const char *name)
{
	vec_for_each(point, &all->list) {
		if (!strcmp(point->name, name) && !strcmp(point->system, system))
			return point;
	}
	return NULL;
}

static bool part_matches(const char *part, const char *name)
{
	return !*part || !fnmatch(part, name, 0);
}

static bool matches(const char *pattern, const struct tracepoint *point)
{
	char *first = xstrdup(pattern), *second = first;
	bool found;

	strsep(&second, ":/");
	if (second)
		found = part_matches(first, point->system) && part_matches(second, point->name);
	else
		found = !strcmp(first, "all") || !fnmatch(first, point->system, 0) ||
			!fnmatch(first, point->name, 0);
	free(first);
	return found;
}

int tracepoints_choose(struct tracepoints *all, const char *pattern, struct error *err)
{
	bool wanted = pattern[0] != '!';
	const char *names = wanted ? pattern : pattern + 1;
	/* Markers and the like need no enabling, so the kernel does not list them. */
	bool found = wanted && text_is((struct text){ names, strcspn(names, ":/") }, "ftrace");

	vec_for_each(point, &all->list) {
		if (matches(names, point)) {
			point->chosen = point->asked_for = wanted;
			found = true;
		}
	}
	if (found)
		return 0;
	error_describe(err, -EINVAL, "no kernel event matches \"%s\"", pattern);
	if (strchr(pattern, ','))
		return error_hint(err, "give each event a -e of its own");
	return error_hint(err, "the file available_events in tracefs lists them");
}

static bool learn_format(const struct instance *instance, const char *system, const char *name,
			 struct kernel *kernel)
{
	char *format = tracefs_event_file_read(instance->handle, system, name, "format", NULL);
	bool learnt = format && kernel_add_type(kernel, text_of(system), text_of(format));

	free(format);
	return learnt;
}

/* Markers, stack traces, trace_printk() and tracers: none is in available_events. */
static void learn_builtin_formats(const struct instance *instance, struct kernel *kernel)
{
	char **names = tracefs_system_events(instance->path, "ftrace");

	for (char **name = names; name && *name; name++)
		learn_format(instance, "ftrace", *name, kernel);
	tracefs_list_free(names);
}

/* What somebody left enabled at the top level stays so, and is recorded too. */
static void learn_enabled_formats(const struct instance *instance, struct kernel *kernel)
{
	struct buf enabled = { 0 };
	char *rest, *line;

	instance_read(instance, "set_event", &enabled);
	buf_put_byte(&enabled, '\0');
	for (rest = enabled.data; (line = strsep(&rest, "\n"));) {
		const char *system = strsep(&line, ":");

		if (line)
			learn_format(instance, system, line, kernel);
	}
	buf_release(&enabled);
}

/* A group may have been given only some events, and those about threads are enough. */
static int do_without(const struct tracepoint *point, struct trace *trace, struct error *err)
{
	if (point->asked_for || text_is_one_of(text_of(point->system), "sched|task"))
		return error_set(err, -EINVAL, "cannot read the format of %s:%s", point->system,
				 point->name);
	trace_note(trace, "%s:%s was not recorded, since its format could not be read",
		   point->system, point->name);
	return 0;
}

int tracepoints_enable(const struct tracepoints *all, struct instance *instance,
		       struct kernel *kernel, struct error *err)
{
	learn_builtin_formats(instance, kernel);
	if (instance->is_top_level)
		learn_enabled_formats(instance, kernel);
	vec_for_each(point, &all->list) {
		if (!point->chosen)
			continue;
		if (!learn_format(instance, point->system, point->name, kernel)) {
			if (do_without(point, kernel->trace, err) < 0)
				return error_code(err);
			continue;
		}
		if (instance_enable_event(instance, point->system, point->name, err) < 0)
			return error_code(err);
		/* A refusal costs only room. At the top level the event may be another tool's too. */
		if (!point->asked_for && !instance->is_top_level && default_filter(point->name))
			instance_filter_event(instance, point->system, point->name,
					      default_filter(point->name), &(struct error){ 0 });
		if (!strcmp(point->name, "irq_handler_exit"))
			trace_set_meta(kernel->trace, META_IRQ_HANDLERS, text_of("yes"));
	}
	return 0;
}

int tracepoints_filter(const struct tracepoints *all, const struct event_choice *choice,
		       struct instance *instance, struct trace *trace, struct error *err)
{
	struct error refusal = { .message = "no event that it is for is recorded" };
	bool any_filtered = false;

	vec_for_each(point, &all->list) {
		if (!point->chosen || !matches(choice->pattern, point) ||
		    instance_filter_event(instance, point->system, point->name, choice->filter,
					  &refusal) < 0)
			continue;
		any_filtered = true;
		if (decode_has_rule(point->system, point->name))
			trace_warn(trace,
				   "%s was filtered, so figures that rest on it may be wrong",
				   point->name);
	}
	if (any_filtered) {
		trace_note(trace, "recorded with -e '%s' -f '%s'", choice->pattern, choice->filter);
		return 0;
	}
	error_describe(err, -EINVAL, "cannot filter %s by \"%s\": %s", choice->pattern,
		       choice->filter, refusal.message);
	return error_hint(err, "the file events/SYSTEM/EVENT/format in tracefs lists the fields");
}

/* "enable_event:SYSTEM:EVENT:COUNT if FILTER" leaves that event as it last set it. */
static int prepare_target(const char *trigger, struct instance *instance, struct kernel *kernel,
			  struct error *err)
{
	char system[NAME_MAX + 1], name[NAME_MAX + 1], *file;
	int ret;

	if (sscanf(trigger, "%*[a-z]_event:%255[^:]:%255[^: ]", system, name) != 2 ||
	    !learn_format(instance, system, name, kernel))
		return 0;
	file = xasprintf("events/%s/%s/enable", system, name);
	ret = instance_remember(instance, file, err);
	free(file);
	return ret;
}

static int add_trigger(const struct tracepoints *all, const char *pattern, const char *trigger,
		       struct instance *instance, struct error *err)
{
	struct error refusal = { .code = -EINVAL };
	bool any_took_it = false;

	vec_for_each(point, &all->list)
		if (matches(pattern, point))
			any_took_it |= !instance_add_trigger(instance, point->system, point->name,
							     trigger, &refusal);
	if (any_took_it)
		return 0;
	error_describe(err, -EINVAL, "the kernel refuses the trigger \"%s\" for %s: %s", trigger,
		       pattern, strerror(-refusal.code));
	return error_hint(err,
			  "the file events/SYSTEM/EVENT/trigger in tracefs lists the triggers");
}

/* The kernel does not count what these keep out as lost. */
static bool stops_events(const char *trigger)
{
	return text_is_one_of((struct text){ trigger, strcspn(trigger, ": ") },
			      "traceoff|disable_event");
}

int tracepoints_trigger(const struct tracepoints *all, const struct event_choice *choice,
			struct instance *instance, struct kernel *kernel, struct error *err)
{
	const char *pattern = choice->pattern + (choice->pattern[0] == '!');

	vec_for_each(trigger, &choice->triggers) {
		/* "traceon" may fire up to the moment when it is removed. */
		if (instance_remember(instance, "tracing_on", err) < 0 ||
		    prepare_target(*trigger, instance, kernel, err) < 0 ||
		    add_trigger(all, pattern, *trigger, instance, err) < 0)
			return error_code(err);
		trace_note(kernel->trace, "recorded with -e '%s' -R '%s'", pattern, *trigger);
		if (stops_events(*trigger))
			trace_warn(
				kernel->trace,
				"the trigger '%s' may have stopped events, so figures for the time after it may be wrong",
				*trigger);
	}
	return 0;
}

// SPDX-License-Identifier: MIT
#include "record/probe/resolve.h"

#include "base/alloc.h"
#include "base/nearest.h"
#include "record/probe/argument.h"

/* Each takes a descriptor in every process, and some 50 ms to remove. */
#define UPROBES_MAX 256

/* These return twice, never, or on another stack; or they look at their return address. */
#define UNFIT_FUNCTIONS                                                                            \
	"start|setjmp|sigsetjmp|longjmp|siglongjmp|longjmp_chk|getcontext|setcontext|swapcontext|" \
	"jump_fcontext|vfork|clone|clone3|dlopen|dlmopen|dlsym|dlvsym|backtrace|restore_rt|"       \
	"cxa_throw|cxa_rethrow|Unwind_RaiseException|Unwind_Resume|Unwind_ForcedUnwind"

struct probe_search {
	struct probe *probe;
	const struct probe_spec *spec;
	struct probed_objects *objects;
	struct probed_object *object;
	struct error *err;
};

static bool is_of_kind(const struct probe_search *search, const struct probe_point *point)
{
	return (point->kind == POINT_USDT) == search->spec->is_usdt;
}

static bool is_named(const struct probe_search *search, const struct probe_point *point,
		     struct text name)
{
	return is_of_kind(search, point) &&
	       (text_is(name, point->name) ||
		(point->kind != POINT_USDT && text_is(name, point->detail)));
}

static bool object_has(const struct probe_search *search, struct text name)
{
	vec_for_each(point, &search->object->points.list)
		if (is_named(search, point, name))
			return true;
	return false;
}

/* Among count objects, of which the first is the one that the message names. */
static int fail_unknown(const struct probe_search *search, struct text name,
			struct probed_object *const *objects, size_t count)
{
	struct nearest nearest = { name };
	struct buf names = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_for_each(point, &objects[i]->points.list)
			if (is_of_kind(search, point))
				nearest_offer(&nearest, point->name);
	nearest_put(&nearest, &names);
	error_describe(search->err, -ENOENT, "there is no %s \"%.*s\" in %s%s",
		       search->spec->is_usdt ? "USDT probe" : "function", TEXT_ARGS(name),
		       objects[0]->path, count > 1 ? " or its libraries" : "");
	if (names.len)
		error_hint(search->err, "the nearest: %s", buf_string(&names));
	else
		error_hint(search->err,
			   "\"tracemark list %s\" shows what it has; for another file, give OBJECT",
			   objects[0]->path);
	buf_release(&names);
	return error_code(search->err);
}

static int fail_unreadable(const struct probe_search *search, const struct probed_object *object)
{
	error_describe(search->err, object->status, "cannot look for \"%.*s\" in %s: %s",
		       TEXT_ARGS(search->spec->begin), object->path,
		       probe_points_strerror(object->status));
	if (object->status == -ENOEXEC && !search->spec->object.len)
		error_hint(search->err, "name the program that it starts: OBJECT:FUNCTION, "
					"or usdt:OBJECT:PROVIDER:BEGIN..END");
	return error_code(search->err);
}

static int find_named_object(struct probe_search *search)
{
	const struct probe_spec *spec = search->spec;

	search->object = probed_objects_find(search->objects, spec->object);
	if (!search->object) {
		error_describe(search->err, -ENOENT,
			       "\"%.*s\" is neither one of the program's libraries nor a command",
			       TEXT_ARGS(spec->object));
		return error_hint(search->err, "for a library that is loaded later, give its path");
	}
	if (probed_object_read(search->objects, search->object) < 0)
		return fail_unreadable(search, search->object);
	return object_has(search, spec->begin) ?
		       0 :
		       fail_unknown(search, spec->begin, &search->object, 1);
}

/* The first that has the name, as for the dynamic linker. */
static int find_own_object(struct probe_search *search)
{
	struct probed_objects *objects = search->objects;

	if (probed_object_read(objects, objects->list.items[0]) < 0)
		return fail_unreadable(search, objects->list.items[0]);
	for (size_t i = 0; i < objects->own_count; i++) {
		search->object = objects->list.items[i];
		probed_object_read(objects, search->object);
		if (object_has(search, search->spec->begin))
			return 0;
	}
	return fail_unknown(search, search->spec->begin, objects->list.items, objects->own_count);
}

static int refuse(const struct probe_search *search, const char *subject, const char *reason)
{
	return error_set(search->err, -ENOTSUP, "cannot probe %.*s: %s %s",
			 TEXT_ARGS(search->spec->begin), subject, reason);
}

/* A return probe puts the kernel's address in place of the function's return address. */
static int check_returns(const struct probe_search *search, struct probed_object *object)
{
	u32 traits = probed_object_read(search->objects, object) ? 0 : object->points.traits;

	if (search->objects->session->options.probes.force ||
	    !(traits & (DSO_HAS_EXCEPTIONS | DSO_SWITCHES_STACKS)))
		return 0;
	refuse(search, object->name,
	       traits & DSO_HAS_EXCEPTIONS ?
		       "uses exceptions, and one that left a probed call would end the program" :
		       "switches stacks, and doing so in a probed call can end the program");
	return error_hint(search->err,
			  "if that never happens in this function, add --force-probes");
}

static int check_ptrace(const struct probe_search *search, struct probed_object *object)
{
	const struct probe_options *options = &search->objects->session->options.probes;

	if (options->force || options->no_children || probed_object_read(search->objects, object) ||
	    !(object->points.traits & DSO_CHECKS_LEAKS))
		return 0;
	refuse(search, object->name,
	       "has LeakSanitizer, which would fail at its exit under ptrace");
	return error_hint(search->err,
			  "add --no-probe-children, or --force-probes if leaks are not checked");
}

static int check_object(const struct probe_search *search)
{
	struct probed_object *object = search->object;
	struct probed_object *executable = search->objects->list.items[0];

	if (object->points.traits & DSO_IS_FOREIGN)
		return refuse(search, object->name, "is not for x86-64");
	if (check_ptrace(search, object) || check_ptrace(search, executable))
		return error_code(search->err);
	if (search->spec->is_usdt)
		return 0;
	if (object->points.traits & DSO_IS_GO)
		return refuse(search, object->name, "is Go, which a return probe would crash");
	return check_returns(search, object) ?: check_returns(search, executable);
}

static int check_function(const struct probe_search *search, const struct probe_point *point)
{
	struct text symbol = text_of(point->detail);

	if (point->kind == POINT_IFUNC)
		return refuse(search, "it", "is an IFUNC, which only picks the function to call");
	text_skip_all(&symbol, '_');
	/* A program's own start() is harmless. */
	if (text_is_one_of(symbol, UNFIT_FUNCTIONS) && strcmp(point->detail, "start") != 0)
		return refuse(search, "it", "does not survive a change of its return address");
	return 0;
}

static int choose_text(const struct probe_search *search, const struct probe_point *point,
		       struct uprobe *uprobe)
{
	s32 number = search->spec->text_argument;

	if (uprobe->role == UPROBE_END)
		return 0;
	uprobe->text = string_argument_find(point->detail, number);
	if (uprobe->text.exists || number <= 0)
		return 0;
	error_describe(
		search->err, -EINVAL,
		"argument %d of %s is not a pointer that is in a register, or that one leads to",
		number, point->name);
	return error_hint(search->err, "its arguments: %s",
			  *point->detail ? point->detail : "none");
}

/* Overloads, a compiler's clones and the copies of a USDT probe all have the one name. */
static int add_uprobes(const struct probe_search *search, struct text name, enum uprobe_role role,
		       uprobe_list *uprobes)
{
	u64 last_offset = 0;

	vec_for_each(point, &search->object->points.list) {
		struct uprobe uprobe = { search->probe,		  role,
					 search->object->fd,	  point->offset,
					 point->semaphore_offset, .program_fd = -1 };

		if (!is_named(search, point, name) || point->offset == last_offset)
			continue;
		last_offset = point->offset;
		if (search->spec->is_usdt ? choose_text(search, point, &uprobe) :
					    check_function(search, point))
			return error_code(search->err);
		if (uprobes->count == UPROBES_MAX)
			return error_set(search->err, -E2BIG,
					 "with %.*s, there are more than %d places to probe",
					 TEXT_ARGS(name), UPROBES_MAX);
		vec_push(uprobes, uprobe);
	}
	return last_offset ? 0 : fail_unknown(search, name, &search->object, 1);
}

static int add_ends(const struct probe_search *search, uprobe_list *uprobes)
{
	const struct probe_spec *spec = search->spec;
	char *name;
	int ret;

	if (!spec->is_usdt)
		return add_uprobes(search, spec->begin, UPROBE_END, uprobes);
	name = xasprintf("%.*s:%.*s", TEXT_ARGS(spec->provider), TEXT_ARGS(spec->end));
	ret = add_uprobes(search, text_of(name), UPROBE_END, uprobes);
	free(name);
	return ret;
}

int probe_resolve(struct probe *probe, struct probed_objects *objects, uprobe_list *uprobes)
{
	const struct probe_spec *spec = probe->spec;
	struct trace *trace = objects->session->trace;
	struct probe_search search = { probe, spec, objects, .err = objects->session->err };
	int ret = spec->object.len ? find_named_object(&search) : find_own_object(&search);

	ret = ret ?: check_object(&search);
	if (ret < 0)
		return ret;
	probe->name = trace_intern(trace, spec->name);
	if (!spec->is_usdt)
		probe->site = trace_intern_site(
			trace, (struct site){ .function = trace_intern(trace, spec->begin),
					      .object = trace_intern(
						      trace, text_of(search.object->name)) });
	if (spec->is_usdt && !spec->end.len)
		return add_uprobes(&search, spec->begin, UPROBE_MESSAGE, uprobes);
	return add_ends(&search, uprobes) ?:
					    add_uprobes(&search, spec->begin, UPROBE_BEGIN, uprobes);
}

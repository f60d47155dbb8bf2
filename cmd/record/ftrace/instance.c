// SPDX-License-Identifier: MIT
#include "record/ftrace/instance.h"

#include <stdio.h>
#include <sys/file.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/units.h"
#include "record/ftrace/mount.h"

#define NAME_PREFIX "tracemark-"
#define PARSE_ERROR "parse_error: "

/* Time for a program that is on its way out to close the marker file. */
#define REMOVAL_TIMEOUT_NS (200 * NSEC_PER_MSEC)
#define REMOVAL_RETRY_US 10000

#define NO_FILTER "0"

/* A file of an instance, or of one of its events. */
struct control_file {
	const char *name;
	const char *system, *event; /* NULL for the instance's own */
};

struct saved_setting {
	struct control_file file;
	const char *value;
};

/* Describes errno, and frees the path. */
static int fail_on_path(const char *verb, char *path, struct error *err)
{
	if (!path)
		alloc_failed();
	error_describe_errno(err, "cannot %s %s", verb, path);
	free(path);
	if (err->code == -EACCES && geteuid())
		return error_hint(err, HINT_NO_ACCESS);
	return error_hint(err, "run \"tracemark doctor\", which looks for the cause");
}

static char *control_path(const struct instance *instance, struct control_file file)
{
	if (file.event)
		return tracefs_event_get_file(instance->handle, file.system, file.event, file.name);
	return tracefs_instance_get_file(instance->handle, file.name);
}

static bool control_read(struct tracefs_instance *handle, struct control_file file, struct buf *out)
{
	int size = 0;
	char *text;

	/* libtracefs gives NULL for an empty file too, and only errno tells the two apart. */
	errno = 0;
	if (file.event)
		text = tracefs_event_file_read(handle, file.system, file.event, file.name, &size);
	else
		text = tracefs_instance_file_read(handle, file.name, &size);
	out->len = 0;
	if (!text)
		return !errno;
	buf_put(out, text, (size_t)size);
	free(text);
	return true;
}

/* The kernel takes one item of a list at each write, and one without an end only on closing. */
static int control_append(struct tracefs_instance *handle, const char *name, struct text item)
{
	int fd = tracefs_instance_file_open(handle, name, O_WRONLY | O_APPEND | O_CLOEXEC);
	char *line = xasprintf("%.*s\n", TEXT_ARGS(item));
	int ret = fd < 0 ? -errno : write_all(fd, line, strlen(line));

	if (fd >= 0)
		close(fd);
	free(line);
	errno = -ret;
	return ret;
}

static bool is_function_list(const char *name)
{
	return text_is_one_of(text_of(name), "set_ftrace_filter|set_ftrace_notrace|"
					     "set_graph_function|set_graph_notrace");
}

/* Takes what the file showed: "NAME [MODULE]", or "NAME:COMMAND", which truncating leaves. */
static int write_function_list(struct tracefs_instance *handle, const char *name, struct text shown)
{
	int ret = tracefs_instance_file_clear(handle, name);

	while (ret >= 0 && shown.len) {
		struct text line = text_take_until(&shown, '\n');

		if (!text_find(line, ":") && !text_find(line, "#"))
			ret = control_append(handle, name, text_take_word(&line));
	}
	return ret;
}

static int control_write(struct tracefs_instance *handle, struct control_file file,
			 const char *value)
{
	if (is_function_list(file.name))
		return write_function_list(handle, file.name, text_of(value));
	if (!strcmp(basename(file.name), "trigger"))
		return control_append(handle, file.name, text_of(value));
	/* The kernel refuses a write of nothing, and lists are emptied by truncating. */
	if (file.event && !*value)
		return tracefs_event_file_clear(handle, file.system, file.event, file.name);
	if (file.event)
		return tracefs_event_file_write(handle, file.system, file.event, file.name, value);
	if (!*value)
		return tracefs_instance_file_clear(handle, file.name);
	return tracefs_instance_file_write(handle, file.name, value);
}

/* Returns a descriptor that holds the lock, or -errno. A NULL handle is the top level. */
static int lock_directory(struct tracefs_instance *handle, const char *name, int operation)
{
	int fd = tracefs_instance_file_open(handle, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int ret;

	if (fd < 0)
		return -errno;
	if (flock(fd, operation) == 0)
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

static void instance_free(struct instance *instance)
{
	vec_release(&instance->saved);
	arena_release(&instance->saved_text);
	if (instance->lock_fd >= 0)
		close(instance->lock_fd);
	tracefs_instance_free(instance->handle);
	tracefs_put_tracing_file(instance->path);
	*instance = (struct instance){ .lock_fd = -1 };
}

/* Recorders in different PID namespaces can have the same process id. */
static int create_with_free_name(struct instance *instance, struct error *err)
{
	char name[64];

	for (int serial = 0;; serial++) {
		if (serial)
			snprintf(name, sizeof(name), NAME_PREFIX "%d.%d", getpid(), serial);
		else
			snprintf(name, sizeof(name), NAME_PREFIX "%d", getpid());
		instance->handle = tracefs_instance_create(name);
		if (!instance->handle && errno != EEXIST)
			return fail_on_path(
				"make", xasprintf("%s/instances/%s", tracefs_tracing_dir(), name),
				err);
		if (tracefs_instance_is_new(instance->handle))
			return 0;
		tracefs_instance_free(instance->handle);
	}
}

static int lock_instance(struct instance *instance, int operation, struct error *err)
{
	instance->path = tracefs_instance_get_dir(instance->handle);
	if (!instance->path)
		alloc_failed();
	instance->lock_fd = lock_directory(instance->handle, ".", operation);
	return instance->lock_fd < 0 ? fail_on_path("open", xstrdup(instance->path), err) : 0;
}

int instance_create(struct instance *instance, struct error *err)
{
	/* Until the new directory is locked, this keeps instance_remove_stale() away. */
	int parent_lock = lock_directory(NULL, "instances", LOCK_SH);
	int ret;

	*instance = (struct instance){ .lock_fd = -1 };
	ret = create_with_free_name(instance, err) ?: lock_instance(instance, LOCK_EX, err);
	if (ret < 0 && instance->handle) {
		tracefs_instance_destroy(instance->handle);
		instance_free(instance);
	}
	if (parent_lock >= 0)
		close(parent_lock);
	return ret;
}

int instance_borrow_top_level(struct instance *instance, struct error *err)
{
	int ret;

	*instance = (struct instance){ .handle = tracefs_instance_alloc(NULL, NULL),
				       .is_top_level = true };
	if (!instance->handle)
		alloc_failed();
	ret = lock_instance(instance, LOCK_EX | LOCK_NB, err);
	if (ret == -EWOULDBLOCK)
		ret = error_set(err, -EBUSY, "another tracemark is recording the top-level buffer");
	if (ret < 0)
		instance_free(instance);
	return ret;
}

/* An instance that has to stay is at least made to cost nothing. */
static void switch_off(struct tracefs_instance *handle)
{
	tracefs_instance_file_write(handle, OPTION_COPY_MARKERS, "0");
	tracefs_trace_off(handle);
	tracefs_instance_file_write(handle, "current_tracer", "nop");
	tracefs_event_disable(handle, NULL, NULL);
	tracefs_instance_set_buffer_size(handle, 1, -1);
}

static int remove_instance(struct tracefs_instance *handle, s64 timeout_ns)
{
	s64 deadline_ns = monotonic_ns() + timeout_ns;

	while (tracefs_instance_destroy(handle) < 0) {
		int ret = -errno;

		if (ret != -EBUSY || monotonic_ns() >= deadline_ns) {
			switch_off(handle);
			return ret;
		}
		usleep(REMOVAL_RETRY_US);
	}
	return 0;
}

static bool is_our_name(const char *name)
{
	struct text rest = text_of(name);
	u64 number;

	if (!text_take_prefix(&rest, NAME_PREFIX) || !text_take_u64(&rest, &number))
		return false;
	return !rest.len ||
	       (text_take_prefix(&rest, ".") && text_take_u64(&rest, &number) && !rest.len);
}

static int remove_if_stale(const char *name, void *removed)
{
	struct tracefs_instance *handle =
		is_our_name(name) ? tracefs_instance_alloc(NULL, name) : NULL;
	int lock = handle ? lock_directory(handle, ".", LOCK_EX | LOCK_NB) : -1;

	if (lock >= 0) {
		*(int *)removed += remove_instance(handle, 0) == 0;
		close(lock);
	}
	tracefs_instance_free(handle);
	return 0;
}

int instance_remove_stale(void)
{
	int parent_lock = lock_directory(NULL, "instances", LOCK_EX);
	int removed = 0;

	if (parent_lock < 0)
		return 0;
	tracefs_instances_walk(remove_if_stale, &removed);
	close(parent_lock);
	return removed;
}

bool instance_has(const struct instance *instance, const char *file)
{
	return tracefs_file_exists(instance->handle, file);
}

bool top_level_read(const char *file, struct buf *out)
{
	return control_read(NULL, (struct control_file){ file }, out);
}

bool instance_read(const struct instance *instance, const char *file, struct buf *out)
{
	return control_read(instance->handle, (struct control_file){ file }, out);
}

int instance_open_file(const struct instance *instance, const char *file, int flags,
		       struct error *err)
{
	int fd = tracefs_instance_file_open(instance->handle, file, flags | O_CLOEXEC);

	if (fd < 0)
		return fail_on_path("open", tracefs_instance_get_file(instance->handle, file), err);
	return fd;
}

/* What to write to a control file to make it show this text again. */
static struct text writable_form(const char *file, struct text shown)
{
	const char *name = basename(file);
	struct text rest = shown = text_trim(shown);

	if (!strcmp(name, "trace_clock")) { /* local [global] mono */
		text_take_until(&rest, '[');
		return text_take_until(&rest, ']');
	}
	if (!strcmp(name, "buffer_size_kb")) { /* 7 (expanded: 1408) */
		text_take_until(&rest, ':');
		return rest.len ? text_trim(text_take_until(&rest, ')')) : shown;
	}
	if (!strcmp(name, "filter") && text_is(shown, "none"))
		return text_of(NO_FILTER);
	if (text_is(shown, "no pid"))
		return text_of("");
	if (!strcmp(name, "enable")) /* 0*, if a trigger refers to the event */
		return text_take_until(&rest, '*');
	return shown;
}

static const char *keep(struct instance *instance, struct text text)
{
	return arena_copy_text(&instance->saved_text, text).ptr;
}

static void save_setting(struct instance *instance, struct control_file file, struct text value)
{
	struct saved_setting setting = { .file.name = keep(instance, text_of(file.name)),
					 .file.system = keep(instance, text_of(file.system)),
					 .file.event = keep(instance, text_of(file.event)),
					 .value = keep(instance, value) };

	vec_push(&instance->saved, setting);
}

/*
 * libtracefs's calls for particular settings cannot say what to put back, so every setting is
 * read and written as a file.
 */
static int control_set(struct instance *instance, struct control_file file, const char *value,
		       struct error *err)
{
	struct buf shown = { 0 };
	struct text old = TEXT_NONE;
	int ret = 0;

	if (instance->is_top_level) {
		if (!control_read(instance->handle, file, &shown))
			ret = fail_on_path("read", control_path(instance, file), err);
		old = writable_form(file.name, buf_text(&shown));
	}
	if (!ret && !(old.ptr && text_is(old, value))) {
		if (control_write(instance->handle, file, value) < 0)
			ret = fail_on_path("write to", control_path(instance, file), err);
		else if (old.ptr)
			save_setting(instance, file, old);
	}
	buf_release(&shown);
	return ret;
}

int instance_set(struct instance *instance, const char *file, const char *value, struct error *err)
{
	return control_set(instance, (struct control_file){ file }, value, err);
}

int instance_remember(struct instance *instance, const char *name, struct error *err)
{
	struct control_file file = { name };
	struct buf shown = { 0 };
	int ret = 0;

	if (!instance->is_top_level)
		return 0;
	if (control_read(instance->handle, file, &shown))
		save_setting(instance, file, writable_form(name, buf_text(&shown)));
	else
		ret = fail_on_path("read", control_path(instance, file), err);
	buf_release(&shown);
	return ret;
}

int instance_append(struct instance *instance, const char *file, const char *item,
		    struct error *err)
{
	if (control_append(instance->handle, file, text_of(item)) < 0)
		return fail_on_path("write to", tracefs_instance_get_file(instance->handle, file),
				    err);
	return 0;
}

int instance_add_trigger(struct instance *instance, const char *system, const char *event,
			 const char *trigger, struct error *err)
{
	char *file = xasprintf("events/%s/%s/trigger", system, event);
	char *removal = xasprintf("!%s", trigger);
	int ret = instance_append(instance, file, trigger, err);

	if (!ret && instance->is_top_level)
		save_setting(instance, (struct control_file){ file }, text_of(removal));
	free(removal);
	free(file);
	return ret;
}

/*
 * Not tracefs_event_enable(): for each event it lists every system again, some 270 system calls,
 * and it takes the names for regular expressions that ignore case.
 */
int instance_enable_event(struct instance *instance, const char *system, const char *event,
			  struct error *err)
{
	struct control_file filter = { "filter", system, event },
			    enable = { "enable", system, event };

	if (instance->is_top_level && control_set(instance, filter, NO_FILTER, err) < 0)
		return error_code(err);
	return control_set(instance, enable, "1", err);
}

int instance_filter_event(struct instance *instance, const char *system, const char *event,
			  const char *filter, struct error *err)
{
	struct control_file file = { "filter", system, event };
	struct buf shown = { 0 };
	const char *reason;

	if (control_set(instance, file, filter, err) == 0)
		return 0;
	/* The file now shows the filter and what is wrong with it, until it is cleared. */
	control_read(instance->handle, file, &shown);
	reason = strstr(buf_string(&shown), PARSE_ERROR);
	if (reason) {
		reason += strlen(PARSE_ERROR);
		error_describe(err, -EINVAL, "%.*s", (int)strcspn(reason, "\n"), reason);
	}
	control_write(instance->handle, file, NO_FILTER);
	buf_release(&shown);
	return error_code(err);
}

static int restore_settings(const struct instance *instance, struct error *err)
{
	int ret = 0;

	for (size_t i = instance->saved.count; i--;) {
		const struct saved_setting *setting = &instance->saved.items[i];

		if (control_write(instance->handle, setting->file, setting->value) < 0)
			ret = fail_on_path("restore", control_path(instance, setting->file), err);
	}
	return ret;
}

int instance_close(struct instance *instance, struct error *err)
{
	int ret;

	if (!instance->handle)
		return 0;
	if (instance->is_top_level) {
		ret = restore_settings(instance, err);
	} else {
		ret = remove_instance(instance->handle, REMOVAL_TIMEOUT_NS);
		if (ret == -EBUSY)
			error_describe(err, ret,
				       "a process that is still running has %s open; "
				       "it is switched off, and a later recording will remove it",
				       instance->path);
		else if (ret < 0)
			error_describe(err, ret, "cannot remove %s: %s", instance->path,
				       strerror(-ret));
	}
	instance_free(instance);
	return ret;
}

bool top_level_is_in_use(void)
{
	struct buf text = { 0 };
	bool in_use =
		(top_level_read("set_event", &text) && text.len) ||
		(top_level_read("current_tracer", &text) && !text_is(buf_text(&text), "nop\n"));

	buf_release(&text);
	return in_use;
}

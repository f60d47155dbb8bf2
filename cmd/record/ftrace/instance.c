// SPDX-License-Identifier: MIT
#include "record/ftrace/instance.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/units.h"
#include "record/ftrace/mount.h"
#include "record/process/procfs.h"

#define NAME_PREFIX "tracemark-"
#define PARSE_ERROR "parse_error: "

/* Time for a program that is on its way out to close the marker file. */
#define REMOVAL_TIMEOUT_NS (200 * NSEC_PER_MSEC)
#define REMOVAL_RETRY_US 10000

static int fail_on_file(const struct instance *instance, const char *verb, const char *file,
			struct error *err)
{
	error_describe_errno(err, "cannot %s %s%s%s", verb, instance->path, *file ? "/" : "", file);
	if (err->code == -EACCES && geteuid())
		return error_hint(err, HINT_NO_ACCESS);
	return error_hint(err, "run \"tracemark doctor\", which looks for the cause");
}

/* Returns a descriptor that holds the lock, or -errno. */
static int lock_directory(const char *path, int operation)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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
	vec_for_each(setting, &instance->saved) {
		free(setting->file);
		free(setting->value);
	}
	vec_release(&instance->saved);
	if (instance->lock_fd >= 0)
		close(instance->lock_fd);
	tracefs_instance_free(instance->handle);
	free(instance->path);
	*instance = (struct instance){ .lock_fd = -1 };
}

/* Recorders in different PID namespaces can have the same process id. */
static int make_directory(struct instance *instance, const char *parent, struct error *err)
{
	for (int serial = 0;; serial++) {
		free(instance->path);
		instance->path =
			serial ? xasprintf("%s/" NAME_PREFIX "%d.%d", parent, getpid(), serial) :
				 xasprintf("%s/" NAME_PREFIX "%d", parent, getpid());
		if (mkdir(instance->path, 0700) == 0)
			return 0;
		if (errno != EEXIST)
			return fail_on_file(instance, "make", "", err);
	}
}

int instance_create(struct instance *instance, const char *tracefs, struct error *err)
{
	char *parent = xasprintf("%s/instances", tracefs);
	/* Until the new directory is locked, this keeps instance_remove_stale() away. */
	int parent_lock = lock_directory(parent, LOCK_SH);
	int ret;

	*instance = (struct instance){ .tracefs = tracefs, .lock_fd = -1 };
	ret = make_directory(instance, parent, err);
	if (!ret) {
		instance->lock_fd = lock_directory(instance->path, LOCK_EX);
		instance->handle = tracefs_instance_alloc(tracefs, basename(instance->path));
		if (instance->lock_fd < 0 || !instance->handle) {
			ret = fail_on_file(instance, "open", "", err);
			rmdir(instance->path);
		}
	}
	if (parent_lock >= 0)
		close(parent_lock);
	free(parent);
	if (ret < 0)
		instance_free(instance);
	return ret;
}

int instance_borrow_top_level(struct instance *instance, const char *tracefs, struct error *err)
{
	int ret;

	*instance = (struct instance){ .tracefs = tracefs,
				       .path = xstrdup(tracefs),
				       .is_top_level = true,
				       .handle = tracefs_instance_alloc(tracefs, NULL),
				       .lock_fd = lock_directory(tracefs, LOCK_EX | LOCK_NB) };
	if (instance->handle && instance->lock_fd >= 0)
		return 0;
	if (instance->lock_fd == -EWOULDBLOCK)
		ret = error_set(err, -EBUSY, "another tracemark is recording the top-level buffer");
	else
		ret = fail_on_file(instance, "open", "", err);
	instance_free(instance);
	return ret;
}

/* An instance that has to stay is at least made to cost nothing. */
static void switch_off(const char *tracefs, const char *name)
{
	struct tracefs_instance *handle = tracefs_instance_alloc(tracefs, name);

	if (!handle)
		return;
	tracefs_instance_file_write(handle, "options/copy_trace_marker", "0");
	tracefs_instance_file_write(handle, "tracing_on", "0");
	tracefs_instance_file_write(handle, "events/enable", "0");
	tracefs_instance_file_write(handle, "buffer_size_kb", "1");
	tracefs_instance_free(handle);
}

static int remove_instance(const char *tracefs, const char *path, s64 timeout_ns)
{
	s64 deadline_ns = monotonic_ns() + timeout_ns;

	while (rmdir(path) < 0) {
		int ret = -errno;

		if (ret != -EBUSY || monotonic_ns() >= deadline_ns) {
			switch_off(tracefs, basename(path));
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

int instance_remove_stale(const char *tracefs)
{
	char *parent = xasprintf("%s/instances", tracefs);
	int parent_lock = lock_directory(parent, LOCK_EX);
	DIR *dir = parent_lock < 0 ? NULL : fdopendir(parent_lock);
	const struct dirent *entry;
	int removed = 0;

	while (dir && (entry = readdir(dir))) {
		char *path = xasprintf("%s/%s", parent, entry->d_name);
		int lock =
			is_our_name(entry->d_name) ? lock_directory(path, LOCK_EX | LOCK_NB) : -1;

		if (lock >= 0) {
			removed += remove_instance(tracefs, path, 0) == 0;
			close(lock);
		}
		free(path);
	}
	if (dir)
		closedir(dir);
	free(parent);
	return removed;
}

bool instance_has(const struct instance *instance, const char *file)
{
	return tracefs_file_exists(instance->handle, file);
}

bool instance_read(const struct instance *instance, const char *file, struct buf *out)
{
	return proc_read(out, "%s/%s", instance->path, file);
}

int instance_open_file(const struct instance *instance, const char *file, int flags,
		       struct error *err)
{
	char *path = xasprintf("%s/%s", instance->path, file);
	int fd = open(path, flags | O_CLOEXEC);

	if (fd < 0)
		fd = fail_on_file(instance, "open", file, err);
	free(path);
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
		return text_of("0");
	if (!strcmp(name, "enable")) /* 0*, if a trigger refers to the event */
		return text_take_until(&rest, '*');
	return shown;
}

static int write_file(const struct instance *instance, const char *file, const char *value)
{
	/* Lists are added to by writing, and emptied by truncating. */
	if (!*value)
		return tracefs_instance_file_clear(instance->handle, file);
	return tracefs_instance_file_write(instance->handle, file, value);
}

int instance_set(struct instance *instance, const char *file, const char *value, struct error *err)
{
	struct buf shown = { 0 };
	struct text old = TEXT_NONE;
	int ret = 0;

	if (instance->is_top_level) {
		if (!instance_read(instance, file, &shown))
			ret = fail_on_file(instance, "read", file, err);
		old = writable_form(file, buf_text(&shown));
	}
	if (!ret && !(old.ptr && text_is(old, value))) {
		if (write_file(instance, file, value) < 0)
			ret = fail_on_file(instance, "write to", file, err);
		else if (old.ptr)
			vec_push(&instance->saved,
				 (struct setting){ xstrdup(file), xmemdup(old.ptr, old.len) });
	}
	buf_release(&shown);
	return ret;
}

int instance_set_filter(struct instance *instance, const char *file, const char *filter,
			struct error *err)
{
	struct buf shown = { 0 };
	const char *reason;

	if (instance_set(instance, file, filter, err) == 0)
		return 0;
	/* The file now shows the filter and what is wrong with it, until it is cleared. */
	instance_read(instance, file, &shown);
	reason = strstr(buf_string(&shown), PARSE_ERROR);
	if (reason) {
		reason += strlen(PARSE_ERROR);
		error_describe(err, -EINVAL, "%.*s", (int)strcspn(reason, "\n"), reason);
	}
	write_file(instance, file, "0");
	buf_release(&shown);
	return error_code(err);
}

static int restore_settings(const struct instance *instance, struct error *err)
{
	int ret = 0;

	for (size_t i = instance->saved.count; i--;) {
		const struct setting *setting = &instance->saved.items[i];

		if (write_file(instance, setting->file, setting->value) < 0)
			ret = fail_on_file(instance, "restore", setting->file, err);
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
		ret = remove_instance(instance->tracefs, instance->path, REMOVAL_TIMEOUT_NS);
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

bool top_level_is_in_use(const char *tracefs)
{
	struct buf text = { 0 };
	bool in_use = (proc_read(&text, "%s/set_event", tracefs) && text.len) ||
		      (proc_read(&text, "%s/current_tracer", tracefs) &&
		       !text_is(buf_text(&text), "nop\n"));

	buf_release(&text);
	return in_use;
}

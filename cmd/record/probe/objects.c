// SPDX-License-Identifier: MIT
#include "record/probe/objects.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/read_file.h"
#include "record/process/launch.h"

static struct probed_object *add(struct probed_objects *objects, struct text path)
{
	struct probed_object *object;

	vec_for_each(known, &objects->list)
		if (text_is(path, (*known)->path))
			return *known;
	object = xnew(struct probed_object);
	object->path = xmemdup(path.ptr, path.len);
	object->name = basename(object->path);
	object->fd = -1;
	vec_push(&objects->list, object);
	return object;
}

/* In a line of /proc/PID/maps or of ldd's output, the path runs from the first slash. */
static void add_path_in(struct probed_objects *objects, struct text line)
{
	const char *slash = text_find(line, "/"), *address = text_find(line, " (0x");

	if (!slash || (address && address < slash))
		return;
	line = address ? text_before(line, address) : line;
	text_skip(&line, (size_t)(slash - line.ptr));
	add(objects, line);
}

static int list_mapped(struct probed_objects *objects, pid_t pid)
{
	char *link = xasprintf("/proc/%d/exe", pid), path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof(path));
	struct buf maps = { 0 };

	free(link);
	if (length <= 0 || !read_file(&maps, "/proc/%d/maps", pid)) {
		buf_release(&maps);
		return error_errno(objects->session->err, "cannot tell what process %d runs", pid);
	}
	add(objects, (struct text){ path, (size_t)length });
	for (struct text rest = buf_text(&maps); rest.len;) {
		struct text line = text_take_until(&rest, '\n');

		text_take_word(&line); /* the addresses */
		if (text_find(text_take_word(&line), "x"))
			add_path_in(objects, line);
	}
	buf_release(&maps);
	return 0;
}

/* Prints the command's path, then what the dynamic linker would load for it. */
static __attribute__((noreturn)) void run_ldd(struct session *session, int out_fd)
{
	char *found, *path;

	dup2(out_fd, STDOUT_FILENO);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	found = session_become_program(session) ? NULL : program_find(session->command[0]);
	path = found ? realpath(found, NULL) : NULL;
	if (path && dprintf(STDOUT_FILENO, "%s\n", path) > 0)
		execlp("ldd", "ldd", path, NULL);
	_exit(EXIT_FAILURE);
}

static int list_needed(struct probed_objects *objects)
{
	struct session *session = objects->session;
	struct buf output = { 0 };
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(session->err, "cannot run ldd");
	pid = fork();
	if (!pid)
		run_ldd(session, ends[1]);
	close(ends[1]);
	for (ssize_t got = 1; got > 0; output.len += (size_t)max(got, 0))
		got = TEMP_FAILURE_RETRY(read(ends[0], buf_reserve(&output, PATH_MAX), PATH_MAX));
	close(ends[0]);
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	for (struct text rest = buf_text(&output); rest.len;)
		add_path_in(objects, text_take_until(&rest, '\n'));
	buf_release(&output);
	if (objects->list.count)
		return 0;
	return error_set(session->err, -ENOENT, "cannot probe %s: there is no such program to run",
			 session->command[0]);
}

int probed_objects_list(struct probed_objects *objects)
{
	struct session *session = objects->session;
	int ret = session->attached ? list_mapped(objects, session->pid) : list_needed(objects);

	objects->helper.drop_privileges = session_become_user;
	objects->helper.context = session;
	objects->own_count = objects->list.count;
	return ret;
}

/* "libc" is libc.so.6, and not libcap.so.2. */
static bool is_called(const struct probed_object *object, const char *name)
{
	struct text rest = text_of(object->name);

	return text_take_prefix(&rest, name) && (!rest.len || strchr(".- ", *rest.ptr));
}

struct probed_object *probed_objects_find(struct probed_objects *objects, struct text name)
{
	char *string = xmemdup(name.ptr, name.len), *path = NULL;
	struct probed_object *found = NULL;

	for (size_t i = 0; i < objects->own_count && !found; i++)
		if (is_called(objects->list.items[i], string))
			found = objects->list.items[i];
	if (!found && strchr(string, '/'))
		path = (*string == '/' ? NULL : realpath(string, NULL)) ?: xstrdup(string);
	else if (!found)
		path = program_find(string);
	if (path)
		found = add(objects, text_of(path));
	free(path);
	free(string);
	return found;
}

static int open_and_read(struct probed_objects *objects, struct probed_object *object)
{
	pid_t pid = objects->session->attached ? objects->session->pid : 0;
	struct dso_file file = { .path = text_of(object->path), .pid = pid };
	char link[sizeof("/proc/-2147483648/exe")], *path;
	struct stat status;

	/* As after a rebuild or an upgrade. */
	if (pid && object == objects->list.items[0] && text_take_suffix(&file.path, " (deleted)")) {
		snprintf(link, sizeof(link), "/proc/%d/exe", pid);
		file.path = text_of(link);
		path = xstrdup(link);
	} else {
		path = pid ? xasprintf("/proc/%d/root/%s", pid, object->path) :
			     xstrdup(object->path);
	}
	object->fd = open(path, O_PATH | O_CLOEXEC);
	free(path);
	if (object->fd < 0 || fstat(object->fd, &status) < 0)
		return -errno;
	file.identity = dso_identity_from_stat(&status);
	return probe_points_load(&object->points, &objects->helper, &file);
}

int probed_object_read(struct probed_objects *objects, struct probed_object *object)
{
	if (!object->was_read)
		object->status = open_and_read(objects, object);
	object->was_read = true;
	return object->status;
}

void probed_objects_shrink(struct probed_objects *objects)
{
	symbol_helper_release(&objects->helper);
	objects->helper = (struct symbol_helper){ 0 };
	vec_for_each(object, &objects->list)
		probe_points_release(&(*object)->points);
}

void probed_objects_release(struct probed_objects *objects)
{
	probed_objects_shrink(objects);
	vec_for_each(object, &objects->list) {
		if ((*object)->fd >= 0)
			close((*object)->fd);
		free((*object)->path);
		free(*object);
	}
	vec_release(&objects->list);
}

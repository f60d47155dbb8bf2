// SPDX-License-Identifier: MIT
#include "record/process/launch.h"

#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "base/units.h"
#include "record/process/procfs.h"
#include "record/process/signals.h"

#define CHECK_INTERVAL_US 10000

/* What the child sends back if it does not get to run the command. */
struct failure {
	bool in_exec;
	struct error err;
};

/*
 * sudo strips what a desktop program needs, such as WAYLAND_DISPLAY and
 * LD_LIBRARY_PATH. The program runs as the user who had set those, so it gets
 * them back; what is still set, "sudo NAME=VALUE" included, is left alone.
 */
static void restore_environment(const struct user *user, const struct buf *before_sudo)
{
	struct text rest = buf_text(before_sudo);

	if (user->name) {
		setenv("USER", user->name, true);
		setenv("LOGNAME", user->name, true);
		setenv("HOME", user->home, true);
		unsetenv("MAIL");
	}
	while (rest.len) {
		struct text entry = text_take_until(&rest, '\0');
		char *name = xmemdup(entry.ptr, entry.len), *value = name;

		strsep(&value, "=");
		if (value)
			setenv(name, value,
			       !strcmp(name, "PATH") || !strcmp(name, "HOME") ||
				       !strcmp(name, "SHELL"));
		free(name);
	}
}

static void set_variable(const struct variable *variable)
{
	const char *old = getenv(variable->name);
	char *list = NULL;

	if (variable->list_if_unset)
		list = xasprintf("%s:%s", old && *old ? old : variable->list_if_unset,
				 variable->value);
	setenv(variable->name, list ?: variable->value, true);
	free(list);
}

static void add_preloads(const struct program *program)
{
	struct buf list = { 0 };

	if (!program->preloads.count)
		return;
	vec_for_each(library, &program->preloads)
		buf_printf(&list, "%s%s", list.len ? ":" : "", *library);
	if (getenv("LD_PRELOAD"))
		buf_printf(&list, ":%s", getenv("LD_PRELOAD"));
	setenv("LD_PRELOAD", buf_string(&list), true);

	/* AddressSanitizer would end the program for not coming first, but our hooks call on to it. */
	list.len = 0;
	buf_printf(&list, "verify_asan_link_order=0:%s", getenv("ASAN_OPTIONS") ?: "");
	setenv("ASAN_OPTIONS", buf_string(&list), true);
	buf_release(&list);
}

static bool is_sudo_caller(const struct user *user)
{
	const char *name = getenv("SUDO_USER");

	return user->name && name && !strcmp(name, user->name);
}

int program_become_user(const struct user *user, struct error *err)
{
	struct buf before_sudo = { 0 };

	if (is_sudo_caller(user) && !proc_sudo_environment(&before_sudo))
		before_sudo.len = 0;
	if (user_become(user, err) < 0)
		return error_code(err);
	if (user->is_other)
		restore_environment(user, &before_sudo);
	buf_release(&before_sudo);
	return 0;
}

static int prepare_child(const struct program *program, const struct user *user,
			 const struct ftrace *ftrace, struct error *err)
{
	signals_restore();
	/* Without the right to mount, only the library's own markers are recorded. */
	if (ftrace)
		ftrace_catch_markers(ftrace, user);
	if (program_become_user(user, err) < 0)
		return error_code(err);

	vec_for_each(variable, &program->variables)
		set_variable(variable);
	add_preloads(program);
	if (program->keep_off_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	return 0;
}

static bool is_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return false;
	errno = EACCES;
	return S_ISREG(status.st_mode) && !access(path, X_OK);
}

char *program_find(const char *name)
{
	struct text places = text_of(getenv("PATH") ?: _PATH_DEFPATH);

	if (strchr(name, '/'))
		return is_executable(name) ? xstrdup(name) : NULL;
	while (places.len) {
		struct text place = text_take_until(&places, ':');
		char *path =
			xasprintf("%.*s/%s", TEXT_ARGS(place.len ? place : text_of(".")), name);

		if (is_executable(path))
			return path;
		free(path);
	}
	errno = ENOENT;
	return NULL;
}

/* Returns only if it fails. */
static void execute(const struct program *program, char *const *command, const struct user *user,
		    struct error *err)
{
	const char *name = command[0];
	char *path = program_find(name);
	VEC(char *) argv = { 0 };

	/* A wrapper would start all the same, and its failure would look like the command's. */
	if (path || !program->wrapper.count) {
		vec_for_each(word, &program->wrapper)
			vec_push(&argv, *word);
		vec_push(&argv, command[0]);
		for (char *const *word = command + 1; *word; word++)
			vec_push(&argv, *word);
		vec_push(&argv, NULL);
		name = argv.items[0];
		execvp(name, argv.items);
	}
	error_describe_errno(err, "cannot run %s", name);
	if (err->code == -ENOENT && path)
		error_hint(err, "the file is there, but the interpreter that it names is not");
	else if (err->code == -ENOENT && !strchr(name, '/') && is_executable(name))
		error_hint(err, "for the one in this directory, write ./%s", name);
	else if (err->code == -EACCES && user->name)
		error_hint(err, "the command runs as %s, unless --user names another", user->name);
	vec_release(&argv);
	free(path);
}

int program_launch(struct program *program, char *const *command, const struct user *user,
		   struct ftrace *ftrace, struct error *err)
{
	struct failure failure = { 0 };
	int report[2];
	ssize_t count;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, report) < 0)
		return error_errno(err, "cannot run %s", command[0]);
	pid = fork();
	if (!pid) {
		/* Until the parent has shut its end down, or died. */
		close(report[0]);
		TEMP_FAILURE_RETRY(recv(report[1], &count, 1, 0));
		failure.in_exec = !prepare_child(program, user, ftrace, &failure.err);
		if (failure.in_exec)
			execute(program, command, user, &failure.err);
		write_all(report[1], &failure, sizeof(failure));
		_exit(EXIT_FAILURE);
	}
	if (pid < 0)
		error_describe_errno(err, "cannot run %s", command[0]);
	close(report[1]);
	if (pid > 0 && ftrace && ftrace_follow(ftrace, pid, err) < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		pid = -1;
	}
	if (pid > 0 && program->before_exec)
		program->before_exec(program->context, pid);
	shutdown(report[0], SHUT_WR);
	count = TEMP_FAILURE_RETRY(read(report[0], &failure, sizeof(failure)));
	close(report[0]);
	if (pid < 0)
		return error_code(err);
	if (count != sizeof(failure)) {
		program->pid = pid;
		return 0;
	}
	waitpid(pid, NULL, 0);
	program->not_executed = failure.in_exec;
	*err = failure.err;
	return error_code(err);
}

void program_check(struct program *program)
{
	if (program->pid && !program->ended)
		program->ended =
			waitpid(program->pid, &program->wait_status, WNOHANG) == program->pid;
}

void program_terminate(struct program *program, s64 timeout_ns)
{
	s64 deadline_ns = monotonic_ns() + timeout_ns;

	if (!program->ended)
		kill(program->pid, SIGTERM);
	while (program_check(program), !program->ended && monotonic_ns() < deadline_ns)
		usleep(CHECK_INTERVAL_US);
}

int program_status(const struct program *program)
{
	if (WIFSIGNALED(program->wait_status))
		return STATUS_SIGNALLED + WTERMSIG(program->wait_status);
	return WEXITSTATUS(program->wait_status);
}

void program_release(struct program *program)
{
	vec_for_each(word, &program->wrapper)
		free(*word);
	vec_for_each(library, &program->preloads)
		free(*library);
	vec_for_each(variable, &program->variables) {
		free(variable->name);
		free(variable->value);
	}
	vec_release(&program->wrapper);
	vec_release(&program->preloads);
	vec_release(&program->variables);
}

/* SPDX-License-Identifier: MIT */
/* The program that a recording launches. */
#ifndef RECORD_PROCESS_LAUNCH_H
#define RECORD_PROCESS_LAUNCH_H

#include "base/privileges.h"
#include "record/ftrace/ftrace.h"

/* Plus the signal's number: a shell's status for a program that was killed. */
#define STATUS_SIGNALLED 128

struct variable {
	char *name, *value;
	const char *list_if_unset; /* not owned; unless it is NULL, value is added to a list */
};

/* A zeroed one is ready to be filled in. It owns its strings. */
struct program {
	VEC(char *) wrapper; /* words that go before the command */
	VEC(struct variable) variables;
	VEC(char *) preloads;
	bool keep_off_stdout; /* the recording goes there */
	void (*before_exec)(void *context, pid_t pid); /* optional; called in the parent */
	void *context;

	pid_t pid; /* 0 until launched */
	bool not_executed; /* the launch failed in exec, and the error says why */
	bool ended;
	int wait_status;
};

/* The file that execvp() would run, to be freed; or NULL, with errno set. */
char *program_find(const char *name);

/* For good, in a child: takes the user's rights, and the variables that sudo removed. */
int program_become_user(const struct user *user, struct error *err);

/* Returns once the command has been executed. ftrace may be NULL. */
int program_launch(struct program *program, char *const *command, const struct user *user,
		   struct ftrace *ftrace, struct error *err);

/* Takes note if it has ended, without waiting. */
void program_check(struct program *program);

/* Sends SIGTERM unless it has ended, and waits no longer than timeout_ns. */
void program_terminate(struct program *program, s64 timeout_ns);

/* As a shell would give it. */
int program_status(const struct program *program);

void program_release(struct program *program);

#endif

/* SPDX-License-Identifier: MIT */
/* The people behind a command. Only the recorder keeps root's rights, and only for ftrace. */
#ifndef BASE_PRIVILEGES_H
#define BASE_PRIVILEGES_H

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct user {
	uid_t uid;
	gid_t gid;
	bool is_other; /* not who we are, so we are root; the rest is set only then */
	char *name, *home; /* NULL for a user with no account */
	VEC(gid_t) groups;
};

/* Whoever typed the command, also through sudo, doas or pkexec. */
void user_invoking(struct user *user);
int user_named(struct user *user, const char *name, struct error *err);
int user_of_process(struct user *user, pid_t pid, struct error *err);
void user_release(struct user *user);

/* For good: there is no way back. */
int user_become(const struct user *user, struct error *err);

/* Takes the user's rights, in place of ours, until user_leave(). */
int user_enter(const struct user *user, struct error *err);
void user_leave(const struct user *user);

/* Runs call in a child process that has become the user. Returns its result, 0 or -errno. */
int user_call(const struct user *user, int (*call)(void *context), void *context);

#endif

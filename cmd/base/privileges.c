// SPDX-License-Identifier: MIT
#include "base/privileges.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

static void load_groups(struct user *user)
{
	int count = 1;

	do {
		vec_reserve(&user->groups, (size_t)count);
	} while (getgrouplist(user->name, user->gid, user->groups.items, &count) < 0);
	user->groups.count = (size_t)count;
}

static void user_init(struct user *user, uid_t uid, gid_t gid)
{
	const struct passwd *account;

	*user = (struct user){ .uid = uid, .gid = gid, .is_other = !getuid() && uid };
	account = user->is_other ? getpwuid(uid) : NULL;
	if (!account)
		return;
	user->name = xstrdup(account->pw_name);
	user->home = xstrdup(account->pw_dir);
	load_groups(user);
}

static bool parse_id(const char *string, u32 *id)
{
	struct text text = text_of(string);
	u64 value;

	if (!string || !text_take_u64(&text, &value) || text.len || value >= UINT32_MAX)
		return false;
	*id = (u32)value;
	return true;
}

static const struct passwd *find_account(const char *name_or_id)
{
	uid_t uid;

	if (!name_or_id)
		return NULL;
	return parse_id(name_or_id, &uid) ? getpwuid(uid) : getpwnam(name_or_id);
}

void user_invoking(struct user *user)
{
	const struct passwd *account;
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (uid) {
		user_init(user, uid, gid);
	} else if (parse_id(getenv("SUDO_UID"), &uid)) {
		if (!parse_id(getenv("SUDO_GID"), &gid))
			gid = uid;
		user_init(user, uid, gid);
	} else {
		account = find_account(getenv("PKEXEC_UID") ?: getenv("DOAS_USER"));
		user_init(user, account ? account->pw_uid : 0, account ? account->pw_gid : gid);
	}
}

int user_named(struct user *user, const char *name, struct error *err)
{
	const struct passwd *account = find_account(name);

	if (!account)
		return error_set(err, -ENOENT, "there is no user \"%s\"", name);
	if (geteuid() && account->pw_uid != geteuid())
		return error_set(err, -EPERM, "only root can run a program as \"%s\"", name);
	user_init(user, account->pw_uid, account->pw_gid);
	return 0;
}

int user_of_process(struct user *user, pid_t pid, struct error *err)
{
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	if (stat(path, &status) < 0)
		return error_set(err, -ESRCH, "there is no process %d", pid);
	if (geteuid() && status.st_uid != geteuid()) {
		error_describe(err, -EPERM, "process %d belongs to another user", pid);
		return error_hint(err, "rerun with sudo");
	}
	user_init(user, status.st_uid, status.st_gid);
	return 0;
}

void user_release(struct user *user)
{
	free(user->name);
	free(user->home);
	vec_release(&user->groups);
}

int user_become(const struct user *user, struct error *err)
{
	if (user->is_other && (setgroups(user->groups.count, user->groups.items) < 0 ||
			       setgid(user->gid) < 0 || setuid(user->uid) < 0))
		return error_errno(err, "cannot become user %u", user->uid);
	return 0;
}

/* Not so once we have become the user. */
static bool must_switch(const struct user *user)
{
	return user->is_other && !getuid();
}

int user_enter(const struct user *user, struct error *err)
{
	if (must_switch(user) && (setgroups(user->groups.count, user->groups.items) < 0 ||
				  setegid(user->gid) < 0 || seteuid(user->uid) < 0)) {
		error_describe_errno(err, "cannot act as user %u", user->uid);
		user_leave(user);
		return error_code(err);
	}
	return 0;
}

/* Root needs no supplementary groups, so they are not put back. */
void user_leave(const struct user *user)
{
	if (must_switch(user) &&
	    (seteuid(0) < 0 || setegid(getgid()) < 0 || setgroups(0, NULL) < 0))
		abort();
}

int user_call(const struct user *user, int (*call)(void *context), void *context)
{
	struct error err;
	int status;
	pid_t pid = fork();

	if (pid < 0)
		return -errno;
	if (!pid)
		_exit(-(user_become(user, &err) ?: call(context)));
	while (waitpid(pid, &status, 0) < 0) {
		if (errno != EINTR)
			return -errno;
	}
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR;
}

// SPDX-License-Identifier: MIT
/*
 * regcomp() has no limits of its own. "a" with thirty "+" after it takes all memory, repeats of
 * what may be empty take exponential time, and deep groups overflow the stack. So each pattern is
 * first compiled by a child process, which may die of it.
 */
#include "report/filter/pattern.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define COMPILE_CPU_SECONDS 1

static bool is_too_complex(const char *pattern, int flags)
{
	/* A parent may have left SIGCHLD ignored, which would discard the child's status. */
	sighandler_t old_handler = signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	int status = 0;

	if (pid == 0) {
		struct rlimit cpu = { COMPILE_CPU_SECONDS, COMPILE_CPU_SECONDS };
		regex_t regex;

		/* A crash here is an answer: it needs no report and no core file. */
		signal(SIGSEGV, SIG_DFL);
		prctl(PR_SET_DUMPABLE, 0);
		setrlimit(RLIMIT_CPU, &cpu);
		_exit(regcomp(&regex, pattern, flags) == REG_ESPACE);
	}
	/* With no process to spare, the pattern goes untried: nearly all are harmless. */
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	signal(SIGCHLD, old_handler);
	return status != 0;
}

const char *pattern_compile(regex_t *regex, const char *pattern, bool is_extended)
{
	int flags = REG_ICASE | REG_NOSUB | (is_extended ? REG_EXTENDED : 0);

	if (is_too_complex(pattern, flags))
		return "a regular expression is too complex to compile";
	return regcomp(regex, pattern, flags) ? "a regular expression is malformed" : NULL;
}

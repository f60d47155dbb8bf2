// SPDX-License-Identifier: MIT
/* The macros in ordinary and awkward use, for test_library.py and test_markers.py. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include <tracemark.h>

#include "lib/core/emit.h"
#include "scenarios.h"

static void draw(void)
{
	TRACEMARK_FUNC();
	TRACEMARK_BLOCK("cull");
	TRACEMARK_BLOCKF("mesh %d of %s", 3, "trees");
}

static void basics(void)
{
	TRACEMARK_FRAME();
	draw();
	TRACEMARK_BEGIN("upload");
	TRACEMARK_BEGINF("part %u", 7u);
	TRACEMARK_END("part %u");
	TRACEMARK_END("upload");
	TRACEMARK_ASYNC_BEGIN("request", -2);
	TRACEMARK_ASYNC_END("request", -2);
	TRACEMARK_COUNTER("triangles", -5000000000);
	TRACEMARK_MESSAGE("Entering level %d", 2);
	TRACEMARK_FRAME();
}

static int returns_early(void)
{
	TRACEMARK_BLOCK("return");
	return 0;
}

static void scopes(void)
{
	TRACEMARK_BLOCK("outer");

	returns_early();
	for (int i = 0;; i++) {
		TRACEMARK_BLOCK("loop");

		if (i == 0)
			continue;
		break;
	}
	{
		TRACEMARK_BLOCK("goto");
		goto out;
	}
out:;
	/* clang-format off */
	TRACEMARK_BLOCK("first"); TRACEMARK_BLOCK("second");
	/* clang-format on */
}

static void forgotten_end(void)
{
	TRACEMARK_BEGIN("outer");
	TRACEMARK_BEGIN("forgotten");
	TRACEMARK_END("outer");
	TRACEMARK_BLOCK("after");
}

static void *exit_thread(void *unused)
{
	TRACEMARK_BLOCK("left");
	pthread_exit(unused);
}

/* The first block is whole. The second is left in the way that the argument says. */
static void leave(void)
{
	const char *how = scenario_arguments[0];
	static jmp_buf recovery;
	pthread_t thread;

	{
		TRACEMARK_BLOCK("left");
	}
	TRACEMARK_BLOCK("outer");
	if (strcmp(how, "pthread_exit") == 0) {
		check(pthread_create(&thread, NULL, exit_thread, NULL) == 0);
		pthread_join(thread, NULL);
	} else if (!setjmp(recovery)) {
		TRACEMARK_BLOCK("left");

		usleep(20000);
		TRACEMARK_MESSAGE("last words");
		if (strcmp(how, "longjmp") == 0)
			longjmp(recovery, 1);
		if (strcmp(how, "kill") == 0)
			raise(SIGKILL);
		exit(0);
	}
}

static void *end_request(void *unused)
{
	TRACEMARK_ASYNC_END("request", 2);
	return unused;
}

static void overlap(void)
{
	pthread_t thread;

	TRACEMARK_ASYNC_BEGIN("request", 1);
	TRACEMARK_ASYNC_BEGIN("request", 2);
	TRACEMARK_ASYNC_END("request", 1);
	check(pthread_create(&thread, NULL, end_request, NULL) == 0);
	pthread_join(thread, NULL);
}

/* Each argument is a name, and the text of a message. */
static void names(void)
{
	for (char **name = scenario_arguments; *name; name++) {
		struct tracemark_site site = { *name, "names", "a|b\n.c", 1 };
		struct tracemark_site formatted = { "formatted" };

		tracemark_leave(&site, tracemark_begin(&site));
		tracemark_async_begin(&site, 1);
		tracemark_async_end(&site, 1);
		tracemark_counter(&site, 5);
		tracemark_begin_text(&formatted, *name, strlen(*name));
		tracemark_end(&formatted);
		tracemark_message_text(&site, *name, strlen(*name));
	}
}

/* Prints what libc makes of the same format. A site's first marker goes another way than the rest. */
#define SAY(...)                                  \
	for (int again = 0; again < 3; again++) { \
		errno = ENOENT;                   \
		TRACEMARK_MESSAGE(__VA_ARGS__);   \
		printf(__VA_ARGS__);              \
		putchar('\n');                    \
	}

/* Its last byte is the last of its mapping. */
static const char *unterminated(const char *text)
{
	size_t page = (size_t)getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
	return memcpy(pages + page - strlen(text), text, strlen(text));
}

static void formats(void)
{
	const char *volatile missing = NULL;
	int count = 0;

	SAY("no arguments, 100%%");
	SAY("%d %i %u %x %X %o %c", INT_MIN, -1, UINT_MAX, -1, 0xabcu, 8, 'z');
	SAY("%hhd %hhu %hd %hu", (signed char)-3, (unsigned char)255, (short)-300,
	    (unsigned short)-1);
	SAY("%ld %lu %lld %llx %zu %zd %jd %td", LONG_MIN, ULONG_MAX, LLONG_MAX, ~0ULL, SIZE_MAX,
	    (ssize_t)-1, INTMAX_MIN, (ptrdiff_t)-5);
	SAY("[%5d] [%-5d] [%+05d] [% d] [%#x] [%.3d] [%99.98u]", 1, 2, 3, 4, 255, 6, 7);
	SAY("%f %.2f %e %g %10.3G %a %lf", 1.5, -2.345, 1e300, 0.0001, 1e-10, 1.0, 1e20);
	SAY("%s [%8s] [%-8s] %s [%s]", "text", "right", "left", missing, "");
	SAY("%.*s %.*s", 3, unterminated("abc"), -1, "whole");
	SAY("%p %p", (void *)0x1234, NULL);

	/* The recorder leaves these to the program. */
	SAY("%.3s", unterminated("xyz"));
	SAY("[%*d] [%200d]", 6, 1, 2);
	SAY("%Lf %ls %m", 2.5L, L"wide");
	SAY("%2$s %1$s", "second", "first");
	SAY("%d%d%d%d%d%d%d%d%d", 1, 2, 3, 4, 5, 6, 7, 8, 9);
	TRACEMARK_MESSAGE("four%n", &count);
	printf("four\n");
	check(count == 4);
}

static void repeats(void)
{
	for (int i = 0; i < 3; i++) {
		TRACEMARK_BLOCKF("100%%");
		TRACEMARK_BLOCKF("pass %d", i);
	}
}

/* Several chunks' worth, with texts of many lengths, between markers that no batch takes. */
static void varied_texts(void)
{
	char word[400];

	memset(word, 'x', sizeof(word));
	for (int i = 0; i < 2000; i++) {
		TRACEMARK_BLOCKF("job %d [%.*s] %ld", i, i / 5, word, -3L * i);
		if (i % 100 == 0)
			TRACEMARK_COUNTER("jobs", i);
	}
}

static void biggest_ext(void)
{
	static const struct tracemark_site site = { "name", "function", "file.c", 4 };
	uint64_t words[EXT_WORDS_MAX];
	char text[2 * TRACEMARK_TEXT_MAX];

	memset(words, 0xff, sizeof(words));
	memset(text, 'x', sizeof(text));
	check(tracemark_probe(TRACEMARK_EXT_CORE, &site, words, EXT_WORDS_MAX, text, sizeof(text)));
}

static void mute(void)
{
	int evaluated = 0;

	TRACEMARK_BLOCK("begun before");
	tracemark_set_enabled(false);
	{
		TRACEMARK_BLOCKF("muted %d", ++evaluated);

		tracemark_frame();
		check(!evaluated && !tracemark_is_enabled());
		tracemark_set_enabled(true);
	}
	TRACEMARK_BLOCK("unmuted");
	tracemark_set_enabled(false);
}

/* Prints whether markers are on. */
static void status(void)
{
	errno = EDOM;
	for (long i = scenario_arguments[0] ? atol(scenario_arguments[0]) : 1; i; i--)
		basics();
	check(errno == EDOM);
	puts(tracemark_is_enabled() ? "on" : "off");
}

static void durations(void)
{
	TRACEMARK_BLOCK("outer");

	for (int i = 0; i < 3; i++) {
		TRACEMARK_BLOCKF("step %d", i);

		if (i == 1) {
			TRACEMARK_BEGIN("inner");
			usleep(400000);
			TRACEMARK_END("inner");
		}
	}
}

static void nest(int depth)
{
	TRACEMARK_FUNC();

	if (depth > 1)
		nest(depth - 1);
	else
		usleep(1); /* or it may end in the clock tick in which it began */
}

static void deep(void)
{
	nest(300);
}

static void fork_and_exec(void)
{
	int status = -1;
	pid_t child;

	TRACEMARK_BLOCK("around fork");
	returns_early();
	child = fork();
	if (child == 0) {
		TRACEMARK_BLOCK("child");

		returns_early();
		return;
	}
	check(waitpid(child, &status, 0) == child && status == 0);
	TRACEMARK_BLOCK("around exec");
	execv(scenario_arguments[0], scenario_arguments);
	check(!"exec");
}

/* For each line of input, which is a count, marks that many blocks and says if it could. */
static void obey(void)
{
	const char *state = scenario_arguments[0] ?: "";
	char line[32];

	if (strcmp(state, "closed") == 0)
		closefrom(3);
	if ((strcmp(state, "forked") == 0 && fork()) || (strcmp(state, "bare") == 0 && _Fork())) {
		wait(NULL);
		return;
	}
	printf("%d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		for (long i = atol(line); i; i--) {
			TRACEMARK_BLOCK("asked");
		}
		puts(tracemark_enabled() ? "on" : "off");
	}
}

static void *nap_often(void *unused)
{
	pthread_setname_np(pthread_self(), "napper");
	for (int i = 0; i < 200; i++) {
		TRACEMARK_BLOCK("nap");
		usleep(300);
	}
	return unused;
}

/* The argument is how many seconds it lingers, for a recorder that looks in /proc. */
static void naps(void)
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, nap_often, NULL) == 0);
	nap_often(NULL);
	pthread_join(thread, NULL);
	if (scenario_arguments[0])
		sleep((unsigned int)atoi(scenario_arguments[0]));
}

__attribute__((constructor(101))) static void before_the_library(void)
{
	if (getenv("MARK_OUTSIDE_MAIN"))
		TRACEMARK_MESSAGE("constructor");
}

__attribute__((destructor(101))) static void after_the_library(void)
{
	if (getenv("MARK_OUTSIDE_MAIN"))
		TRACEMARK_MESSAGE("destructor");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(basics),	 SCENARIO(scopes),	 SCENARIO(forgotten_end),
		SCENARIO(leave),	 SCENARIO(overlap),	 SCENARIO(names),
		SCENARIO(formats),	 SCENARIO(biggest_ext),	 SCENARIO(mute),
		SCENARIO(status),	 SCENARIO(durations),	 SCENARIO(deep),
		SCENARIO(fork_and_exec), SCENARIO(obey),	 SCENARIO(naps),
		SCENARIO(repeats),	 SCENARIO(varied_texts), { 0 },
	};

	return run_scenario(scenarios, argv);
}

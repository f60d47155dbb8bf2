// SPDX-License-Identifier: MIT
/* What the recorder's tests record. The first argument picks one of the plays at the end. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tracemark.h>

#define STALL_US 600000

static const char *self;

static void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static void work(int count)
{
	for (int i = 0; i < count; i++) {
		TRACEMARK_BLOCK("work");
		usleep(100);
	}
}

static void play_work(const char *count)
{
	work(atoi(count));
}

static void play_flood(const char *count)
{
	for (int i = atoi(count); i > 0; i--) {
		TRACEMARK_BLOCKF("drop %d", i);
	}
}

/* Three processes, with 1, 2 and 4 blocks; the last of them is a new program. */
static void play_family(const char *unused)
{
	work(1);
	if (!fork()) {
		work(2);
		if (!fork())
			execlp(self, self, "work", "4", NULL);
		wait(NULL);
		_exit(0);
	}
	wait(NULL);
}

/* Leaves a child behind, which lives until its input ends. */
static void play_daemon(const char *unused)
{
	char byte;

	work(1);
	if (fork())
		return;
	close(STDERR_FILENO);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
}

/* As a program that knows nothing of tracemark would. */
static void play_foreign(const char *path)
{
	int marker = open(path, O_WRONLY);

	if (marker < 0 || dprintf(marker, "B|%d|foreign", getpid()) < 0 ||
	    dprintf(marker, "E|%d", getpid()) < 0) {
		perror(path);
		exit(1);
	}
}

static void *keep_watch(void *unused)
{
	pthread_setname_np(pthread_self(), "watchman");
	TRACEMARK_BLOCK("watch");
	pause();
	return unused;
}

/* Obeys a letter from standard input, if one is there. Returns it, or 0. */
static char take_order(void)
{
	char order = 0;

	if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 2) != 1)
		return 0;
	if (read(STDIN_FILENO, &order, 1) != 1)
		usleep(2000);
	if (order == 's') {
		TRACEMARK_BLOCK("load_level");
		usleep(STALL_US);
	} else if (order == 'p') {
		tracemark_snapshot();
	} else if (order == 'f') {
		play_flood("100000");
	} else if (order == 'k') {
		abort();
	}
	return order;
}

/* Frames of 2 ms, as "marks" or as "blocks", until told to quit. Says when each order is done. */
static void play_game(const char *kind)
{
	int marks = !strcmp(kind, "marks");
	pthread_t watchman;
	char order = 0;

	TRACEMARK_BLOCK("session");
	work(1);
	pthread_create(&watchman, NULL, keep_watch, NULL);
	say("ready");
	while (order != 'q') {
		if (marks)
			TRACEMARK_FRAME();
		else
			TRACEMARK_BEGIN("frame");
		order = take_order();
		if (!marks)
			TRACEMARK_END("frame");
		if (order)
			say("done");
	}
}

static const struct {
	const char *name;
	void (*play)(const char *argument);
} plays[] = {
	{ "work", play_work },	   { "flood", play_flood },	{ "family", play_family },
	{ "daemon", play_daemon }, { "foreign", play_foreign }, { "game", play_game },
};

int main(int argc, char **argv)
{
	self = argv[0];
	for (size_t i = 0; argc > 1 && i < sizeof(plays) / sizeof(plays[0]); i++) {
		if (!strcmp(argv[1], plays[i].name)) {
			plays[i].play(argc > 2 ? argv[2] : "");
			return 0;
		}
	}
	return 2;
}

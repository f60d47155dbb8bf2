// SPDX-License-Identifier: MIT
#include "record/process/signals.h"

#include <signal.h>
#include <sys/time.h>

#include "base/types.h"

/* After a stop signal, a write to a pipe that nobody reads fails within this time. */
#define STUCK_WRITE_SECONDS 5

static volatile sig_atomic_t stop_signal, stop_from_terminal, snapshot_asked;

static void on_stop(int number, siginfo_t *info, void *context)
{
	const struct itimerval ticks = { .it_value.tv_sec = STUCK_WRITE_SECONDS,
					 .it_interval.tv_sec = STUCK_WRITE_SECONDS };

	stop_from_terminal = info->si_code == SI_KERNEL && number != SIGHUP;
	stop_signal = number;
	setitimer(ITIMER_REAL, &ticks, NULL);
}

static void on_snapshot(int number, siginfo_t *info, void *context)
{
	snapshot_asked = true;
}

/* Ends a wait, or turns a fatal signal into an error from write(). */
static void on_other(int number, siginfo_t *info, void *context)
{
}

static struct {
	int number;
	void (*handler)(int number, siginfo_t *info, void *context);
	struct sigaction original;
} caught[] = {
	{ SIGINT, on_stop },   { SIGQUIT, on_stop },	 { SIGTERM, on_stop },
	{ SIGHUP, on_stop },   { SIGUSR1, on_snapshot }, { SIGUSR2, on_other },
	{ SIGCHLD, on_other }, { SIGPIPE, on_other },	 { SIGXFSZ, on_other },
	{ SIGALRM, on_other },
};

void signals_catch(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		int number = caught[i].number;
		struct sigaction action = {
			.sa_sigaction = caught[i].handler,
			.sa_flags = SA_SIGINFO | (number == SIGALRM ? 0 : SA_RESTART),
		};

		sigaction(number, NULL, &caught[i].original);
		/* Under nohup, a hang-up stays ignored. */
		if (number != SIGHUP || caught[i].original.sa_handler != SIG_IGN)
			sigaction(number, &action, NULL);
	}
}

void signals_allow_stop(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		if (caught[i].handler == on_stop)
			sigaction(caught[i].number, &caught[i].original, NULL);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

void signals_restore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaction(caught[i].number, &caught[i].original, NULL);
}

int signals_take_stop(bool *from_terminal)
{
	int number = __atomic_exchange_n(&stop_signal, 0, __ATOMIC_SEQ_CST);

	*from_terminal = stop_from_terminal;
	return number;
}

bool signals_take_snapshot(void)
{
	return __atomic_exchange_n(&snapshot_asked, 0, __ATOMIC_SEQ_CST);
}

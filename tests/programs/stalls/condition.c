// SPDX-License-Identifier: MIT
/* A condition that another thread signals when its work is done. */
#include "other.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static bool is_done;

static void work_and_signal(int ms)
{
	other_work(ms);
	pthread_mutex_lock(&mutex);
	is_done = true;
	pthread_mutex_unlock(&mutex);
	pthread_cond_signal(&finished);
}

static void prepare(void)
{
	open_pipes();
	start_thread(work_and_signal);
}

PLANTED void culprit(int ms)
{
	pthread_mutex_lock(&mutex);
	is_done = false;
	check(send_number(our_end, ms));
	while (!is_done)
		pthread_cond_wait(&finished, &mutex); /* stall */
	check(!pthread_mutex_unlock(&mutex));
}

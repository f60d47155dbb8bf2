// SPDX-License-Identifier: MIT
#include "query/batch.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"

/* Memory grows with their number, and one process inserts what they all produce. */
#define DEFAULT_JOBS_MAX 4

struct batch_worker {
	const char *path;
	pid_t pid; /* 0 if none runs */
	FILE *spool;
	struct batch_result *result; /* shared with the process */
};

static size_t job_count(const struct batch *batch)
{
	size_t jobs = batch->jobs;
	cpu_set_t cpus;

	if (!jobs && !sched_getaffinity(0, sizeof(cpus), &cpus))
		jobs = (size_t)min(CPU_COUNT(&cpus), DEFAULT_JOBS_MAX);
	return min(jobs ?: DEFAULT_JOBS_MAX, batch->count);
}

static void note_warnings(struct batch_result *result, const struct trace *trace)
{
	vec_for_each(note, &trace->notes)
		if (note->is_warning && !result->warning_count++)
			snprintf(result->first_warning, sizeof(result->first_warning), "%s",
				 trace_string(trace, note->text));
}

static void work(struct batch_worker *worker, const struct batch *batch,
		 struct batch_target *target)
{
	struct batch_result *result = worker->result;
	struct row_source source = { &batch->options, worker->path, .err = &result->err };
	int ret = row_source_open(&source);

	ret = ret < 0 ? ret : target->work(target, &source, worker->spool);
	if (ret >= 0 && (fflush(worker->spool) || ferror(worker->spool)))
		ret = error_errno(&result->err, "cannot write its rows to a temporary file");
	if (!ret)
		note_warnings(result, capture_trace(source.capture));
	result->digest = source.digest;
	result->status = ret;
	capture_close(source.capture);
}

static int worker_start(struct batch_worker *worker, const struct batch *batch,
			struct batch_target *target, struct error *err)
{
	int fd = scratch_open(err);
	pid_t pid;

	if (fd < 0)
		return fd;
	worker->spool = fdopen(fd, "w+");
	if (!worker->spool)
		alloc_failed();
	*worker->result = (struct batch_result){ 0 };
	pid = fork();
	if (pid < 0)
		return error_errno(err, "cannot start a process to read %s", worker->path);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		work(worker, batch, target);
		_exit(0);
	}
	worker->pid = pid;
	return 0;
}

static void worker_wait(struct batch_worker *worker)
{
	struct batch_result *result = worker->result;
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0)) < 0)
		result->status = error_errno(&result->err, "cannot wait for its reader");
	else if (WIFSIGNALED(status))
		result->status = error_set(&result->err, -EIO, "its reader was killed: %s",
					   strsignal(WTERMSIG(status)));
	else if (status)
		result->status = error_set(&result->err, -EIO, "its reader exited with status %d",
					   WEXITSTATUS(status));
	worker->pid = 0;
}

static void worker_stop(struct batch_worker *worker)
{
	if (worker->pid) {
		kill(worker->pid, SIGKILL);
		worker_wait(worker);
	}
	if (worker->spool)
		fclose(worker->spool);
	worker->spool = NULL;
}

static int worker_finish(struct batch_worker *worker, struct batch *batch,
			 struct batch_target *target, struct error *err)
{
	const struct batch_result *result = worker->result;
	int ret = 0;

	worker_wait(worker);
	batch->report(worker->path, result);
	batch->skipped += result->status < 0;
	if (!result->status && target->collect) {
		rewind(worker->spool);
		ret = target->collect(target, result->digest, worker->spool, err);
	}
	worker_stop(worker);
	return ret;
}

int batch_run(struct batch *batch, struct batch_target *target, struct error *err)
{
	size_t jobs = job_count(batch), size = jobs * sizeof(struct batch_result);
	struct batch_result *results =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct batch_worker *workers = xcalloc(jobs, sizeof(*workers));
	int ret = 0;

	if (results == MAP_FAILED)
		alloc_failed();
	signal(SIGCHLD, SIG_DFL); /* whoever ran us may ignore it, which loses exit statuses */
	for (size_t i = 0; i < batch->count + jobs && !ret; i++) {
		struct batch_worker *worker = &workers[i % jobs];

		if (worker->pid)
			ret = worker_finish(worker, batch, target, err);
		if (ret || i >= batch->count)
			continue;
		*worker = (struct batch_worker){ batch->paths[i], .result = &results[i % jobs] };
		ret = worker_start(worker, batch, target, err);
	}
	for (size_t i = 0; i < jobs; i++)
		worker_stop(&workers[i]);
	free(workers);
	munmap(results, size);
	if (!ret && batch->skipped == batch->count)
		return error_set(err, -EINVAL, "every input was skipped");
	return ret;
}

// SPDX-License-Identifier: MIT
#include "record/flight/snapshot_writer.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/output/file.h"

/* The child's own descriptors start here; the recorder's would keep the instance busy. */
#define TARGET_FD (STDERR_FILENO + 1)

struct save_outcome {
	struct flight_extent extent;
	struct error err;
};

static int save_to_path(const struct save_job *job, struct flight_extent *extent)
{
	struct recording_file file;
	struct export_options export = { .for_gpuvis = job->for_gpuvis };
	int ret = recording_file_open(&file, job->path, job->owner, export, job->flight_err);

	ret = ret < 0 ? ret : flight_save(job->flight, job->end_ns, file.output.file, extent);
	ret = ret < 0 ? ret : recording_file_commit(&file, &extent->bytes, job->flight_err);
	if (ret < 0)
		recording_file_blame(&file, job->flight_err);
	recording_file_close(&file);
	return ret;
}

static int save_to_target(const struct save_job *job, struct flight_extent *extent)
{
	struct output out = { .file = fdopen(TARGET_FD, "w"), .name = "the snapshot" };
	int ret;

	if (!out.file)
		return error_errno(job->flight_err, "cannot write the snapshot");
	ret = flight_save(job->flight, job->end_ns, out.file, extent);
	return ret < 0 ? ret : output_commit(&out, job->flight_err);
}

static int save(const struct save_job *job, struct flight_extent *extent)
{
	if (!job->path)
		dup2(job->fd, TARGET_FD);
	closefrom(job->path ? TARGET_FD : TARGET_FD + 1);
	if (user_become(job->owner, job->flight_err) < 0)
		return error_code(job->flight_err);
	return job->path ? save_to_path(job, extent) : save_to_target(job, extent);
}

int snapshot_writer_start(struct snapshot_writer *writer, const struct save_job *job,
			  struct error *err)
{
	struct save_outcome *outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = outcome == MAP_FAILED ? -1 : fork();

	if (pid < 0) {
		error_describe_errno(err, "cannot save a snapshot");
		if (outcome != MAP_FAILED)
			munmap(outcome, sizeof(*outcome));
		return error_code(err);
	}
	if (!pid) {
		if (save(job, &outcome->extent) >= 0)
			_exit(EXIT_SUCCESS);
		outcome->err = *job->flight_err;
		_exit(EXIT_FAILURE);
	}
	*writer = (struct snapshot_writer){ pid, outcome };
	return 0;
}

int snapshot_writer_collect(struct snapshot_writer *writer, bool wait, struct flight_extent *extent,
			    struct error *err)
{
	int status = 0, ret = 1;

	if (!TEMP_FAILURE_RETRY(waitpid(writer->pid, &status, wait ? 0 : WNOHANG)))
		return 0;
	*extent = writer->outcome->extent;
	if (WIFSIGNALED(status)) {
		ret = error_set(err, -EINTR, "saving a snapshot ended in %s",
				strsignal(WTERMSIG(status)));
	} else if (status) {
		*err = writer->outcome->err;
		ret = error_code(err);
	}
	munmap(writer->outcome, sizeof(*writer->outcome));
	*writer = (struct snapshot_writer){ 0 };
	return ret;
}

// SPDX-License-Identifier: MIT
#include "record/costs/pmu.h"

#include <glob.h>
#include <libgen.h>
#include <linux/perf_event.h>
#include <stdio.h>

#include "base/read_file.h"
#include "record/process/procfs.h"

#define DEVICES "/sys/bus/event_source/devices"

/* Of all PMUs, only those of a hybrid CPU's cores and Arm's say which CPUs they are for. */
#define CORE_PMUS DEVICES "/{*/cpus,cpu/type}"

static struct text cpuinfo_field(struct text cpuinfo, const char *key)
{
	while (cpuinfo.len) {
		struct text line = text_take_until(&cpuinfo, '\n');

		if (text_is(text_trim(text_take_until(&line, ':')), key))
			return text_trim(line);
	}
	return text_of("");
}

static void read_model(struct pmu *pmu, struct buf *file)
{
	struct text vendor, family, model;

	if (read_file(file, DEVICES "/%s/caps/pmu_name", pmu->name)) {
		model = text_trim(buf_text(file));
		snprintf(pmu->model, sizeof(pmu->model), "%.*s", TEXT_ARGS(model));
		return;
	}
	read_file(file, "/proc/cpuinfo");
	vendor = cpuinfo_field(buf_text(file), "vendor_id");
	family = cpuinfo_field(buf_text(file), "cpu family");
	model = cpuinfo_field(buf_text(file), "model");
	if (vendor.len)
		snprintf(pmu->model, sizeof(pmu->model), "%.*s-%.*s-%.*s", TEXT_ARGS(vendor),
			 TEXT_ARGS(family), TEXT_ARGS(model));
}

static void parse_cpus(struct text list, cpu_set_t *cpus)
{
	s32 first, last;

	while (proc_take_cpu_range(&list, &first, &last))
		for (s32 cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			CPU_SET(cpu, cpus);
}

static bool read_pmu(struct pmu *pmu, const char *name, struct buf *file)
{
	struct text text;
	u64 type;

	read_file(file, DEVICES "/%s/type", name);
	text = buf_text(file);
	if (!text_take_u64(&text, &type))
		return false;
	*pmu = (struct pmu){ .type = (u32)type, .core_type = (u32)type };
	snprintf(pmu->name, sizeof(pmu->name), "%s", name);
	if (read_file(file, DEVICES "/%s/cpus", name))
		parse_cpus(buf_text(file), &pmu->cpus);
	read_model(pmu, file);
	return true;
}

u32 pmus_find(struct pmu pmus[TRACEMARK_CORE_KINDS_MAX])
{
	struct buf file = { 0 };
	glob_t found = { 0 };
	u32 count = 0;

	pmus[0] = (struct pmu){ .type = PERF_TYPE_RAW };
	glob(CORE_PMUS, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && count < TRACEMARK_CORE_KINDS_MAX; i++) {
		const char *name = basename(dirname(found.gl_pathv[i]));

		if (!count || strcmp(name, pmus[count - 1].name) != 0)
			count += read_pmu(&pmus[count], name, &file);
	}
	if (count == 1)
		pmus[0].core_type = 0;
	globfree(&found);
	buf_release(&file);
	return count ?: 1;
}

bool pmu_listed_event(const struct pmu *pmu, const char *name, u64 *config)
{
	struct buf file = { 0 };
	struct text text;
	bool listed;

	read_file(&file, DEVICES "/%s/events/%s", pmu->name, name);
	text = text_trim(buf_text(&file));
	listed = text_take_prefix(&text, "event=") && text_take_number(&text, config) && !text.len;
	buf_release(&file);
	return listed;
}

bool pmu_move_to(const struct pmu *pmu)
{
	return !pmu->core_type || !sched_setaffinity(0, sizeof(pmu->cpus), &pmu->cpus);
}

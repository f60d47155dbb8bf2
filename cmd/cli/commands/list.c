// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <tracefs.h>

#include "base/escape.h"
#include "cli/command.h"
#include "record/ftrace/instance.h"
#include "record/ftrace/mount.h"
#include "record/process/launch.h"
#include "symbols/probe_points.h"

enum listed_kind { LIST_EVENT, LIST_TRACER, LIST_FUNCTION, LIST_USDT, LIST_KIND_COUNT };

static bool wanted[LIST_KIND_COUNT];

struct listing {
	const char *pattern; /* or NULL */
	bool shows_kind;
	size_t count;
	struct buf name, line;
};

/* Prints listing->name if it matches. detail may be empty. */
static void offer(struct listing *listing, enum listed_kind kind, const char *detail)
{
	static const char *const words[] = { "event", "tracer", "function", "usdt" };
	const char *name = buf_string(&listing->name), *pattern = listing->pattern;

	if (wanted[kind] && (!pattern || strcasestr(name, pattern) || !fnmatch(pattern, name, 0) ||
			     (strchr(name, ':') && !fnmatch(pattern, strrchr(name, ':') + 1, 0)))) {
		listing->line.len = 0;
		if (listing->shows_kind)
			buf_printf(&listing->line, "%-9s ", words[kind]);
		if (*detail)
			buf_printf(&listing->name, "  %s", detail);
		escape_terminal(&listing->line, buf_text(&listing->name));
		puts(buf_string(&listing->line));
		listing->count++;
	}
	listing->name.len = 0;
}

static int text_order(const void *a, const void *b)
{
	return text_compare(*(const struct text *)a, *(const struct text *)b);
}

/* A function's line may go on with its module, in brackets. */
static int list_words(struct listing *listing, enum listed_kind kind, const char *file,
		      struct error *err)
{
	VEC(struct text) names = { 0 };
	struct buf contents = { 0 };
	struct text rest, word;
	int ret = 0;

	if (wanted[kind] && !top_level_read(file, &contents)) {
		ret = error_errno(err, "cannot read %s/%s", tracefs_tracing_dir(), file);
		error_hint(err,
			   ret == -ENOENT ? "this kernel was built without them" : HINT_NO_ACCESS);
	}
	for (rest = buf_text(&contents); (word = text_take_word(&rest)).len;)
		if (*word.ptr != '[')
			vec_push(&names, word);
	vec_sort(&names, text_order);
	vec_for_each(name, &names) {
		if (name > names.items && text_equal(name[-1], *name))
			continue;
		buf_put_text(&listing->name, *name);
		offer(listing, kind, "");
	}
	vec_release(&names);
	buf_release(&contents);
	return ret;
}

static int list_kernel(struct listing *listing, struct error *err)
{
	bool mounted;
	int ret = mount_reach_tracefs(&mounted, err);

	ret = ret ?: list_words(listing, LIST_EVENT, "available_events", err);
	ret = ret ?: list_words(listing, LIST_TRACER, "available_tracers", err);
	return ret ?: list_words(listing, LIST_FUNCTION, "available_filter_functions", err);
}

static int become_invoking_user(void *context)
{
	struct user user;

	user_invoking(&user);
	return user_become(&user, context);
}

static int read_points(const char *path, struct probe_points *points, struct error *err)
{
	struct symbol_helper helper = { become_invoking_user, err };
	struct dso_file file = { .path = text_of(path) };
	struct stat status;
	int ret;

	if (stat(path, &status) < 0)
		return error_errno(err, "cannot read %s", path);
	file.identity = dso_identity_from_stat(&status);
	ret = probe_points_load(points, &helper, &file);
	symbol_helper_release(&helper);
	return ret ? error_set(err, ret, "cannot read %s: %s", path, probe_points_strerror(ret)) :
		     0;
}

/* Each name once, as --probe takes it. */
static void offer_points(struct listing *listing, const struct probe_points *points, bool is_usdt)
{
	const char *last = NULL;

	vec_for_each(point, &points->list) {
		if (point->kind != (is_usdt ? POINT_USDT : POINT_FUNCTION) ||
		    (last && !strcmp(last, point->name)))
			continue;
		last = point->name;
		buf_printf(&listing->name, "%s%s", is_usdt ? "usdt:" : "", point->name);
		offer(listing, is_usdt ? LIST_USDT : LIST_FUNCTION, is_usdt ? point->detail : "");
	}
}

static int list_binary(struct listing *listing, const char *binary, struct error *err)
{
	char *found = strchr(binary, '/') ? NULL : program_find(binary);
	struct probe_points points = { 0 };
	int ret = read_points(found ?: binary, &points, err);

	offer_points(listing, &points, false);
	offer_points(listing, &points, true);
	probe_points_release(&points);
	free(found);
	return ret;
}

/* What no option asked for, the operands decide. */
static int choose_kinds(struct listing *listing, const char *binary)
{
	int chosen = 0;

	if (binary && (wanted[LIST_EVENT] || wanted[LIST_TRACER]))
		return cli_misuse("events and tracers are the kernel's, and not in %s", binary);
	if (!binary && wanted[LIST_USDT])
		return cli_misuse("--usdt needs a program or a library, as in ./game");
	for (int kind = 0; kind < LIST_KIND_COUNT; kind++)
		chosen += wanted[kind];
	listing->shows_kind = chosen != 1;
	if (!chosen) {
		wanted[LIST_EVENT] = wanted[LIST_TRACER] = !binary;
		wanted[LIST_FUNCTION] = wanted[LIST_USDT] = binary;
	}
	return EXIT_DONE;
}

static int fail_empty(const char *binary, const char *pattern)
{
	struct error err = { 0 };

	if (pattern)
		error_describe(&err, -ENOENT, "nothing in %s matches \"%s\"",
			       binary ?: "the kernel", pattern);
	else
		error_describe(&err, -ENOENT, "%s has none", binary ?: "the kernel");
	if (!binary)
		error_hint(&err, "for a program, give its path, as in ./game");
	else if (wanted[LIST_FUNCTION])
		error_hint(&err, "a stripped file names only what it exports, "
				 "unless its debug symbols are installed");
	return cli_fail(&err);
}

static int run(int argc, char **argv)
{
	bool has_binary = argc > 1 || (argc && strchr(argv[0], '/'));
	const char *binary = has_binary ? argv[0] : NULL;
	struct listing listing = { .pattern = argv[has_binary] };
	struct error err = { 0 };
	int ret;

	if (argc > 2)
		return cli_misuse("unexpected \"%s\"", argv[2]);
	if (choose_kinds(&listing, binary))
		return EXIT_MISUSE;
	ret = binary ? list_binary(&listing, binary, &err) : list_kernel(&listing, &err);
	buf_release(&listing.name);
	buf_release(&listing.line);
	if (ret < 0)
		return cli_fail(&err);
	return listing.count ? EXIT_DONE : fail_empty(binary, listing.pattern);
}

static const struct command list_command = {
	.name = "list",
	.order = 75,
	.summary = "list the kernel's events and tracers, or what a binary has to probe",
	.operands = "[BINARY] [PATTERN]",
	.description =
		"Lists the kernel's events, as \"record -e\" takes them, and its tracers. With "
		"BINARY, a program or a library, it lists its functions and USDT probes, as "
		"\"record --probe\" takes them. A lone operand is BINARY if it has a slash.\n"
		"PATTERN is a part of a name, or has shell wildcards. The exit status is 1 if "
		"nothing matches.",
	.example = "sudo tracemark list sched\n"
		   "sudo tracemark list -t\n"
		   "tracemark list ./game 'draw_*'\n"
		   "tracemark list --usdt /usr/bin/python3",
	.options =
		(const struct cli_option[]){
			{ "events", 'e', OPTION_FLAG, &wanted[LIST_EVENT], NULL,
			  "the kernel's events" },
			{ "tracers", 't', OPTION_FLAG, &wanted[LIST_TRACER], NULL,
			  "the kernel's tracers" },
			{ "functions", 'f', OPTION_FLAG, &wanted[LIST_FUNCTION], NULL,
			  "the functions of BINARY, or else those that the kernel can trace" },
			{ "usdt", 'u', OPTION_FLAG, &wanted[LIST_USDT], NULL,
			  "the USDT probes of BINARY, with their arguments" },
			{ 0 },
		},
	.run = run,
};
REGISTER(commands, list_command);

// SPDX-License-Identifier: MIT
#include "cli/trace_cmd.h"

static const struct {
	const char *commands, *answer;
} command_answers[] = {
	{ "show|stream",
	  "\"tracemark record --live\" shows blocks as they come, and \"tracemark report --view events\" prints a recording" },
	{ "extract",
	  "\"tracemark snapshot\" saves what \"tracemark start\" has kept; for ftrace's own buffer, copy its file \"trace\" and give that to \"tracemark report\"" },
	{ "set|restart", "\"tracemark start\" takes the settings, and begins at once" },
	{ "reset|clear",
	  "\"tracemark stop\" ends a background recorder; every recording puts ftrace back by itself" },
	{ "stat",
	  "\"tracemark doctor\" checks ftrace, and \"tracemark info\" describes a capture" },
	{ "profile",
	  "\"tracemark record\", then \"tracemark report --view threads\" or \"tracemark explain\"" },
	{ "hist",
	  "\"tracemark report --view functions\", or \"--view tree\" for function_graph's calls" },
	{ "mem",
	  "\"tracemark record --allocs\" follows a program's heap; nothing sums up the kernel's" },
	{ "split", "\"tracemark convert\" with \"--since\", \"--until\" or \"--pid\"" },
	{ "dump", "\"tracemark info\"" },
	{ "check-events",
	  "\"tracemark report --view events\" prints the fields of any event whose format it cannot use" },
	{ "restore", "\"tracemark report\" opens the file of a recorder that was killed as it is" },
	{ "listen|agent|setup-guest",
	  "\"ssh HOST sudo tracemark record -o -\" records another machine or a guest" },
	{ "options", "there are no plugins; \"tracemark report --help\" lists the views" },
	{ "stack",
	  "nothing measures the depth of the kernel's stack; \"tracemark record -T\" records stacks" },
};

static const struct {
	const char *commands, *options, *answer;
} option_answers[] = {
	{ "record|start", "-a", "not needed: the format of every recorded event is saved" },
	{ "record|start", "-B",
	  "not needed: each recording has an instance of its own, unless it has \"--top-level\"" },
	{ "record|start", "-d|-D",
	  "not needed: no function is traced without \"-p function\" or \"-p function_graph\"" },
	{ "record|start", "-O",
	  "tracemark sets ftrace's options itself; \"-T\" is \"stacktrace\", and \"-c\" is \"event-fork\" and \"function-fork\"" },
	{ "record|start", "-k",
	  "ftrace is always put back; \"tracemark start\" keeps recording in the background" },
	{ "record|start", "-m",
	  "\"--flight T\" with \"--flight-memory MIB\" keeps only the newest events" },
	{ "record|start", "-i",
	  "an unknown event is always an error; a wildcard takes whichever events the kernel has" },
	{ "record|start", "-q|--quiet|--stderr|--verbose",
	  "messages go to standard error, and have no levels" },
	{ "record|start", "-r", "run \"chrt -R -f PRIORITY tracemark record\"" },
	{ "record|start", "-s|--poll",
	  "the buffers are emptied every 20 ms; if events are lost, enlarge them with \"-b\"" },
	{ "record|start", "-N|-V|-A|-t|--proxy|--tsync-interval",
	  "\"ssh HOST sudo tracemark record -o -\" records another machine or a guest" },
	{ "record|start", "--profile|-S|-G|-H|--by-comm",
	  "record as usual, then run \"tracemark report --view threads\" or \"tracemark explain\"" },
	{ "record|start", "--func-stack",
	  "\"-p function\" records each call's caller, and \"-T\" the whole stack at each event" },
	{ "record|start", "--module", "\"-l ':mod:MODULE'\"" },
	{ "record|start", "--no-filter",
	  "not needed for events, which include the recorder's own; its kernel functions are left out" },
	{ "record|start", "--proc-map",
	  "not needed: stacks are stored with their functions, files and lines" },
	{ "record|start", "--cmdlines-size", "not needed: every thread's name is recorded" },
	{ "record|start", "--date", "\"-C tai\" stamps events with the time of day, in TAI" },
	{ "record|start", "--tsc2nsec", "not needed: times are always nanoseconds" },
	{ "record|start", "--temp",
	  "a recording goes straight to its file; \"TMPDIR\" says where others go" },
	{ "record|start", "--file-version|--compression",
	  "a .tmk file is compressed; \"-o FILE.dat\" writes version 6, which is not" },
	{ "record|start", "--fork",
	  "not needed: \"tracemark start\" returns once the command runs" },

	{ "report", "-t", "not needed: \"--view events\" prints nanoseconds" },
	{ "report", "-l", "not needed: \"--view events\" prints each event's flags" },
	{ "report", "-R|-r|-N|-n|-L|-O",
	  "there are no plugins: \"--view events\" prints an event as the kernel does" },
	{ "report", "-v", "negate the expression, as in \"-F 'sched_switch: !(prev_pid == 0)'\"" },
	{ "report", "-I", "\"-F '!(common_flags & 8)'\"" },
	{ "report", "-S", "\"-F '!(common_flags & 16)'\"" },
	{ "report", "-T", "not needed: a note names any field of \"-F\" that no event has" },
	{ "report", "-w",
	  "\"--view frames --frame-wakeups THREAD\" has the latency of each of that thread's wake-ups" },
	{ "report", "--profile|-G|--by-comm",
	  "\"--view threads\", \"--view functions\" or \"tracemark explain\"" },
	{ "report", "-H",
	  "\"--frame-between EVENT\" times the stretches between an event's occurrences" },
	{ "report", "-E|--events|--stat|--uname|--cpus|--first-event|--last-event",
	  "\"tracemark info\" has the kernel, the times, the CPUs, the events and the losses" },
	{ "report", "-e|-f|-P|--check-events|--version",
	  "tracemark does not print a file's tables and headers; \"trace-cmd dump\" does" },
	{ "report", "--ts-offset", "\"--offset T\"" },
	{ "report", "--ts-diff|--align-ts|--ts2secs",
	  "\"--view events --format csv\" has \"time_ns\" to compute with" },
	{ "report", "--ts-check", "not needed: events are always put in the order of their times" },
	{ "report", "--nodate|--raw-ts",
	  "a file's corrections are always applied; \"--offset T\" shifts its times" },
	{ "report", "-q|-V|--verbose", "warnings go to standard error, and have no levels" },

	{ "convert", "-i", "name the input without an option" },
	{ "convert", "--file-version|--compression",
	  "a .tmk file is compressed; \"-o FILE.dat\" writes version 6, which is not" },

	{ "stop", "-B|-a|-t", "\"--name NAME\" chooses among background recorders" },

	{ "snapshot", "-s|-r|-f",
	  "not needed: \"tracemark snapshot\" writes a file, and recording goes on" },
	{ "snapshot", "-B", "\"--name NAME\" chooses among background recorders" },
	{ "snapshot", "-c", "\"tracemark report --cpu N\" on the saved file" },
};

const char *trace_cmd_command_answer(const char *command)
{
	for (size_t i = 0; i < ARRAY_SIZE(command_answers); i++)
		if (text_is_one_of(text_of(command), command_answers[i].commands))
			return command_answers[i].answer;
	return NULL;
}

const char *trace_cmd_option_answer(const char *command, struct text option)
{
	for (size_t i = 0; i < ARRAY_SIZE(option_answers); i++)
		if (text_is_one_of(text_of(command), option_answers[i].commands) &&
		    text_is_one_of(option, option_answers[i].options))
			return option_answers[i].answer;
	return NULL;
}

// SPDX-License-Identifier: MIT
/* What explain says of the page's frames, and which frames each of its groups holds. */
#include "html/parts.h"

#define VERDICTS_MAX 50
#define GROUPS_MAX 50
#define MEMBERS_MAX 32768

static bool is_listed(const struct explanation *explanation, const struct frame_group *group)
{
	vec_for_each(listed, &explanation->groups)
		if (*listed == group)
			return true;
	return false;
}

/* A copy with only the largest groups and their culprits. It owns nothing but that list. */
static struct explanation with_largest_groups(const struct explanation *all)
{
	struct explanation part = *all;

	memset(&part.groups, 0, sizeof(part.groups));
	for (size_t i = 0; i < all->groups.count; i++) {
		struct frame_group *group = all->groups.items[i];
		bool is_wanted = i < GROUPS_MAX;

		for (size_t j = 0; j < GROUPS_MAX && !is_wanted; j++)
			is_wanted = all->groups.items[j]->held_up_by == group;
		if (is_wanted)
			vec_push(&part.groups, group);
		else
			part.ungrouped_count += group->frame_count;
	}
	return part;
}

/* Those of a group; for NULL, the slow frames that are in none of the explanation's. */
static void write_members(const struct explanation *explanation, const struct frame_group *group,
			  struct buf *out)
{
	json_open(out, '[');
	vec_for_each(member, &explanation->slow_members)
		if (group ? member->group == group : !is_listed(explanation, member->group))
			json_integer(out, (s64)member->index);
	json_close(out, ']');
}

static void write_slow_frames(const struct explanation *explanation, struct buf *out)
{
	json_open(out, '{');
	json_integer_if(json_key(out, "far_ns"), explanation->far_outlier_count,
			explanation->far_ns);
	json_integer(json_key(out, "loop_count"), (s64)explanation->loop_count);
	json_open(json_key(out, "by_group"), '[');
	vec_for_each(group, &explanation->groups)
		write_members(explanation, *group, out);
	json_close(out, ']');
	write_members(explanation, NULL, json_key(out, "ungrouped"));
	json_close(out, '}');
}

int page_add_verdicts(struct html_page *page)
{
	struct explain_options options = { .model = page->report->model,
					   .frame = -1,
					   .top = VERDICTS_MAX,
					   .shown = &page->report->selection,
					   .over_ns = page->options->over_ns,
					   .over_percentile = page->options->over_percentile,
					   .wants_groups = true,
					   .members_max = MEMBERS_MAX };
	int ret = explain(page->report->capture, &options, &page->explanation, page->err);
	struct explanation shown;
	struct printed printed;

	if (ret < 0)
		return ret;
	shown = with_largest_groups(&page->explanation);
	printed_open(&printed);
	explanation_print_json(&shown, printed.file);
	printed_close(&printed, json_key(&page->data, "explanation"));
	write_slow_frames(&shown, json_key(&page->data, "slow_frames"));
	json_string(json_key(&page->data, "frame_noun"), shown.noun);
	vec_release(&shown.groups);
	return 0;
}

#include "session/diff_report.h"

#include "session/accounts.h"
#include "session/report.h"

enum { DIFF_REPORT_SCHEMA = 1 };

static void add_changes(cJSON *report, const char *key, const change_vec *changes)
{
	cJSON *list = json_add_array(report, key);
	vec_each (change, changes) {
		cJSON *item = json_append_object(list);
		json_add_text(item, "name", change->name);
		json_add_number(item, "base", change->base);
		json_add_number(item, "new", change->new);
		json_add_bool(item, "significant", change_is_significant(change));
		json_add_number(item, "noise", change->noise);
	}
}

static void add_side(cJSON *report, const char *key, const struct diff *diff, enum side side)
{
	cJSON *item = json_add_object(report, key);
	json_add_text(item, "path", diff->paths[side]);
	json_add_count(item, "samples", accounts_samples_written(&diff->sides[side]));
}

static void add_optional_share(cJSON *object, const char *key, bool is_known, double share)
{
	if (is_known)
		json_add_number(object, key, share);
	else
		json_add_text(object, key, NULL);
}

bool diff_report_write(const struct session *session, const struct diff *diff, const struct error *failure,
		       struct error *err)
{
	cJSON *report = json_create_object();
	json_add_count(report, "schema", DIFF_REPORT_SCHEMA);
	add_side(report, "base", diff, SIDE_BASE);
	add_side(report, "new", diff, SIDE_NEW);
	cJSON *overlap = json_add_object(report, "overlap");
	add_optional_share(overlap, "functions", diff->is_compared, diff->comparison.function_overlap);
	add_optional_share(overlap, "calls", diff->comparison.has_calls, diff->comparison.call_overlap);
	add_changes(report, "changes", &diff->comparison.self);
	add_changes(report, "total_changes", &diff->comparison.total);
	return report_finish(report, session, failure, err);
}

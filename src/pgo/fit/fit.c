#include "pgo/fit/fit.h"

#include "pgo/fit/matching.h"

enum { MAX_LOST_CALLS = 50 };

const char *loss_reason_name(enum loss_reason reason)
{
	static const char *const names[] = {[LOSS_MOVED] = "moved",
					    [LOSS_RENAMED] = "renamed",
					    [LOSS_IN_DOUBT] = "in doubt",
					    [LOSS_LINE_GONE] = "line not found",
					    [LOSS_CALL_GONE] = "call not found",
					    [LOSS_CALLEE_GONE] = "callee not found",
					    [LOSS_FUNCTION_GONE] = "function not found"};
	return names[reason];
}

static bool is_renamed(const struct comparison *c, uint32_t name)
{
	return comparison_new_name(c, name) != name;
}

static enum loss_reason judge_call(const struct comparison *c, uint32_t function, struct site call,
				   const struct aligned_line *line)
{
	enum call_match match = comparison_find_call(c, function, call);
	if ((match == CALL_MAY_BE_MERGED || match == CALL_MAY_BE_DEFERRED) && line->shift)
		match = CALL_ABSENT;
	/* If another call to the same callee has taken the line, the compiler uses the weight for that. */
	if (match && (!aligned_line_moves(line) || match == CALL_DIRECT))
		return is_renamed(c, call.value) ? LOSS_RENAMED : LOSS_NONE;
	call.offset += line->shift;
	if (comparison_find_call(c, function, call))
		return aligned_line_moves(line) ? LOSS_MOVED : LOSS_IN_DOUBT;
	struct site anywhere = {ANY_OFFSET, SITE_CALL, comparison_new_name(c, call.value)};
	if (call_table_has(c->build, function, anywhere))
		return LOSS_IN_DOUBT;
	if (call_table_find(c->build, anywhere.value) == NO_ID)
		return LOSS_CALLEE_GONE;
	return line->is_sure ? LOSS_CALL_GONE : LOSS_IN_DOUBT;
}

static bool stays(const struct aligned_line *line)
{
	return line->has_code && !line->shift;
}

static enum loss_reason judge_unmoved_line(const struct alignment *alignment, const struct aligned_line *line)
{
	if (line->has_code)
		return line->is_recognized || alignment_is_good(alignment) ? LOSS_NONE : LOSS_IN_DOUBT;
	/* Compilers apply a count before they optimize its line away, so one gap among lines that stayed is no loss. */
	bool is_gap = (line == alignment->lines.items || stays(line - 1)) &&
		      (line == vec_last(&alignment->lines) || stays(line + 1));
	return is_gap && alignment_is_good(alignment) ? LOSS_NONE : LOSS_LINE_GONE;
}

static enum loss_reason judge(const struct matching *matching, const struct function_site *step)
{
	const struct comparison *c = &matching->comparison;
	uint32_t function = matching->counterparts[step->function];
	if (function == NO_ID)
		return LOSS_FUNCTION_GONE;
	if (is_renamed(c, c->old->functions.items[step->function].name))
		return LOSS_RENAMED;
	const struct aligned_line *line = alignment_line(&matching->alignments[step->function], step->site.offset);
	if (step->site.kind == SITE_CALL)
		return judge_call(c, function, step->site, line);
	if (!line->shift)
		return judge_unmoved_line(&matching->alignments[step->function], line);
	return aligned_line_moves(line) ? LOSS_MOVED : LOSS_IN_DOUBT;
}

static char *shown_name(const struct call_table *table, uint32_t name)
{
	return xstrdup(interned_text(table->names, table->functions.items[call_table_find(table, name)].shown_name));
}

static void add_loss(struct fit *fit, struct intern_table *keys, const struct call_table *old,
		     const struct function_site *step, struct lost_call loss)
{
	uint32_t caller = old->functions.items[step->function].name;
	uint32_t callee = step->site.kind == SITE_CALL ? step->site.value : NO_ID;
	const uint32_t key[] = {caller, callee, (uint32_t)step->site.offset, loss.reason};
	uint32_t index = intern(keys, key, sizeof key);
	if (index < fit->lost.count) {
		fit->lost.items[index].share += loss.share;
		return;
	}
	loss.caller = shown_name(old, caller);
	loss.callee = callee == NO_ID ? NULL : shown_name(old, callee);
	loss.offset = step->site.offset;
	vec_push(&fit->lost, loss);
}

static int compare_losses(const void *a, const void *b)
{
	const struct lost_call *left = a, *right = b;
	if (left->share != right->share)
		return COMPARE(right->share, left->share);
	int order = strcmp(left->caller, right->caller);
	if (order || left->offset != right->offset)
		return order ? order : COMPARE(left->offset, right->offset);
	return strcmp(left->callee ? left->callee : "", right->callee ? right->callee : "");
}

static void keep_losses(struct fit *fit, size_t count)
{
	for (; fit->lost.count > count; fit->lost.count--) {
		free(vec_last(&fit->lost)->caller);
		free(vec_last(&fit->lost)->callee);
	}
}

/* Sets `written` and `lost`. A path's weight is charged to the outermost of its steps that does not apply. */
static bool add_up(struct fit *fit, const struct matching *matching)
{
	const struct profile_calls *calls = &matching->calls;
	struct intern_table keys = {0};
	double total = 0, applied = 0;
	keep_losses(fit, 0);
	vec_each (path, &calls->paths) {
		const struct function_site *step = &calls->steps.items[path->first], *last = step + path->count - 1;
		enum loss_reason reason = judge(matching, step);
		while (!reason && step < last)
			reason = judge(matching, ++step);
		total += path->weight;
		if (!reason)
			applied += path->weight;
		else if (path->weight > 0)
			add_loss(fit, &keys, &calls->table, step,
				 (struct lost_call){.share = path->weight, .reason = reason});
	}
	intern_table_deinit(&keys);
	vec_sort(&fit->lost, compare_losses);
	keep_losses(fit, MAX_LOST_CALLS);
	vec_each (loss, &fit->lost)
		loss->share /= total;
	fit->written = total > 0 ? applied / total : 0;
	return total > 0;
}

bool fit_measure(struct fit *fit, const struct fit_subject *subject, const struct call_table *build, bool refits,
		 struct error *err)
{
	struct matching matching;
	matching_init(&matching, subject, build);
	fit->is_measured = add_up(fit, &matching);
	fit->read = fit->written;
	if (refits && fit->is_measured) {
		/* What is reported is measured on the result, and not taken on trust from the repair. */
		matching_refit(&matching);
		matching_deinit(&matching);
		matching_init(&matching, subject, build);
		add_up(fit, &matching);
	}
	matching_deinit(&matching);
	return fit->is_measured ||
	       error_set(err, ERR_NOT_FOUND,
			 "the profile has no %s with a line and a start line; name the recorded program with --binary",
			 subject->compiler == FIT_GO ? "call in Go code" : "sample");
}

void fit_deinit(struct fit *fit)
{
	keep_losses(fit, 0);
	vec_free(&fit->lost);
}

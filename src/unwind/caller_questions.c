#include "unwind/caller_questions.h"

#include "base/os/parallel.h"
#include "unwind/caller_search.h"

enum { QUESTIONS_PER_TASK = 512 };

struct question {
	uint64_t order; /* by module, and then by leaf, which puts those with one answer side by side */
	uint32_t number, leaf, grandparent;
};

typedef VEC(struct question) question_vec;

/* The questions about one module. */
struct inquiry {
	const struct question *questions;
	size_t count;
	struct found_caller *answers;
	struct caller_search *searches; /* one for each worker */
};

/* Sets each faulty stack's number to that of its question, or NO_ID. */
static question_vec list_questions(const struct evidence *e, uint32_t *numbers)
{
	question_vec questions = {0};
	struct pair_map known = {0};
	vec_each (stack, &e->faulty_stacks) {
		bool is_asked = stack->next != NO_ID && e->faults[stack->leaf] == WALK_SKIPS_CALLER &&
				e->function_of[stack->next] != NO_ID;
		uint32_t function = e->function_of[stack->leaf];
		uint32_t number = is_asked ? pair_map_get(&known, stack->next, function) : NO_ID;
		if (is_asked && number == NO_ID) {
			number = (uint32_t)questions.count;
			pair_map_put(&known, stack->next, function, number);
			vec_push(&questions,
				 (struct question){(uint64_t)e->locations[stack->next].module << 32 | function, number,
						   stack->leaf, stack->next});
		}
		*numbers++ = number;
	}
	pair_map_deinit(&known);
	vec_sort_by_key(&questions);
	return questions;
}

static void ask_some(void *context, size_t task, unsigned worker)
{
	const struct inquiry *inquiry = context;
	for (size_t i = task * QUESTIONS_PER_TASK; i < MIN((task + 1) * QUESTIONS_PER_TASK, inquiry->count); i++)
		inquiry->answers[i] = caller_search_find(&inquiry->searches[worker], inquiry->questions[i].leaf,
							 inquiry->questions[i].grandparent);
}

static void ask_all(struct inquiry *inquiry, const struct evidence *e, struct decoded_bodies *decoded, unsigned jobs)
{
	size_t tasks = (inquiry->count + QUESTIONS_PER_TASK - 1) / QUESTIONS_PER_TASK;
	unsigned workers = (unsigned)MIN(jobs, tasks);
	struct sole_callers sole_callers;
	sole_callers_init(&sole_callers, e, jobs);
	AUTO_FREE struct caller_search *searches = xcalloc(workers, sizeof *searches);
	for (unsigned i = 0; i < workers; i++)
		searches[i] = (struct caller_search){e, decoded, .sole_callers = &sole_callers};
	inquiry->searches = searches;
	parallel_for(workers, tasks, ask_some, inquiry);
	for (unsigned i = 0; i < workers; i++)
		caller_search_deinit(&searches[i]);
	sole_callers_deinit(&sole_callers);
	decoded_bodies_clear(decoded);
}

static void add_locations(struct profile *profile, const struct inquiry *inquiry, const struct evidence *e,
			  const struct unwinder_settings *settings, uint32_t *locations)
{
	uint32_t module = e->locations[inquiry->questions->grandparent].module;
	struct pair_map known = {0};
	for (size_t i = 0; i < inquiry->count; i++) {
		const struct found_caller *caller = &inquiry->answers[i];
		uint32_t group = caller->first_frame * CALLER_KIND_COUNT + caller->kind;
		uint32_t location_plus_one = pair_map_get(&known, group, caller->address);
		if (location_plus_one == NO_ID) {
			location_plus_one =
				caller_location(profile, module, &e->functions[module], caller, settings->demangle) + 1;
			pair_map_put(&known, group, caller->address, location_plus_one);
		}
		locations[inquiry->questions[i].number] = location_plus_one - 1;
	}
	pair_map_deinit(&known);
	binary_code_release_pages(e->functions[module].file);
}

/* One module at a time, so that memory does not follow their number. */
uint32_t *caller_questions_answer(struct profile *profile, const struct evidence *e,
				  const struct unwinder_settings *settings)
{
	uint32_t *callers = xcalloc(e->faulty_stacks.count, sizeof *callers);
	question_vec questions = list_questions(e, callers);
	AUTO_FREE uint32_t *locations = xcalloc(questions.count, sizeof *locations);
	AUTO_FREE struct found_caller *answers = xcalloc(questions.count, sizeof *answers);
	struct decoded_bodies decoded;
	decoded_bodies_init(&decoded);
	for (size_t first = 0, end; first < questions.count; first = end) {
		end = vec_count_up_to(&questions, questions.items[first].order | UINT32_MAX);
		struct inquiry inquiry = {questions.items + first, end - first, .answers = answers};
		ask_all(&inquiry, e, &decoded, profile->jobs);
		add_locations(profile, &inquiry, e, settings, locations);
	}
	decoded_bodies_deinit(&decoded);
	vec_free(&questions);
	for (size_t i = 0; i < e->faulty_stacks.count; i++)
		callers[i] = callers[i] == NO_ID ? NO_ID : locations[callers[i]];
	return callers;
}

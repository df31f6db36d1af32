#include "session/partial_state.h"

static void serialize_tables(struct codec *c, struct tally *tally)
{
	CODEC_LENGTH(c, &tally->events, 3);
	vec_each (event, &tally->events) {
		codec_owned_text(c, &event->name);
		CODEC_FIELD(c, event->samples);
		CODEC_FIELD(c, event->period);
	}
	CODEC_LENGTH(c, &tally->processes, 4);
	vec_each (process, &tally->processes) {
		CODEC_FIELD(c, process->pid);
		codec_owned_text(c, &process->name);
		codec_owned_text(c, &process->command);
		CODEC_FIELD(c, process->samples);
	}
	CODEC_LENGTH(c, &tally->threads, 5);
	vec_each (thread, &tally->threads) {
		CODEC_FIELD(c, thread->pid);
		CODEC_FIELD(c, thread->tid);
		codec_owned_text(c, &thread->process);
		codec_owned_text(c, &thread->name);
		CODEC_FIELD(c, thread->samples);
	}
}

static void serialize_tally(struct codec *c, struct tally *tally)
{
	serialize_tables(c, tally);
	CODEC_FIELD(c, tally->read);
	CODEC_FIELD(c, tally->idle);
	CODEC_FIELD(c, tally->filtered);
	CODEC_FIELD(c, tally->trimmed);
	CODEC_FIELD(c, tally->lost);
	CODEC_FIELD(c, tally->untimed);
	CODEC_FIELD(c, tally->without_stack);
	CODEC_FIELD(c, tally->cut_by_recorder);
	CODEC_FIELD(c, tally->too_deep);
	CODEC_FIELD(c, tally->stacks.were_omitted);
	CODEC_FIELD(c, tally->stacks.has_explained_loss);
	CODEC_FIELD(c, tally->stacks.dump_size);
	CODEC_FIELD(c, tally->stacks.longest_cut_dump);
	CODEC_FIELD(c, tally->callers.recovered);
	CODEC_FIELD(c, tally->callers.function_only);
	CODEC_FIELD(c, tally->callers.not_recovered);
	for (size_t i = 0; i < UNWIND_RESULT_COUNT; i++)
		CODEC_FIELD(c, tally->unwound[i]);
}

static void serialize_input(struct codec *c, struct input_outcome *input, struct arena *storage)
{
	codec_owned_text(c, &input->path);
	const char *format = codec_text(c, input->format, storage);
	input->format = format ? format : "";
	CODEC_FIELD(c, input->damaged);
	CODEC_FIELD(c, input->is_traced);
	CODEC_FIELD(c, input->samples_written);
}

static void serialize_rates(struct codec *c, struct sampling_rates *rates)
{
	rates->shortest_period = codec_double(c, rates->shortest_period);
	rates->longest_period = codec_double(c, rates->longest_period);
	CODEC_FIELD(c, rates->has_clock);
	CODEC_FIELD(c, rates->has_cycles);
	CODEC_FIELD(c, rates->has_unknown);
	CODEC_FIELD(c, rates->shortest_branch_period);
}

static void write_numbered_texts(struct codec *c, const struct intern_table *texts, const u64_vec *numbers)
{
	codec_count(c, numbers->count, 1);
	for (uint32_t i = 0; i < numbers->count; i++) {
		codec_bytes(c, interned_text(texts, i), texts->entries.items[i].size);
		codec_number(c, numbers->items[i]);
	}
}

static void read_numbered_texts(struct codec *c, void (*add)(void *, const char *, uint64_t), void *context)
{
	for (size_t left = codec_count(c, 0, 2); left; left--) {
		AUTO_FREE char *text = NULL;
		codec_owned_text(c, &text);
		add(context, text, codec_number(c, 0));
	}
}

static void add_largest_total(void *normalizer, const char *column, uint64_t total)
{
	normalizer_note_total(normalizer, column, total);
}

static void add_warning(void *warnings, const char *text, uint64_t count)
{
	warning_add_times(warnings, text, count);
}

void partial_state_write(struct codec *c, struct loaded_profile *loaded, const struct warnings *warnings)
{
	size_t companions = 0;
	vec_each (input, &loaded->inputs)
		companions += input->is_companion;
	codec_count(c, loaded->inputs.count - companions, 1);
	vec_each (input, &loaded->inputs)
		if (!input->is_companion)
			serialize_input(c, input, NULL);
	codec_number(c, loaded->unlisted_inputs + companions);
	codec_number(c, loaded->has_profile_input);
	serialize_tally(c, &loaded->tally);
	serialize_rates(c, &loaded->rates);
	write_numbered_texts(c, &loaded->normalizer.column_names, &loaded->normalizer.largest_totals);
	write_numbered_texts(c, &warnings->texts, &warnings->counts);
}

static void add_tally(struct codec *c, struct tally *total)
{
	struct tally part = {0};
	serialize_tally(c, &part);
	tally_add(total, &part);
	tally_deinit(&part);
}

void partial_state_add(struct codec *c, struct loaded_profile *loaded, struct warnings *warnings)
{
	for (size_t left = codec_count(c, 0, 5); left; left--) {
		struct input_outcome input = {0};
		serialize_input(c, &input, &loaded->origin_storage);
		vec_push(&loaded->inputs, input);
	}
	loaded->unlisted_inputs += codec_number(c, 0);
	loaded->has_profile_input |= codec_number(c, 0) != 0;
	add_tally(c, &loaded->tally);
	struct sampling_rates rates = {0};
	serialize_rates(c, &rates);
	rates_add_all(&loaded->rates, &rates);
	read_numbered_texts(c, add_largest_total, &loaded->normalizer);
	read_numbered_texts(c, add_warning, warnings);
}

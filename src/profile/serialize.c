#include "profile/serialize.h"

#include "profile/origins.h"

/* The fewest bytes that each of these is written as. */
enum { MODULE_SIZE = 40, FUNCTION_SIZE = 5, LOCATION_SIZE = 4, SAMPLE_SIZE = 4, BRANCH_SIZE = 4 };

static void serialize_host_hints(struct codec *c, struct host_hints *host)
{
	CODEC_FIELD(c, host->other_path);
	CODEC_FIELD(c, host->inode);
	CODEC_FIELD(c, host->generation);
	CODEC_FIELD(c, host->pid);
	CODEC_FIELD(c, host->recorded_nanos);
	CODEC_FIELD(c, host->is_generated);
	CODEC_FIELD(c, host->has_mmap_ids);
	CODEC_FIELD(c, host->checksum);
	CODEC_FIELD(c, host->refusal);
}

static void serialize_code_facts(struct codec *c, struct code_facts *code)
{
	CODEC_FIELD(c, code->machine);
	CODEC_FIELD(c, code->gcc_version);
	CODEC_FIELD(c, code->segment_count);
	for (size_t i = 0; i < MAX_SEGMENTS; i++) {
		CODEC_FIELD(c, code->segments[i].offset);
		CODEC_FIELD(c, code->segments[i].size);
		CODEC_FIELD(c, code->segments[i].address);
	}
}

static void serialize_outcome(struct codec *c, struct symbol_outcome *outcome, struct arena *storage)
{
	CODEC_FIELD(c, outcome->has_functions);
	CODEC_FIELD(c, outcome->has_filenames);
	CODEC_FIELD(c, outcome->has_line_numbers);
	CODEC_FIELD(c, outcome->has_inline_frames);
	outcome->symbols = codec_text(c, outcome->symbols, storage);
	CODEC_FIELD(c, outcome->symbol_file);
	CODEC_FIELD(c, outcome->problem);
	CODEC_FIELD(c, outcome->match);
	CODEC_FIELD(c, outcome->file_id);
}

static void serialize_module(struct codec *c, struct module *module, struct arena *storage)
{
	CODEC_FIELD(c, module->kind);
	CODEC_FIELD(c, module->in_kernel);
	CODEC_FIELD(c, module->path);
	CODEC_FIELD(c, module->build_id);
	CODEC_FIELD(c, module->anchor);
	CODEC_FIELD(c, module->kernel_release);
	CODEC_FIELD(c, module->memory_start);
	CODEC_FIELD(c, module->pe.pdb_name);
	CODEC_FIELD(c, module->pe.image_size);
	CODEC_FIELD(c, module->pe.timestamp);
	CODEC_FIELD(c, module->pe.checksum);
	CODEC_FIELD(c, module->from_recording);
	CODEC_FIELD(c, module->is_program);
	CODEC_FIELD(c, module->has_pseudo_probes);
	CODEC_FIELD(c, module->lacked_code);
	CODEC_FIELD(c, module->go_main_package);
	CODEC_FIELD(c, module->range.bias);
	CODEC_FIELD(c, module->range.first_offset);
	CODEC_FIELD(c, module->range.end_offset);
	CODEC_FIELD(c, module->range.stated_offset_excess);
	CODEC_FIELD(c, module->range.is_stated);
	serialize_host_hints(c, &module->host);
	serialize_code_facts(c, &module->code);
	serialize_outcome(c, &module->outcome, storage);
}

/* Its entries have no padding, so their bytes say all. */
static void serialize_interned(struct codec *c, struct intern_table *table)
{
	size_t count = codec_count(c, table->entries.count, 1);
	for (size_t i = 0; i < count && !c->in.failed; i++) {
		struct interned entry = c->out ? table->entries.items[i] : (struct interned){"", 0};
		struct cursor bytes = codec_bytes(c, entry.data, entry.size);
		if (!c->out && intern(table, bytes.data, bytes.size) != i)
			c->in.failed = true;
	}
}

static void serialize_value_type(struct codec *c, struct value_type *type)
{
	CODEC_FIELD(c, type->type);
	CODEC_FIELD(c, type->unit);
}

static void serialize_header(struct codec *c, struct profile *profile)
{
	CODEC_LENGTH(c, &profile->columns, 2);
	vec_each (column, &profile->columns)
		serialize_value_type(c, column);
	CODEC_FIELD(c, profile->default_column);
	serialize_value_type(c, &profile->period_type);
	CODEC_FIELD(c, profile->period);
	CODEC_FIELD(c, profile->time_nanos);
	CODEC_FIELD(c, profile->duration_nanos);
	CODEC_LENGTH(c, &profile->comments, 1);
	vec_each (comment, &profile->comments)
		CODEC_FIELD(c, *comment);
	CODEC_FIELD(c, profile->drop_frames);
	CODEC_FIELD(c, profile->keep_frames);
	CODEC_FIELD(c, profile->doc_url);
	CODEC_FIELD(c, profile->overflowed);
}

static void serialize_code(struct codec *c, struct profile *profile)
{
	CODEC_LENGTH(c, &profile->functions, FUNCTION_SIZE);
	vec_each (function, &profile->functions) {
		CODEC_FIELD(c, function->name);
		CODEC_FIELD(c, function->system_name);
		CODEC_FIELD(c, function->filename);
		CODEC_FIELD(c, function->is_go_wrapper);
		CODEC_FIELD(c, function->start_line);
	}
	CODEC_LENGTH(c, &profile->locations, LOCATION_SIZE);
	vec_each (location, &profile->locations) {
		CODEC_FIELD(c, location->offset);
		CODEC_FIELD(c, location->module);
		CODEC_FIELD(c, location->lines);
		CODEC_FIELD(c, location->is_folded);
	}
	CODEC_LENGTH(c, &profile->branch_counts.list, BRANCH_SIZE);
	vec_each (branch, &profile->branch_counts.list) {
		CODEC_FIELD(c, branch->from);
		CODEC_FIELD(c, branch->to);
		CODEC_FIELD(c, branch->count);
		CODEC_FIELD(c, branch->is_call);
	}
}

static void write_origin(struct codec *c, struct sample_origin origin)
{
	codec_number(c, origin.kind);
	codec_number(c, origin.count);
	codec_number(c, origin.input);
}

/* Notes of one kind are summed, or a stack would carry one for every input that had it. */
static void write_origins(struct codec *c, const struct sample *sample)
{
	uint64_t sums[ORIGIN_KIND_COUNT] = {0};
	for (const struct sample_origin *origin = sample->origins; origin;
	     origin = origin_after(sample->origins, origin)) {
		if (origin->kind == ORIGIN_INPUT)
			write_origin(c, *origin);
		else
			sums[origin->kind] += origin->count;
	}
	for (enum origin_kind kind = 0; kind < ORIGIN_KIND_COUNT; kind++)
		if (sums[kind])
			write_origin(c, (struct sample_origin){.kind = kind, .count = sums[kind]});
	codec_number(c, ORIGIN_KIND_COUNT);
}

static void read_origins(struct codec *c, struct sample *sample, const struct serialize_context *context)
{
	for (uint64_t kind; (kind = cursor_uleb(&c->in)) < ORIGIN_KIND_COUNT && !c->in.failed;) {
		uint64_t count = cursor_uleb(&c->in), input = cursor_uleb(&c->in);
		c->in.failed |= kind == ORIGIN_INPUT && input >= context->input_count;
		sample_add_origin(sample, context->storage,
				  (struct sample_origin){.count = count,
							 .kind = (enum origin_kind)kind,
							 .input = context->first_input + (uint32_t)input});
	}
}

static void serialize_samples(struct codec *c, struct profile *profile, const struct serialize_context *context)
{
	CODEC_LENGTH(c, &profile->samples, SAMPLE_SIZE);
	vec_each (sample, &profile->samples) {
		sample->depth = (uint32_t)codec_count(c, sample->depth, 1);
		if (!c->out)
			sample->frames = arena_alloc(&profile->frame_storage, sample->depth * sizeof *sample->frames);
		codec_numbers(c, sample->frames, sample->depth);
		CODEC_FIELD(c, sample->labels);
		CODEC_FIELD(c, sample->event);
		CODEC_FIELD(c, sample->is_walked);
		CODEC_FIELD(c, sample->count);
		if (c->out)
			write_origins(c, sample);
		else
			read_origins(c, sample, context);
	}
	CODEC_LENGTH(c, &profile->values, 1);
	vec_each (value, &profile->values)
		CODEC_FIELD(c, *value);
}

void profile_serialize(struct codec *c, struct profile *profile, const struct serialize_context *context)
{
	serialize_interned(c, &profile->strings);
	serialize_interned(c, &profile->line_runs);
	serialize_interned(c, &profile->label_sets);
	serialize_header(c, profile);
	CODEC_LENGTH(c, &profile->modules, MODULE_SIZE);
	vec_each (module, &profile->modules)
		serialize_module(c, module, context->storage);
	serialize_code(c, profile);
	serialize_samples(c, profile, context);
}

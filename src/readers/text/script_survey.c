#include "readers/text/script_survey.h"

#include "readers/text/script_samples.h"

enum { SURVEYED_SIZE = 4 << 20 };

struct survey {
	struct script_text text;
	uint64_t plain_names;
};

static void survey_sample(void *context, const struct script_sample *sample)
{
	struct survey *survey = context;
	survey->text.fields = 0; /* so that a doubtful header does not colour the next */
	if (sample->header.fields == FIELD_COMM)
		survey->plain_names++;
	else if (!sample->header.may_be_name)
		survey->text.is_done = true;
}

bool script_has_only_comm(struct lines *lines)
{
	struct survey survey = {.text.lines = lines_ahead(lines, SURVEYED_SIZE)};
	struct script_text *text = &survey.text;
	text_frames_init(&text->frames);
	script_read_samples(text, survey_sample, &survey);
	lines_deinit(&text->lines);
	text_frames_deinit(&text->frames);
	/* A header that was cut, or a stray line in its place, looks like a name too. */
	return !text->is_done && survey.plain_names > 1 + text->lines.skipped;
}

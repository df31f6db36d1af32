#include "readers/text/script_survey.h"

#include "readers/text/script_samples.h"

struct survey {
	struct script_text *text;
	unsigned fields;
	bool is_in_doubt, failed;
};

static void survey_sample(void *context, const struct script_sample *sample)
{
	struct survey *survey = context;
	struct script_text *text = survey->text;
	if (text->is_done)
		return;
	text->fields = 0; /* so that a doubtful header does not colour the next */
	survey->is_in_doubt = sample->header.may_be_name;
	survey->fields = sample->header.fields == FIELD_COMM ? FIELD_COMM : 0;
	text->is_done = !survey->is_in_doubt;
}

static struct survey survey_of(struct lines lines)
{
	struct script_text text = {.lines = lines};
	struct survey survey = {.text = &text};
	text_frames_init(&text.frames);
	script_read_samples(&text, survey_sample, &survey);
	lines_deinit(&text.lines);
	text_frames_deinit(&text.frames);
	return (struct survey){.fields = survey.fields, .is_in_doubt = survey.is_in_doubt, .failed = text.lines.failed};
}

unsigned script_survey_head(struct cursor head)
{
	return survey_of(lines_of_head(head)).fields;
}

bool script_survey(struct source *input, const struct read_request *request, unsigned *fields, struct error *err)
{
	struct survey survey = survey_of(lines_of_head(source_head(input)));
	if (survey.is_in_doubt) {
		if (!input->seekable && !source_make_seekable(input, err))
			return false;
		survey = survey_of(lines_of_source(input, request, err));
		if (survey.failed)
			return false;
	}
	*fields = survey.fields;
	return true;
}

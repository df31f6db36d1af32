#include "readers/text/script_samples.h"

#include "profile/module_kind.h"
#include "readers/foreign.h"

enum { MAX_INLINED = 1024 };

enum place {
	AT_START,
	AFTER_GAP,       /* an empty line, which is also how a sample without any fields opens */
	AFTER_HEADER,    /* frames may follow */
	AFTER_FLAT,      /* a sample with its frame on the same line */
	IN_CHAIN,        /* after a frame's own line */
	AFTER_SIDE_BAND, /* a record that is no sample */
};

struct assembler {
	struct script_text *text;
	script_sample_handler *handle;
	void *context;
	enum place place;
	struct script_sample sample;
	uint64_t first_line, line_count; /* of the open sample */
	bool had_dso, may_have_source_line;
	/* The physical frame that is being gathered from inlined calls. */
	VEC(struct text_call) calls;
	struct text_module module;
	uint64_t address;
	bool is_inlined;
};

static bool lies_in_kernel(const struct script_frame *frame)
{
	static const char *const user_memory[] = {"[vdso", "[vsyscall]", "[heap]",    "[stack",  "[anon",
						  "[JIT ", "[vectors]",  "[sigpage]", "[uprobes"};
	const char *dso = frame->dso ? frame->dso : "";
	for (size_t i = 0; i < ARRAY_SIZE(user_memory); i++)
		if (text_starts_with(dso, user_memory[i]))
			return false;
	return frame->address >= FIRST_KERNEL_ADDRESS || *dso == '[' || text_ends_with(dso, ".ko") ||
	       strstr(dso, ".ko.") || module_kind_of(dso, true) == MODULE_KERNEL;
}

static void close_frame(struct assembler *a)
{
	if (a->calls.count)
		text_frames_push(&a->text->frames, a->module, a->calls.items, a->calls.count, &a->sample.stack,
				 &a->text->lines);
	a->calls.count = 0;
}

/* An inlined call has the address of the frame that it lies in, and comes before it. */
static void add_frame(struct assembler *a, const struct script_frame *frame)
{
	struct text_frames *frames = &a->text->frames;
	bool is_same_place = a->calls.count && frame->address == a->address;
	if (!is_same_place || !a->is_inlined || a->calls.count == MAX_INLINED)
		close_frame(a);
	if (frame->dso || !is_same_place)
		a->module = (struct text_module){text_frames_intern(frames, frame->dso), lies_in_kernel(frame)};
	vec_push(&a->calls, (struct text_call){.name = text_frames_intern(frames, frame->symbol)});
	a->address = frame->address;
	a->is_inlined = frame->is_inlined;
	a->may_have_source_line = true;
	a->text->has_names |= frame->symbol || frame->dso;
}

/* A frame that cannot be read stays as an unknown one, since closing the gap would invent a call. */
static void read_frame(struct assembler *a, char *text)
{
	struct lines *lines = &a->text->lines;
	struct script_frame frame;
	bool ok = script_frame_parse(text, &frame);
	bool is_cut_short = lines->is_unterminated && a->had_dso && !frame.has_dso_field;
	if (!ok || is_cut_short) {
		lines_skip(lines, lines->number, 1);
		frame = (struct script_frame){0};
	}
	a->had_dso |= frame.has_dso_field;
	add_frame(a, &frame);
}

static void read_source_line(struct assembler *a, char *line)
{
	struct script_source_line source = script_source_line_parse(line);
	struct text_call *call = vec_last(&a->calls);
	call->file = text_frames_intern(&a->text->frames, source.file);
	call->line = source.line;
	call->discriminator = source.discriminator;
	a->is_inlined |= source.is_inlined;
	a->may_have_source_line = false;
	a->line_count++;
}

/* Many a stray line reads as a thread's name or an event, but hardly one has these. */
static bool is_plainly_header(const struct script_header *header)
{
	return header->frame || header->fields & (FIELD_TID | FIELD_TIME);
}

static void close_sample(struct assembler *a, enum place next)
{
	close_frame(a);
	const struct script_header *header = &a->sample.header;
	bool has_lost_header = (header->fields <= FIELD_COMM && a->text->fields > FIELD_COMM) ||
			       a->text->fields & ~header->fields & FIELD_EVENT;
	bool is_sample = (a->sample.stack.count || is_plainly_header(header)) && !has_lost_header;
	if (a->line_count && !is_sample) {
		lines_skip(&a->text->lines, a->first_line, a->line_count);
	} else if (a->line_count && !a->text->lines.failed) {
		a->text->fields |= header->fields;
		a->text->samples++;
		if (a->handle)
			a->handle(a->context, &a->sample);
	}
	a->sample.header = (struct script_header){.pid = -1, .tid = -1, .cpu = -1};
	a->sample.comm = a->sample.event = 0;
	a->line_count = a->sample.stack.count = 0;
	a->may_have_source_line = false;
	a->place = next;
}

static void count_line(struct assembler *a)
{
	if (!a->line_count++)
		a->first_line = a->text->lines.number;
}

static void open_sample(struct assembler *a, struct script_header *header)
{
	close_sample(a, header->frame ? AFTER_FLAT : AFTER_HEADER);
	count_line(a);
	script_header_cut(header);
	a->sample.header = *header;
	a->sample.comm = text_frames_intern(&a->text->frames, header->comm);
	a->sample.event = text_frames_intern(&a->text->frames, header->event);
	if (header->frame)
		read_frame(a, header->frame);
}

static void read_chain_line(struct assembler *a, char *line)
{
	if (a->place == AFTER_SIDE_BAND) /* such as the list of a record of namespaces */
		return;
	if (a->place == AT_START) { /* the text begins within a stack */
		lines_skip(&a->text->lines, a->text->lines.number, 1);
		return;
	}
	if (a->place == AFTER_FLAT) /* what looked like its frame was a data address */
		a->calls.count = 0;
	a->place = IN_CHAIN;
	count_line(a);
	read_frame(a, line);
}

static bool read_side_band(struct assembler *a, const char *line)
{
	static const char lost[] = "PERF_RECORD_LOST lost ";
	const char *record = strstr(line, "PERF_RECORD_");
	if (!record || (record > line && record[-1] != ' '))
		return false;
	close_sample(a, AFTER_SIDE_BAND);
	if (text_starts_with(record, lost))
		a->text->lost = add_saturating(a->text->lost, strtoull(record + strlen(lost), NULL, 10));
	return true;
}

/* The lines of --header, and the program's source from `-F +srccode`. */
static bool is_comment(const char *line)
{
	return (line[0] == '#' && (!line[1] || line[1] == ' ')) || (line[0] == '|' && isdigit((unsigned char)line[1]));
}

static void read_unindented_line(struct assembler *a, char *line)
{
	struct script_header header;
	bool is_header = script_header_parse(line, a->text->fields, a->text->has_only_comm, &header);
	bool is_plain = is_header && is_plainly_header(&header);
	bool is_in_chain = a->place == IN_CHAIN || (a->place == AFTER_HEADER && is_plainly_header(&a->sample.header));
	bool is_cut_short = is_header && !header.frame && a->text->lines.is_unterminated && a->text->has_names;
	bool is_bare_frame = is_header && header.frame && !header.fields;
	if (a->may_have_source_line && !is_plain && strspn(line, " ") == 2)
		read_source_line(a, line);
	else if (is_bare_frame && (a->place == IN_CHAIN || a->place == AFTER_HEADER)) /* its tab became spaces */
		read_chain_line(a, line);
	else if ((is_plain || (is_header && !is_in_chain)) && !is_cut_short)
		open_sample(a, &header);
	else
		lines_skip(&a->text->lines, a->text->lines.number, 1);
}

void script_read_samples(struct script_text *text, script_sample_handler *handle, void *context)
{
	struct assembler a = {.text = text, .handle = handle, .context = context};
	close_sample(&a, AT_START);
	for (char *line; !text->is_done && (line = lines_next(&text->lines));) {
		if (!*line)
			close_sample(&a, AFTER_GAP);
		else if (*line == '\t')
			read_chain_line(&a, line);
		else if (!is_comment(line) && !read_side_band(&a, line))
			read_unindented_line(&a, line);
	}
	close_sample(&a, AFTER_GAP);
	vec_free(&a.sample.stack);
	vec_free(&a.calls);
}

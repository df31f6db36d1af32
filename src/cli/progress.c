#include "cli/progress.h"

#include <stdio.h>

#include "base/os/process.h"
#include "base/text.h"

static const double seconds_between_drawings = 0.1;

/* Spaces cover the last drawing, since older Windows consoles know no escape sequences. Takes over `text`. */
static void show(struct progress_bar *progress, char *text)
{
	AUTO_FREE char *line = text_format("\r%-*s%s", progress->shown_width, text, *text ? "" : "\r");
	process_print(stderr, line);
	fflush(stderr);
	progress->shown_width = (int)strlen(text);
	free(text);
}

static void start_stage(void *context, const char *stage)
{
	struct progress_bar *progress = context;
	progress->stage = stage;
	if (progress->shown_width)
		show(progress, text_format("%s...", stage));
}

static void draw(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
	static const char bar[] = "##############################";
	const int width = sizeof bar - 1;
	struct progress_bar *progress = context;
	if (!progress->enabled || process_seconds() < progress->next_drawing)
		return;
	progress->next_drawing = process_seconds() + seconds_between_drawings;
	double share = total_bytes ? (double)MIN(done_bytes, total_bytes) / (double)total_bytes : 0;
	if (total_bytes)
		show(progress, text_format("%s [%-*.*s] %3.0f%%", progress->stage, width, (int)(share * width), bar,
					   share * 100));
	else
		show(progress, text_format("%s %.0f MB", progress->stage, (double)done_bytes / 1e6));
}

static void clear(void *context)
{
	struct progress_bar *progress = context;
	if (progress->shown_width)
		show(progress, xstrdup(""));
}

struct progress_listener progress_bar_init(struct progress_bar *progress, bool wanted)
{
	*progress = (struct progress_bar){.enabled = wanted && process_is_terminal(fileno(stderr)), .stage = ""};
	return (struct progress_listener){start_stage, draw, clear, progress};
}

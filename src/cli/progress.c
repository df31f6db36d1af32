#include "cli/progress.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/os/process.h"

static const double seconds_between_drawings = 0.1;
static const char erase_line[] = "\r\033[K";

static void start_stage(void *context, const char *stage)
{
	struct progress_bar *progress = context;
	progress->stage = stage;
	if (progress->is_shown)
		fprintf(stderr, "%s%s...", erase_line, stage);
}

static void draw(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
	static const char bar[] = "##############################";
	const int width = sizeof bar - 1;
	struct progress_bar *progress = context;
	if (!progress->enabled || process_seconds() < progress->next_drawing)
		return;
	progress->next_drawing = process_seconds() + seconds_between_drawings;
	progress->is_shown = true;
	double share = total_bytes ? (double)MIN(done_bytes, total_bytes) / (double)total_bytes : 0;
	if (total_bytes)
		fprintf(stderr, "%s%s [%-*.*s] %3.0f%%", erase_line, progress->stage, width, (int)(share * width), bar,
			share * 100);
	else
		fprintf(stderr, "%s%s %.0f MB", erase_line, progress->stage, (double)done_bytes / 1e6);
}

static void clear(void *context)
{
	struct progress_bar *progress = context;
	if (progress->is_shown)
		fputs(erase_line, stderr);
	progress->is_shown = false;
}

struct progress_listener progress_bar_init(struct progress_bar *progress, bool wanted)
{
	*progress = (struct progress_bar){.enabled = wanted && process_is_terminal(fileno(stderr)), .stage = ""};
	return (struct progress_listener){start_stage, draw, clear, progress};
}

#include "readers/perf/recording.h"

void recording_note_damage(struct perf_recording *r, const char *format, ...)
{
	if (r->damage)
		return;
	va_list args;
	va_start(args, format);
	r->damage = text_vformat(format, args);
	va_end(args);
}

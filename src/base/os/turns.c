#include "base/os/turns.h"

#include "base/memory.h"

void turns_init(struct turns *turns, size_t count)
{
	*turns = (struct turns){.has_ended = xcalloc(count, sizeof(bool)), .count = count};
	mutex_init(&turns->lock);
	condition_init(&turns->changed);
}

void turns_deinit(struct turns *turns)
{
	condition_deinit(&turns->changed);
	mutex_deinit(&turns->lock);
	free(turns->has_ended);
}

void turn_wait(struct turn turn)
{
	struct turns *turns = turn.turns;
	if (!turns)
		return;
	mutex_lock(&turns->lock);
	while (turns->first_running < turn.number)
		condition_wait(&turns->changed, &turns->lock);
	mutex_unlock(&turns->lock);
}

void turn_end(struct turn turn)
{
	struct turns *turns = turn.turns;
	mutex_lock(&turns->lock);
	turns->has_ended[turn.number] = true;
	while (turns->first_running < turns->count && turns->has_ended[turns->first_running])
		turns->first_running++;
	condition_wake_all(&turns->changed);
	mutex_unlock(&turns->lock);
}

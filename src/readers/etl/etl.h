/*
 * Windows' ETW traces, by themselves or inside a zip file. A trace is a series of buffers, each from one CPU, and it
 * often describes a process or an image only at its end. So it is read twice. The prescan gathers everything but
 * samples and stacks, from which a timeline of processes, threads and code is built. The replay merges the buffers'
 * samples and stacks into time order, joins each sample with its stack, and reports them and the timeline to the
 * collector.
 */
#pragma once

#include "readers/reader.h"

extern const struct reader etl_reader;

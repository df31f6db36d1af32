/* Short names for what protobuf-c generates from pprof.proto. */
#pragma once

#include "pprof.pb-c.h"

typedef Perftools__Profiles__Profile pprof_profile;
typedef Perftools__Profiles__ValueType pprof_value_type;
typedef Perftools__Profiles__Sample pprof_sample;
typedef Perftools__Profiles__Label pprof_label;
typedef Perftools__Profiles__Mapping pprof_mapping;
typedef Perftools__Profiles__Location pprof_location;
typedef Perftools__Profiles__Line pprof_line;
typedef Perftools__Profiles__Function pprof_function;

/* PPROF_INIT(SAMPLE) initializes a pprof_sample. */
#define PPROF_INIT(MESSAGE) PERFTOOLS__PROFILES__##MESSAGE##__INIT

/* Profile's long repeated fields, which are packed and unpacked one element at a time. */
enum pprof_field {
	PPROF_SAMPLE = 2,
	PPROF_MAPPING = 3,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION = 5,
	PPROF_STRING = 6,
};

/* PPROF_TYPE(sample) describes a pprof_sample to protobuf-c. */
#define PPROF_TYPE(message) (&perftools__profiles__##message##__descriptor)

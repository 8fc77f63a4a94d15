#pragma once

#include "runtime-min/options.h"

/* Has `hardtack-tools` pull the bundle, as this program does not load the registry's libraries. */
bundle_fetcher fetch_bundle;

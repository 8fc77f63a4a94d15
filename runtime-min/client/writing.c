/* Writing one file in a sandbox. */
#include "runtime-min/client/files.h"

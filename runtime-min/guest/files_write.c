/* Writing a file, alone or as part of a tree. */
#include "runtime-min/guest/files.h"

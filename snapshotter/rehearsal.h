/* Shows an engine what sandboxes of a snapshot will do, so that it can prepare this host for them.
 */
#pragma once

#include "engine/engine.h"

rehearser rehearse;

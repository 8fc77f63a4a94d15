#pragma once

/* A tmpfs of the agent's own, which only root can enter. */
#define AGENT_FOLDER "/dev/.hardtack"
